"""Rows with basket ids, in runs that are grouped by a hash of the id.

A row is a stretch of words: its id's length in bytes, twice the number of its items plus 1 if it
passed the filters, its id, and its items.
"""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import load_word
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, text_key
from streamfim.sets.rows import Sets
from streamfim.sets.runs import StoredRun

_MOST_KEYS = 1 << 12
_LARGEST_RUN_BYTES = 32 << 20
_SPREAD = unsigned(0xD6E8FEB86659FD93)
HEAD_WORDS = 2


class IdRun(NamedTuple):
    """The rows of key `k` are `words[starts[k]:starts[k + 1]]`."""

    starts: np.ndarray
    words: np.ndarray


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
        self._keys = np.empty(words // HEAD_WORDS, np.uint16)
        self._rows = self._words = 0

    def add(self, rows: Sets, texts: Texts) -> None:
        """Take rows whose counts say whether they passed the filters, and their ids."""
        id_bytes = int(texts.stops.sum() - texts.starts.sum())
        most = (HEAD_WORDS + 1) * len(rows.counts) + id_bytes // 4 + len(rows.items)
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


@helper
def id_hash(data: np.ndarray, start: int, stop: int) -> int:
    """Its highest bits are the key of an id."""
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
        end += unsigned(HEAD_WORDS)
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
        mixed = id_hash(ids.data, start, stop) >> unsigned(32)
        keys[row] = mixed * unsigned(len(sizes)) >> unsigned(32)
        sizes[keys[row]] += signed(end - head)


@kernel
def _scatter(words: np.ndarray, keys: np.ndarray, places: np.ndarray, run: np.ndarray) -> None:
    head = unsigned(0)
    for key in keys:
        size = items_of(words, head)[1] - head
        place = unsigned(places[key])
        for step in range(size):
            run[place + step] = words[head + step]
        places[key] = place + size
        head += size


@helper
def items_of(words: np.ndarray, head: int) -> tuple[int, int]:
    """Where the items of a row start, and where the row ends."""
    start = head + unsigned(HEAD_WORDS + (words[head] + 3) // 4)
    return start, start + unsigned(words[head + unsigned(1)] // 2)
