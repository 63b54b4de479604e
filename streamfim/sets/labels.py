"""A table that gives each distinct label a code, with the labels' bytes in one arena."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.runtime.arrays import as_texts, view_buffer
from streamfim.runtime.bits import SPREAD, load_word, prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned

# A label of up to seven bytes is its own key, under its length. A longer one's key is a hash.
_LONG = unsigned(0xFF << 56)
_BATCH = 512
_SPARSE_SLOTS = 1 << 19
_FIRST_CAPACITY = 1 << 9


class Texts(NamedTuple):
    """Text `t` is the bytes `data[starts[t]:stops[t]]`."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # uint32
    stops: np.ndarray  # uint32


class _Table(NamedTuple):
    slots: np.ndarray  # A code plus one, or 0.
    keys: np.ndarray  # By slot value. No label's key is 0, which comes first.
    offsets: np.ndarray
    arena: np.ndarray


def texts_of(strings: pa.Array) -> Texts:
    """View an Arrow array of strings or bytes that takes under 4 GB. A null reads as any text."""
    large = pa.types.is_large_string(strings.type) or pa.types.is_large_binary(strings.type)
    _, offset_buffer, data = strings.buffers()
    offsets = view_buffer(offset_buffer, np.int64 if large else np.uint32)
    offsets = offsets[strings.offset :][: len(strings) + 1].astype(np.uint32, copy=False)
    return Texts(view_buffer(data), offsets[:-1], offsets[1:])


class LabelTable:
    """Codes count up from 0 in the order that labels are first seen."""

    def __init__(self, text_bytes: int = 0) -> None:
        """Room for `text_bytes` takes no memory until it is used, and spares a copy of them all."""
        self._size = 0
        self._table = _Table(
            np.zeros(_slots_for(_FIRST_CAPACITY), np.uint32),
            np.zeros(_FIRST_CAPACITY, np.uint64),
            np.zeros(_FIRST_CAPACITY, np.int64),
            np.empty(max(8 * _FIRST_CAPACITY, text_bytes), np.uint8),
        )

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        """The memory in use."""
        return self._table.slots.nbytes + 16 * self._size + int(self._table.offsets[self._size])

    @staticmethod
    def peak_bytes(labels: int, text_bytes: int) -> int:
        """The most memory that a table takes on its way to so many labels."""
        # An array that is being enlarged is there twice.
        return (
            4 * _slots_for(1 << labels.bit_length())
            + 16 * labels
            + text_bytes
            + max(8 * labels, text_bytes)
        )

    def code(self, texts: Texts) -> np.ndarray:
        """The code of each text. New ones are added."""
        codes, done = np.empty(len(texts.starts), np.uint32), 0
        batch = np.empty((3, _BATCH + 1), np.uint64)
        while True:
            done, self._size = _code(self._table, self._size, texts, done, batch, codes)
            if done == len(codes):
                return codes
            self._grow(int(texts.stops[done]) - int(texts.starts[done]))

    def labels(self, start: int = 0) -> pa.Array:
        """View the labels from code `start` on as bytes, until the table next grows."""
        offsets = self._table.offsets[: self._size + 1]
        return as_texts(offsets, self._table.arena[: offsets[-1]], pa.large_binary())[start:]

    def _grow(self, next_length: int) -> None:
        slots, keys, offsets, arena = self._table
        del self._table
        if offsets[self._size] + next_length > len(arena):
            arena = _enlarged(arena, 4 * (len(arena) + next_length), offsets[self._size])
        if self._size + 1 == len(keys):
            keys = _enlarged(keys, 2 * len(keys), len(keys))
            offsets = _enlarged(offsets, len(keys), len(offsets))
            slots = np.zeros(_slots_for(len(keys)), np.uint32)
            _rehash(keys[: self._size + 1], slots)
        self._table = _Table(slots, keys, offsets, arena)


def _slots_for(capacity: int) -> int:
    """A sparse table is faster, as long as it stays in the processor's cache."""
    return max(2 * capacity, min(8 * capacity, _SPARSE_SLOTS))


def _enlarged(array: np.ndarray, size: int, used: int) -> np.ndarray:
    """A longer copy. Its unused end takes no memory until it is written."""
    longer = np.empty(size, array.dtype)
    longer[:used] = array[:used]
    return longer


