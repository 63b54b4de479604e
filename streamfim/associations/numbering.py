"""Baskets as a recommendation takes them: in the rules' codes, and numbered in their order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import starts_of, to_numpy
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts
from streamfim.sets.sink import store
from streamfim.store.baskets import Baskets, Chunk


def codes_among(labels: pa.Array, others: pa.Array) -> np.ndarray:
    """For each label, its place among the others or `DROPPED`. The number 7 is the text `7`."""
    texts, other_texts = labels.cast(pa.large_string()), others.cast(pa.large_string())
    return to_numpy(pc.index_in(texts, other_texts).fill_null(-1)).view(np.uint32)


def numbered_baskets(work: Workspace, baskets: Baskets, codes: np.ndarray) -> Parts:
    """The baskets in other codes, each with its number from 0 as its count."""
    firsts = starts_of(np.array([chunk.baskets.size("counts") for chunk in baskets.chunks]))
    jobs = list(zip(baskets.chunks, firsts.tolist(), strict=False))
    return work.flat_map(_number, jobs, work.put(Values(codes), narrow=False))


def _number(work: Workspace, job: tuple[Chunk, int], codes: Stored[Values]) -> Parts:
    baskets = job[0].load(codes.load().values, 0)
    return store(work, baskets._replace(counts=job[1] + np.arange(len(baskets.counts))))
