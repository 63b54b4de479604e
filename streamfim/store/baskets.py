"""All the baskets of a run, under one numbering of the items."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.labels import LabelTable, Texts
from streamfim.sets.recode import DROPPED, codes_for, recode
from streamfim.sets.rows import Sets
from streamfim.store.ingest import Segment, add_tallies

# An item's count, its place in the order of the labels, and that order's inverse.
_BYTES_PER_ITEM = 24


class Chunk(NamedTuple):
    """Some baskets. If they have codes of their own, `items` has the item for each code."""

    baskets: Stored[Sets]
    items: Stored[Values] | None = None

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


def unite(work: Coordinator, segments: list[Segment], integers: bool) -> Baskets:
    """Merge the segments' vocabularies. The labels are the one thing that must fit in memory."""
    labels, counts, first_codes = _merge_vocabularies(work, segments)
    labels = labels.cast(pa.large_string())
    labels = labels.cast(pa.int64()) if integers else labels
    order = to_numpy(pc.sort_indices(labels))
    labels, counts = labels.take(to_arrow(order)), counts[order]
    items = np.append(codes_for(order, len(order)), DROPPED)
    chunks = []
    for segment, codes in zip(segments, first_codes, strict=True):
        segment_items = work.put(Values(items.take(codes.load().values, mode="clip")))
        chunks += [Chunk(baskets, segment_items) for baskets in segment.chunks]
    work.reserve("labels", labels.nbytes + counts.nbytes, "Holding the labels")
    lengths = add_tallies([segment.baskets_by_length for segment in segments])
    return Baskets(labels, counts, lengths, chunks)


def _merge_vocabularies(
    work: Coordinator, segments: list[Segment]
) -> tuple[pa.Array, np.ndarray, list[Stored[Values]]]:
    """The labels in the order first seen, their counts, and each segment's codes for them."""
    table, counts, all_codes = LabelTable(), np.zeros(0, np.int64), []
    unread = sum(segment.vocabulary.size("counts") for segment in segments)
    for segment in segments:
        offsets, text, segment_counts = segment.vocabulary.load()
        used = np.flatnonzero(segment_counts)
        known = len(table)
        codes = np.full(len(segment_counts), DROPPED)
        codes[used] = table.code(Texts(text, offsets[used], offsets[used + 1]))
        counts.resize(len(table), refcheck=False)
        counts[codes[used]] += segment_counts[used]
        all_codes.append(work.put(Values(codes)))
        unread -= len(codes)
        # A refusal names the budget for all the labels, supposing that new ones keep coming.
        expected = len(table) + unread * (len(table) - known) // max(1, len(codes))
        if _peak_bytes(table, len(table)) > work.budget.reservable + work.budget.reserved["labels"]:
            purpose = f"Holding about {expected:,} distinct labels"
            work.reserve("labels", _peak_bytes(table, expected), purpose)
        work.reserve("labels", _peak_bytes(table, len(table)), "Holding the labels")
    return table.labels(), counts, all_codes


def _peak_bytes(table: LabelTable, labels: int) -> int:
    """What it takes to collect and then sort so many labels like those in the table."""
    text = table.labels().buffers()[2].size * labels // max(1, len(table))
    sorting = 2 * (text + 8 * labels)
    return max(LabelTable.peak_bytes(labels, text), sorting) + _BYTES_PER_ITEM * labels