@helper
def _home(slots: np.ndarray, key: int) -> int:
    mixed = (key ^ key >> unsigned(29)) * SPREAD
    return mixed >> unsigned(32) & unsigned(len(slots) - 1)


@helper
def text_key(data: np.ndarray, start: int, stop: int) -> int:
    """A word that equal texts share. Only texts of eight bytes or more can collide."""
    length = stop - start
    if length >= 8:
        key = unsigned(length)
        for position in range(start, stop - 8, 8):
            key = (key ^ load_word(data, position)) * SPREAD
            key ^= key >> unsigned(32)
        return (key ^ load_word(data, stop - 8)) * SPREAD >> unsigned(8) | _LONG
    if start + 8 <= len(data):
        word = load_word(data, start) & (unsigned(1) << unsigned(8 * length)) - unsigned(1)
    else:
        word = unsigned(0)
        for position in range(length):
            word |= unsigned(data[start + position]) << unsigned(8 * position)
    return word | unsigned(length + 1) << unsigned(56)


@helper
def _is_label(table: _Table, code: int, text: np.ndarray) -> bool:
    """Is this text, of eight bytes or more, the label with that code?"""
    first, last = table.offsets[unsigned(code)], len(text) - 8
    if table.offsets[unsigned(code + 1)] - first != len(text):
        return False
    differences = load_word(text, last) ^ load_word(table.arena, first + last)
    for position in range(0, last, 8):
        differences |= load_word(text, position) ^ load_word(table.arena, first + position)
    return differences == 0


@kernel
def _code(
    table: _Table, size: int, texts: Texts, done: int, batch: np.ndarray, codes: np.ndarray
) -> tuple[int, int]:
    """Code texts from `done` on, until the table is full. Return the texts done and its size.

    Most texts are in their home slot. Those are settled by short loops without a branch, whose
    cache misses overlap.
    """
    keys, homes, unsettled = batch[0], batch[1], batch[2]
    for first in range(done, len(codes), _BATCH):
        starts, stops = texts.starts[first : first + _BATCH], texts.stops[first:]
        found, left = codes[first:], unsigned(0)
        for text in range(len(starts)):
            keys[text] = text_key(texts.data, signed(starts[text]), signed(stops[text]))
            homes[text] = _home(table.slots, keys[text])
        for text in range(len(starts)):
            found[text] = table.slots[homes[text]]
        for text in range(len(starts)):
            unsettled[left] = text
            left += unsigned((table.keys[found[text]] != keys[text]) | (keys[text] >= _LONG))
            found[text] -= 1
        for place in range(left):
            ahead = found[unsettled[min(place + unsigned(8), left - unsigned(1))]]
            prefetch(table.arena, table.offsets[min(ahead, np.uint32(size))])
            text = signed(unsettled[place])
            code = _settle(table, size, keys[text], texts.data[starts[text] : stops[text]])
            if code < 0:
                return first + text, size
            found[text] = code
            size += code == size
    return len(codes), size


@helper
def _settle(table: _Table, size: int, key: int, text: np.ndarray) -> int:
    """The text's code, which is `size` if it is new, or -1 if there is no room for it."""
    slot = _home(table.slots, key)
    while table.slots[slot]:
        code = signed(table.slots[slot]) - 1
        if table.keys[table.slots[slot]] == key and (key < _LONG or _is_label(table, code, text)):
            return code
        slot = (slot + unsigned(1)) & unsigned(len(table.slots) - 1)
    end = table.offsets[size]
    if size + 1 == len(table.keys) or end + len(text) > len(table.arena):
        return -1
    for position in range(len(text)):
        table.arena[unsigned(end + position)] = text[position]
    table.slots[slot] = size + 1
    table.keys[size + 1], table.offsets[size + 1] = key, end + len(text)
    return size


@kernel
def _rehash(keys: np.ndarray, slots: np.ndarray) -> None:
    for entry in range(1, len(keys)):
        prefetch(slots, _home(slots, keys[min(entry + 16, len(keys) - 1)]))
        slot = _home(slots, keys[entry])
        while slots[slot]:
            slot = (slot + unsigned(1)) & unsigned(len(slots) - 1)
        slots[slot] = entry
