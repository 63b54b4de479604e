"""Rows with basket ids, in runs that are grouped by a hash of the id.

A row is a stretch of words: its id's length in bytes, twice the number of its items plus 1 if it
passed the filters, its id, and its items.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import load_word
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, text_key
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, allocate, between
from streamfim.sets.runs import Layout, StoredRun, read_keys

_MOST_KEYS = 1 << 12
_LARGEST_RUN_BYTES = 32 << 20
_SPREAD = unsigned(0xD6E8FEB86659FD93)
_HEAD_WORDS = 2
_SMALLEST_READ_BYTES = 128 << 10


class IdRun(NamedTuple):
    """The rows of key `k` are `words[starts[k]:starts[k + 1]]`."""

    starts: np.ndarray
    words: np.ndarray


_LAYOUT = Layout(IdRun, {"starts": {"words": np.uint32}})


def key_count(work: Workspace) -> int:
    """Many keys make small groups, but each run has an entry for each."""
    return min(max(4, work.memory >> 11), _MOST_KEYS)


class RunWriter:
    """Holds two buffers, each up to a fifth of a task's memory, which serve every run."""

    def __init__(self, work: Workspace, keys: int) -> None:
        self._work = work
        self._sizes = np.zeros(keys, np.int64)
        self._runs: list[StoredRun] = []
        self._allocate(0)

    def _allocate(self, words: int) -> None:
        self._packed, self._grouped = np.empty(words, np.uint32), np.empty(words, np.uint32)
        self._keys = np.empty(words // _HEAD_WORDS, np.uint16)
        self._rows = self._words = 0

    def add(self, rows: Sets, texts: Texts) -> None:
        """Take rows whose counts say whether they passed the filters, and their ids."""
        id_bytes = int(texts.stops.sum() - texts.starts.sum())
        most = (_HEAD_WORDS + 1) * len(rows.counts) + id_bytes // 4 + len(rows.items)
        if self._words + most > len(self._packed):
            self._store_run()
        if most > len(self._packed):
            self._allocate(max(most, min(self._work.memory // 5, _LARGEST_RUN_BYTES) // 4))
        words, keys = self._packed[self._words :], self._keys[self._rows :]
        _pack(rows, texts, words, keys, self._sizes)
        self._rows, self._words = self._rows + len(texts.starts), int(self._sizes.sum())

    def finish(self) -> list[StoredRun]:
        """The runs since the last call."""
        self._store_run()
        runs, self._runs = self._runs, []
        return runs

    def _store_run(self) -> None:
        if self._rows:
            places = starts_of(self._sizes)
            run = IdRun(places.astype(np.uint32), self._grouped[: self._words])
            _scatter(self._packed, self._keys[: self._rows], places, run.words)
            self._runs.append(StoredRun(range(len(self._sizes)), self._work.put(run, narrow=False)))
            self._sizes[:] = self._rows = self._words = 0


class CodedRuns(NamedTuple):
    """Runs, and the item that each of their codes stands for, or `DROPPED`."""

    runs: list[StoredRun]
    items: Stored[Values]


def consolidated(work: Workspace, sources: list[CodedRuns], item_count: int) -> list[CodedRuns]:
    """The same rows, in fewer runs if reading a little of each would be mostly overhead."""
    if sum(len(source.runs) for source in sources) <= max(16, work.memory // _SMALLEST_READ_BYTES):
        return sources
    from streamfim.sets.merge import merge_runs

    # Each run is let go as it is taken, so that its file goes too.
    jobs = ((runs.pop(), items) for runs, items in sources for _ in range(len(runs)))
    merged = merge_runs(work, work.map(_with_items, jobs), _LAYOUT)
    return [CodedRuns(merged, work.put(Values(np.arange(item_count, dtype=np.uint32))))]


def _with_items(work: Workspace, job: tuple[StoredRun, Stored[Values]]) -> StoredRun:
    (keys, record), items = job
    starts, words = read_keys([StoredRun(keys, record)], keys, "starts", words=np.uint32)
    _translate(words, items.load().values, int(DROPPED))
    return StoredRun(keys, work.put(IdRun(starts[0], words), narrow=False))


def read_baskets(sources: Sequence[CodedRuns], keys: range, none: int) -> tuple[Sets, Texts]:
    """Join the rows of these keys by id. Items may repeat, and a dropped one is `none`.

    A basket's count says whether any of its rows passed the filters. Each run has some of the keys.
    """
    every = [run for source in sources for run in source.runs]
    starts, words = read_keys(every, keys, "starts", words=np.uint32)
    first, counts = 0, np.zeros(2, np.int64)
    for runs, items in (source for source in sources if source.runs):
        own = words[starts[first, 0] : starts[first + len(runs) - 1, -1]]
        counts += _translate(own, items.load().values, none)
        first += len(runs)
    row_count, item_count = counts.tolist()
    baskets = allocate(row_count, item_count)
    ids = Texts(words.view(np.uint8), *np.empty((2, row_count), np.uint32))
    most = int(np.diff(starts.sum(axis=0)).max()) // (_HEAD_WORDS + 1)
    slots, rows = np.zeros(2 << most.bit_length(), np.uint32), np.empty((most, 2), np.uint32)
    count = _join(words, starts, (slots, rows), baskets, ids)
    return between(baskets, 0, count), Texts(ids.data, ids.starts[:count], ids.stops[:count])


@helper
def _mixed(data: np.ndarray, start: int, stop: int) -> int:
    key = text_key(data, start, stop)
    return (key ^ key >> unsigned(32)) * _SPREAD


@kernel
def _pack(rows: Sets, ids: Texts, words: np.ndarray, keys: np.ndarray, sizes: np.ndarray) -> None:
    """Write the rows and their keys, and add to each key's size."""
    end = unsigned(0)
    for row in range(len(rows.counts)):
        start, stop, head = signed(ids.starts[row]), signed(ids.stops[row]), end
        first, last = unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])
        words[head] = stop - start
        words[head + unsigned(1)] = 2 * signed(last - first) + rows.counts[row]
        end += unsigned(_HEAD_WORDS)
        whole = min(stop - start, max(0, len(ids.data) - start - 4)) // 4
        for step in range(whole):
            words[end + unsigned(step)] = load_word(ids.data, start + 4 * step)
        end += unsigned(whole)
        for position in range(start + 4 * whole, stop, 4):
            words[end] = 0
            for step in range(min(4, stop - position)):
                words[end] |= signed(ids.data[position + step]) << 8 * step
            end += unsigned(1)
        for position in range(first, last):
            words[end] = rows.items[position]
            end += unsigned(1)
        mixed = _mixed(ids.data, start, stop) >> unsigned(32)
        keys[row] = mixed * unsigned(len(sizes)) >> unsigned(32)
        sizes[keys[row]] += signed(end - head)


@kernel
def _scatter(words: np.ndarray, keys: np.ndarray, places: np.ndarray, run: np.ndarray) -> None:
    head = unsigned(0)
    for key in keys:
        size = unsigned(_HEAD_WORDS + (words[head] + 3) // 4 + words[head + unsigned(1)] // 2)
        place = unsigned(places[key])
        for step in range(size):
            run[place + step] = words[head + step]
        places[key] = place + size
        head += size


@helper
def _items_of(words: np.ndarray, head: int) -> tuple[int, int]:
    """Where the items of a row start, and where the row ends."""
    start = head + unsigned(_HEAD_WORDS + (words[head] + 3) // 4)
    return start, start + unsigned(words[head + unsigned(1)] // 2)


@kernel
def _translate(words: np.ndarray, items: np.ndarray, none: int) -> tuple[int, int]:
    """Replace each code by its item, and return the numbers of rows and of items."""
    head, rows, item_count = unsigned(0), 0, 0
    while head < len(words):
        start, head = _items_of(words, head)
        for position in range(start, head):
            code = words[position]
            words[position] = none if code == DROPPED else min(items[code], none)
        rows, item_count = rows + 1, item_count + signed(head - start)
    return rows, item_count


@helper
def _has_id(words: np.ndarray, head: int, ids: Texts, basket: int) -> bool:
    own, other = head + unsigned(_HEAD_WORDS), unsigned(ids.starts[basket] // 4)
    if ids.stops[basket] - ids.starts[basket] != words[head]:
        return False
    for step in range(unsigned((words[head] + 3) // 4)):
        if words[own + step] != words[other + step]:
            return False
    return True


@kernel
def _join(words: np.ndarray, starts: np.ndarray, space: tuple, baskets: Sets, ids: Texts) -> int:
    """Return the number of baskets. One key's ids are few, so their table stays in the cache."""
    (slots, rows), count, end = space, 0, 0
    for key in range(starts.shape[1] - 1):
        # A slot holds a basket's number plus 1. Those of earlier keys count as free.
        first, row_count = count, 0
        for run in range(len(starts)):
            head = unsigned(starts[run, key])
            while head < unsigned(starts[run, key + 1]):
                start = 4 * (signed(head) + _HEAD_WORDS)
                slot = signed(_mixed(ids.data, start, start + words[head]) >> unsigned(24))
                slot &= len(slots) - 1
                while slots[slot] > first and not _has_id(words, head, ids, slots[slot] - 1):
                    slot = slot + 1 & len(slots) - 1
                if slots[slot] <= first:
                    ids.starts[count], ids.stops[count] = start, start + words[head]
                    baskets.offsets[count + 1] = baskets.counts[count] = 0
                    count += 1
                    slots[slot] = count
                basket, tail = slots[slot], words[head + unsigned(1)]
                baskets.offsets[basket] += tail // 2
                baskets.counts[basket - 1] |= tail & 1
                rows[row_count, 0], rows[row_count, 1] = head, basket
                row_count += 1
                head = _items_of(words, head)[1]
        # From its size to its start. Placing its items then moves that to its end.
        for number in range(first + 1, count + 1):
            baskets.offsets[number], end = end, end + baskets.offsets[number]
        for row in range(row_count):
            source, stop = _items_of(words, unsigned(rows[row, 0]))
            for position in range(source, stop):
                baskets.items[baskets.offsets[rows[row, 1]]] = words[position]
                baskets.offsets[rows[row, 1]] += 1
    return count
