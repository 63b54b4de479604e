"""The sparse pair counter: a triple (item, partner, count) for each pair that occurs.

Each chunk's triples are stored as runs sorted by the rarer item, and summed range by range.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.occurrences import Occurrences, find_occurrences, occurrence
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets
from streamfim.sets.runs import StoredRun, overlap, read_keys

TRIPLE_BYTES = 12


class Triples(NamedTuple):
    """The pairs of a range of items. The `k`-th has more frequent partners from `starts[k]`."""

    starts: np.ndarray
    partners: np.ndarray
    counts: np.ndarray


class TripleCounter:
    """Counts the pairs whose rarer item is one of `items`."""

    def __init__(self, work: Workspace, items: range) -> None:
        self.runs: list[StoredRun] = []
        self._work, self._items = work, items
        self._wanted = np.arange(items.stop) >= items.start
        self._tally = np.zeros(items.stop, np.int64)
        self._buffer = _allocate(len(items), work.memory // 6 // TRIPLE_BYTES + items.stop)

    def add(self, baskets: Sets) -> None:
        """Count one chunk."""
        found, first = find_occurrences(baskets, self._wanted, 1), self._items.start
        while first < self._items.stop:
            stop = _count_chunk(found, first, self._tally, self._buffer)
            if len((triples := _filled(self._buffer, stop - first)).partners):
                self.runs.append(StoredRun(range(first, stop), self._work.put(triples)))
            first = stop


def frequent_triples(
    work: Workspace, items: range, runs: list[StoredRun], min_count: int
) -> Triples:
    """Sum these items' triples over the runs, and keep the frequent ones."""
    runs = [run for run in runs if overlap(run.keys, items)]
    # Even one item may have more triples in all the runs than fit, but not in a few.
    few = max(2, work.memory // (4 * TRIPLE_BYTES * items.stop)) if len(items) == 1 else len(runs)
    while len(runs) > few:
        runs = [StoredRun(items, work.put(_sum_runs(runs[:few], items, 1))), *runs[few:]]
    return _sum_runs(runs, items, min_count)


def _sum_runs(runs: Sequence[StoredRun], items: range, min_count: int) -> Triples:
    read = Triples(*read_keys(runs, items, "starts", partners=np.uint32, counts=np.int64))
    out = _allocate(len(items), len(read.partners))
    _sum(read, min_count, np.zeros(items.stop, np.int64), out)
    return _filled(out, len(items))


def _allocate(items: int, triples: int) -> Triples:
    starts = np.zeros(items + 1, np.int64)
    return Triples(starts, np.empty(triples + 1, np.uint32), np.empty(triples + 1, np.int64))


def _filled(buffer: Triples, items: int) -> Triples:
    size = buffer.starts[items]
    return Triples(buffer.starts[: items + 1], buffer.partners[:size], buffer.counts[:size])


@helper
def _add(tally: np.ndarray, partner: int, count: int, out: Triples, end: int) -> int:
    """Add to a partner's tally, and list the partner if it is new."""
    before = tally[partner]
    tally[partner] = before + count
    out.partners[end] = partner
    return end + unsigned(before == 0)


@helper
def _close_item(tally: np.ndarray, out: Triples, key: int, listed: int, least: int) -> None:
    """Move the tallies that reach `least` to `out`, and clear them all."""
    end = unsigned(out.starts[key])
    for position in range(end, listed):
        partner = out.partners[position]
        count, tally[partner] = tally[partner], 0
        out.partners[end], out.counts[end] = partner, count
        end += unsigned(count >= least)
    out.starts[key + 1] = end


@kernel
def _count_chunk(found: Occurrences, first: int, tally: np.ndarray, out: Triples) -> int:
    """Count the items from `first` on while `out` has room, and return the first one left."""
    for item in range(first, len(tally)):
        end = unsigned(out.starts[item - first])
        if signed(end) + item >= len(out.partners):
            return item
        for place in range(unsigned(found.starts[item]), unsigned(found.starts[item + 1])):
            start, stop, count = occurrence(found, place)
            for position in range(start, stop):
                end = _add(tally, found.baskets.items[position], count, out, end)
        _close_item(tally, out, item - first, end, 1)
    return len(tally)


@kernel
def _sum(runs: Triples, min_count: int, tally: np.ndarray, out: Triples) -> None:
    """`runs.starts` has a row for each run."""
    for key in range(len(out.starts) - 1):
        end = unsigned(out.starts[key])
        for run in range(len(runs.starts)):
            start, stop = unsigned(runs.starts[run, key]), unsigned(runs.starts[run, key + 1])
            for position in range(start, stop):
                end = _add(tally, runs.partners[position], runs.counts[position], out, end)
        _close_item(tally, out, key, end, min_count)
