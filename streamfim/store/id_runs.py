"""Rows with basket ids, in runs that are grouped by a hash of the id.

A row is a stretch of words: its id's length in bytes, twice the number of its items plus 1 if it
passed the filters, its id, and its items. Neighbours with the same id become one row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import load_word
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, text_key, texts_of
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

    def add(self, rows: Sets, ids: pa.Array) -> None:
        """Take rows whose counts say whether they passed the filters."""
        texts = texts_of(ids)
        most = (_HEAD_WORDS + 1) * len(ids) + len(texts.data) // 4 + len(rows.items)
        if self._words + most > len(self._packed):
            self._store_run()
        if most > len(self._packed):
            self._allocate(max(most, min(self._work.memory // 5, _LARGEST_RUN_BYTES) // 4))
        words, keys = self._packed[self._words :], self._keys[self._rows :]
        self._rows += _pack(rows, texts, words, keys, self._sizes)
        self._words = int(self._sizes.sum())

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
    _translate(words, items.load().values)
    return StoredRun(keys, work.put(IdRun(starts[0], words), narrow=False))


def read_rows(sources: Sequence[CodedRuns], keys: range) -> tuple[Sets, Texts]:
    """The rows of these keys and their ids, key after key, so that a basket's rows lie close.

    Unchecked: each source has runs, and each run has some of the keys.
    """
    every = [run for source in sources for run in source.runs]
    starts, words = read_keys(every, keys, "starts", words=np.uint32)
    first, counts = 0, np.zeros(2, np.int64)
    for runs, items in sources:
        own = words[starts[first, 0] : starts[first + len(runs) - 1, -1]]
        counts += _translate(own, items.load().values)
        first += len(runs)
    count, item_count = counts.tolist()
    rows = allocate(count, item_count + 1)
    ids = Texts(words.view(np.uint8), np.empty(count, np.uint32), np.empty(count, np.uint32))
    _unpack(words, starts, rows, ids)
    return between(rows, 0, count), ids


@helper
def _id_word(data: np.ndarray, position: int, stop: int) -> int:
    """Up to four bytes of an id."""
    if position + 8 <= len(data):
        return load_word(data, position) & (
            unsigned(1) << unsigned(8 * min(4, stop - position))
        ) - unsigned(1)
    word = unsigned(0)
    for step in range(min(4, stop - position)):
        word |= unsigned(data[position + step]) << unsigned(8 * step)
    return word


@kernel
def _pack(rows: Sets, ids: Texts, words: np.ndarray, keys: np.ndarray, sizes: np.ndarray) -> int:
    """Write the rows and their keys, add to each key's size, and return the number of rows."""
    count, head, end, key, last_hash = 0, 0, 0, 0, unsigned(0)
    for row in range(len(rows.counts)):
        start, stop = signed(ids.starts[row]), signed(ids.stops[row])
        hashed, begin = text_key(ids.data, start, stop), end
        same = count > 0 and hashed == last_hash and words[head] == stop - start
        if same:
            for step in range((stop - start + 3) // 4):
                same &= words[head + _HEAD_WORDS + step] == _id_word(
                    ids.data, start + 4 * step, stop
                )
        if not same:
            head, last_hash = end, hashed
            words[head], words[head + 1] = stop - start, 0
            end += _HEAD_WORDS
            for position in range(start, stop, 4):
                words[unsigned(end)] = _id_word(ids.data, position, stop)
                end += 1
            mixed = (hashed ^ hashed >> unsigned(32)) * _SPREAD >> unsigned(32)
            key = signed(mixed * unsigned(len(sizes)) >> unsigned(32))
            keys[count] = key
            count += 1
        first, last = signed(rows.offsets[row]), signed(rows.offsets[row + 1])
        for position in range(first, last):
            words[unsigned(end)] = rows.items[unsigned(position)]
            end += 1
        words[head + 1] = words[head + 1] + 2 * (last - first) | rows.counts[row]
        sizes[key] += end - begin
    return count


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


@kernel
def _translate(words: np.ndarray, items: np.ndarray) -> tuple[int, int]:
    """Replace each code by its item, and return the numbers of rows and of items."""
    head, rows, item_count = unsigned(0), 0, 0
    while head < len(words):
        start = head + unsigned(_HEAD_WORDS + (words[head] + 3) // 4)
        head = start + unsigned(words[head + unsigned(1)] // 2)
        for position in range(start, head):
            code = words[position]
            words[position] = DROPPED if code == DROPPED else items[code]
        rows, item_count = rows + 1, item_count + signed(head - start)
    return rows, item_count


@kernel
def _unpack(words: np.ndarray, starts: np.ndarray, rows: Sets, ids: Texts) -> None:
    count, end = unsigned(0), unsigned(0)
    for key in range(starts.shape[1] - 1):
        for run in range(len(starts)):
            head = unsigned(starts[run, key])
            while head < unsigned(starts[run, key + 1]):
                length, tail = words[head], words[head + unsigned(1)]
                ids.starts[count] = 4 * (signed(head) + _HEAD_WORDS)
                ids.stops[count] = ids.starts[count] + length
                start = head + unsigned(_HEAD_WORDS + (length + 3) // 4)
                head = start + unsigned(tail // 2)
                for position in range(start, head):
                    rows.items[end] = words[position]
                    end += unsigned(words[position] != DROPPED)
                rows.counts[count] = tail & 1
                count += unsigned(1)
                rows.offsets[count] = end
