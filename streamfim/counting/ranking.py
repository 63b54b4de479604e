"""Baskets with their items numbered by frequency, which is how every counter wants them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import cut
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import SMALLEST_JOB_BYTES, Workspace
from streamfim.sets.index import merge_duplicates
from streamfim.sets.recode import codes_for
from streamfim.sets.rows import Sets, concatenate, split
from streamfim.store.baskets import Chunk

_LARGEST_CHUNK_BYTES = 6 << 20
# A counter holds a chunk's occurrences and projections too.
_CHUNKS_PER_TASK = 16


class Ranking(NamedTuple):
    """Some items, the most frequent first. An item's place here is its rank."""

    items: np.ndarray
    counts: np.ndarray
    ranks: Stored[Values]


def rank_items(work: Workspace, counts: np.ndarray, chosen: np.ndarray) -> Ranking:
    """Rank the items for which `chosen` is true."""
    items = np.flatnonzero(chosen)
    items = items[np.argsort(-counts[items], kind="stable")].astype(np.uint32)
    return Ranking(items, counts[items], work.put(Values(codes_for(items, len(counts)))))


def ranked_baskets(
    work: Workspace, chunks: Sequence[Chunk], ranks: Stored[Values], min_length: int
) -> Iterator[Sets]:
    """Scan chunks as rows of ascending ranks, with equal baskets merged and short ones dropped."""
    codes = ranks.load().values
    limit = min(work.memory // _CHUNKS_PER_TASK, _LARGEST_CHUNK_BYTES)
    for group in cut(np.array([chunk.loaded_bytes for chunk in chunks]), limit):
        loaded = [chunk.load(codes, min_length) for chunk in chunks[group.start : group.stop]]
        for baskets in split(concatenate(loaded), limit):
            work.check_stop()
            yield merge_duplicates(baskets)
        work.advance(len(group))


def deal(work: Workspace, chunks: Sequence[Chunk]) -> list[Sequence[Chunk]]:
    """Share chunks among the workers, for tasks that each keep counters of their own."""
    ends = np.cumsum([chunk.loaded_bytes for chunk in chunks])
    hands = min(work.workers, len(chunks), int(ends[-1:].sum()) // SMALLEST_JOB_BYTES + 1)
    middles = (ends + np.append(0, ends[:-1])) / 2
    cuts = np.searchsorted(middles, np.linspace(0, ends[-1:].sum(), hands + 1))
    return [chunks[start:stop] for start, stop in itertools.pairwise(cuts) if start < stop]
