"""All the baskets of a run, under one numbering of the items."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.recode import DROPPED, codes_for, recode
from streamfim.sets.rows import Sets
from streamfim.store.names import choose_names
from streamfim.store.segments import Ids, Segment, add_tallies
from streamfim.store.vocabulary import Vocabulary, in_label_order, merge_vocabularies


class Chunk(NamedTuple):
    """Some baskets. If they have codes of their own, `items` has the item for each code."""

    baskets: Stored[Sets]
    items: Stored[Values] | None = None
    ids: Stored[Ids] | None = None

    @property
    def loaded_bytes(self) -> int:
        """The most that `load` returns."""
        return self.baskets.loaded_bytes

    def load(self, codes: np.ndarray, min_length: int) -> Sets:
        """The baskets with `codes[item]` for each item, sorted, less those left too short."""
        if self.items is not None:
            # A code that no basket holds has no item.
            codes = codes.take(self.items.load().values, mode="clip")
        return recode(self.baskets.load(), codes, min_length)


@dataclass(frozen=True)
class Baskets:
    """Items are numbered in the order of their labels, which is the order of every result."""

    labels: pa.Array
    item_counts: np.ndarray
    baskets_by_length: np.ndarray
    chunks: list[Chunk]
    names: pa.Array | None = None

    @property
    def count(self) -> int:
        """The number of baskets."""
        return int(self.baskets_by_length.sum())


def unite(
    work: Coordinator,
    segments: list[Segment],
    integers: bool,
    names: Sequence[Stored[Vocabulary]] = (),
) -> Baskets:
    """Merge the segments' vocabularies. The labels are the one thing that must fit in memory."""
    labels, counts, first_codes = merge_vocabularies(work, [each.vocabulary for each in segments])
    labels, order = in_label_order(labels, integers)
    counts = counts[order]
    items = np.append(codes_for(order, len(order)), DROPPED)
    chunks = []
    for segment, codes in zip(segments, first_codes, strict=True):
        segment_items = work.put(Values(items.take(codes.load().values, mode="clip")))
        chunks += [
            Chunk(baskets, segment_items, ids)
            for baskets, ids in itertools.zip_longest(segment.chunks, segment.ids)
        ]
    work.reserve("labels", labels.nbytes + counts.nbytes, "Holding the labels")
    lengths = add_tallies([segment.baskets_by_length for segment in segments])
    return Baskets(
        labels, counts, lengths, chunks, choose_names(work, labels, names) if names else None
    )
