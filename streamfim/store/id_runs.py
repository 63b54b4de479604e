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
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, text_key, texts_of
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, allocate, between
from streamfim.sets.runs import StoredRun, read_keys

_MOST_KEYS = 1 << 14
_LARGEST_RUN_BYTES = 32 << 20
_SPREAD = unsigned(0xD6E8FEB86659FD93)
_HEAD_WORDS = 2


class IdRun(NamedTuple):
    """The rows of key `k` are `words[starts[k]:starts[k + 1]]`."""

    starts: np.ndarray
    words: np.ndarray


def key_count(work: Workspace) -> int:
    """Many keys make small groups, but each run has an entry for each."""
    return min(max(4, work.memory >> 11), _MOST_KEYS)


class RunWriter:
    """Holds up to a quarter of a task's memory in rows, and twice that while it stores a run."""

    def __init__(self, work: Workspace, keys: int) -> None:
        self._work = work
        self._sizes = np.zeros(keys, np.int64)
        self._packed: list[tuple[np.ndarray, np.ndarray]] = []
        self._held = 0
        self._runs: list[StoredRun] = []

    def add(self, rows: Sets, ids: pa.Array) -> None:
        """Take rows whose counts say whether they passed the filters."""
        texts = texts_of(ids)
        most = (_HEAD_WORDS + 1) * len(ids) + len(texts.data) // 4 + len(rows.items) + 2
        words, keys = np.empty(most, np.uint32), np.empty(len(ids), np.uint16)
        count = _pack(rows, texts, words, keys, self._sizes)
        self._packed.append((words, keys[:count]))
        self._held += words.nbytes + keys.nbytes
        if self._held > min(self._work.memory // 4, _LARGEST_RUN_BYTES):
            self._store_run()

    def finish(self) -> list[StoredRun]:
        """The runs since the last call."""
        if self._packed:
            self._store_run()
        runs, self._runs = self._runs, []
        return runs

    def _store_run(self) -> None:
        starts = starts_of(self._sizes)
        run, places = IdRun(starts.astype(np.uint32), np.empty(starts[-1], np.uint32)), starts
        while self._packed:
            _scatter(*self._packed.pop(), places, run.words)
        self._runs.append(StoredRun(range(len(self._sizes)), self._work.put(run, narrow=False)))
        self._sizes[:], self._held = 0, 0


def read_rows(runs: Sequence[StoredRun], keys: range, codes: np.ndarray) -> tuple[Sets, Texts]:
    """The rows of these keys with `codes[item]` for each item, and their ids."""
    _, words = read_keys(runs, keys, "starts", words=np.uint32)
    most = len(words) // (_HEAD_WORDS + 1)
    rows = allocate(most, len(words))
    ids = Texts(words.view(np.uint8), np.empty(most, np.uint32), np.empty(most, np.uint32))
    count = _unpack(words, codes, rows, ids)
    return between(rows, 0, count), Texts(ids.data, ids.starts[:count], ids.stops[:count])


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
def _unpack(words: np.ndarray, codes: np.ndarray, rows: Sets, ids: Texts) -> int:
    count, head, end = 0, 0, 0
    while head < len(words):
        length, tail = signed(words[head]), signed(words[head + 1])
        head += _HEAD_WORDS
        ids.starts[count], ids.stops[count] = 4 * head, 4 * head + length
        head += (length + 3) // 4
        for position in range(head, head + tail // 2):
            rows.items[end] = code = codes[words[position]]
            end += code != DROPPED
        head += tail // 2
        rows.counts[count] = tail & 1
        count += 1
        rows.offsets[count] = end
    return count
