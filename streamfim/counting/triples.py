"""The sparse pair counter: a triple (item, partner, count) for each pair that occurs.

Each chunk's triples are stored as runs sorted by the rarer item, and summed range by range. In a
run the item is implied, and the count lies above the partner in one word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.occurrences import Occurrences, find_occurrences, occurrence
from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.bits import copy_items
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets
from streamfim.sets.runs import Layout, StoredRun, overlap, read_keys, slice_bytes

TRIPLE_BYTES = 12

_LANES = 16
# An item in so few of a chunk's baskets seldom has a partner twice, so its pairs are only copied.
_FEW_BASKETS = 24


class Triples(NamedTuple):
    """The pairs of a range of items. The `k`-th has more frequent partners from `starts[k]`."""

    starts: np.ndarray
    partners: np.ndarray
    counts: np.ndarray


class _Packed(NamedTuple):
    """`Triples` with `count << shift | partner` in each word. A pair may come more than once."""

    starts: np.ndarray
    words: np.ndarray


class Packing(NamedTuple):
    """The items that have triples, and the form of their words."""

    items: range
    shift: int
    dtype: np.dtype

    @property
    def layout(self) -> Layout:
        """The form of the runs."""
        return Layout(_Packed, {"starts": {"words": self.dtype}})


def imperfect(pairs: Triples, counts: np.ndarray) -> np.ndarray:
    """For each pair, is it rarer than its rarer item? `counts` start at the first of those."""
    sizes = np.diff(pairs.starts)
    return pairs.counts < np.repeat(counts[: len(sizes)], sizes)


def sums_by_item(pairs: Triples, values: np.ndarray) -> np.ndarray:
    """Add up a number for each pair, by its rarer item."""
    return np.diff(starts_of(values)[pairs.starts])


def packing_for(counts: np.ndarray, first: int) -> Packing:
    """For the ranks from `first` on. A pair's count cannot pass its rarer item's."""
    shift = len(counts).bit_length()
    bits = shift + int(counts[first:].max(initial=0)).bit_length()
    return Packing(range(first, len(counts)), shift, np.dtype("u4" if bits <= 32 else "u8"))


class TripleCounter:
    """Counts the pairs whose rarer item is one of the packing's."""

    def __init__(self, work: Workspace, packing: Packing) -> None:
        items, self._shift, dtype = packing
        self.runs: list[StoredRun] = []
        self._work, self._items = work, items
        self._wanted = np.arange(items.stop) >= items.start
        self._tally = np.zeros(items.stop, np.int64)
        words = np.empty(work.memory // 4 // dtype.itemsize + items.stop + _LANES + 1, dtype)
        self._buffer = _Packed(np.zeros(len(items) + 1, np.int64), words)

    def add(self, baskets: Sets) -> None:
        """Count one chunk."""
        padded = baskets._replace(items=np.append(baskets.items, np.zeros(_LANES, np.uint32)))
        found, first = find_occurrences(padded, self._wanted, 1), self._items.start
        while first < self._items.stop:
            stop = _count_chunk(found, first, self._shift, self._tally, self._buffer)
            starts = self._buffer.starts[: stop - first + 1]
            if starts[-1]:
                record = self._work.put(_Packed(starts, self._buffer.words[: starts[-1]]))
                self.runs.append(StoredRun(range(first, stop), record))
            first = stop


def frequent_triples(
    work: Workspace, items: range, runs: list[StoredRun], packing: Packing, min_count: int
) -> Triples:
    """Sum these items' triples over the runs, and keep the frequent ones."""
    runs = [run for run in runs if overlap(run.keys, items)]
    if len(items) > 1 or not runs:
        return _sum_runs(runs, items, packing, min_count)
    # Even one item may have more triples in all the runs than fit, but not in a few.
    *earlier, last = cut(slice_bytes(runs, items.start, packing.layout), work.memory / 16)
    carried: list[StoredRun] = []
    for few in earlier:
        carried += runs[few.start : few.stop]
        starts, partners, counts = _sum_runs(carried, items, packing, 1)
        words = (counts.astype(np.uint64) << packing.shift | partners).astype(packing.dtype)
        carried = [StoredRun(items, work.put(_Packed(starts, words)))]
    return _sum_runs(carried + runs[last.start :], items, packing, min_count)


def _sum_runs(runs: Sequence[StoredRun], items: range, packing: Packing, least: int) -> Triples:
    read = _Packed(*read_keys(runs, items, "starts", words=packing.dtype))
    size = len(read.words)
    out = Triples(np.zeros(len(items) + 1, int), np.empty(size, np.uint32), np.empty(size, int))
    _sum(read, packing.shift, least, np.zeros(items.stop, np.int64), out)
    return Triples(out.starts, out.partners[: out.starts[-1]], out.counts[: out.starts[-1]])


@kernel
def _count_chunk(
    found: Occurrences, first: int, shift: int, tally: np.ndarray, out: _Packed
) -> int:
    """Count the items from `first` on while `out` has room, and return the first one left."""
    for item in range(first, len(tally)):
        end = out.starts[item - first]
        if end + item + _LANES >= len(out.words):
            return item
        start, stop = unsigned(found.starts[item]), unsigned(found.starts[item + 1])
        copied = -1
        if stop - start <= _FEW_BASKETS:
            copied = _copy_partners(found, start, stop, shift, out.words[end : end + item + _LANES])
        if copied < 0:
            copied = _tally_partners(found, start, stop, shift, tally, out.words[end:])
        out.starts[item - first + 1] = end + copied
    return len(tally)


@helper
def _copy_partners(found: Occurrences, first: int, last: int, shift: int, words: np.ndarray) -> int:
    """Write a word for each partner in each of these places. Return how many, or -1 if too many."""
    end = 0
    for place in range(first, last):
        start, stop, count = occurrence(found, place)
        if end + signed(stop - start) + _LANES > len(words):
            return -1
        for block in range(0, signed(stop - start), _LANES):
            copy_items(
                words, end + block, found.baskets.items, signed(start) + block, count << shift
            )
        end += signed(stop - start)
    return end


@helper
def _tally_partners(
    found: Occurrences, first: int, last: int, shift: int, tally: np.ndarray, words: np.ndarray
) -> int:
    """Write a word for each distinct partner in these places, and return how many."""
    end = unsigned(0)
    for place in range(first, last):
        start, stop, count = occurrence(found, place)
        for position in range(start, stop):
            words[end] = partner = found.baskets.items[position]
            end += unsigned(tally[partner] == 0)
            tally[partner] += count
    for position in range(end):
        partner = np.uint32(words[position])
        words[position] |= unsigned(tally[partner] << shift)
        tally[partner] = 0
    return signed(end)


@kernel
def _sum(runs: _Packed, shift: int, least: int, tally: np.ndarray, out: Triples) -> None:
    """`runs.starts` has a row for each run."""
    mask, end = unsigned((1 << shift) - 1), 0
    for key in range(len(out.starts) - 1):
        for run in range(len(runs.starts)):
            for word in runs.words[runs.starts[run, key] : runs.starts[run, key + 1]]:
                before = tally[word & mask]
                tally[word & mask] = after = before + signed(word >> unsigned(shift))
                if after >= least and before < least:
                    out.partners[end] = word & mask
                    end += 1
        out.starts[key + 1] = end
        for position in range(out.starts[key], end):
            out.counts[position] = tally[out.partners[position]]
        for run in range(len(runs.starts)):
            for word in runs.words[runs.starts[run, key] : runs.starts[run, key + 1]]:
                tally[word & mask] = 0
