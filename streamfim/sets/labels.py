"""A table that gives each distinct label a code, with the labels' bytes in one arena."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.runtime.arrays import view_buffer
from streamfim.runtime.bits import load_word, prefetch
from streamfim.runtime.jit import helper, kernel, signed, unsigned

# A label of up to seven bytes is its own key, under its length. A longer one's key is a hash.
_LONG = unsigned(0xFF << 56)
_SPREAD = unsigned(0x9E3779B97F4A7C15)
_BATCH = 512
_SPARSE_SLOTS = 1 << 19


class Texts(NamedTuple):
    """Text `t` is the bytes `data[starts[t]:stops[t]]`."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # uint32
    stops: np.ndarray  # uint32


class _Table(NamedTuple):
    slots: np.ndarray  # Pairs of a key, or 0, and a code.
    offsets: np.ndarray
    arena: np.ndarray


def texts_of(strings: pa.Array) -> Texts:
    """View an Arrow array of strings or bytes that takes under 4 GB. A null reads as any text."""
    large = pa.types.is_large_string(strings.type) or pa.types.is_large_binary(strings.type)
    _, offset_buffer, data = strings.buffers()
    offsets = view_buffer(offset_buffer, np.int64 if large else np.uint32)
    offsets = offsets[strings.offset : strings.offset + len(strings) + 1].astype(
        np.uint32, copy=False
    )
    return Texts(view_buffer(data), offsets[:-1], offsets[1:])


class LabelTable:
    """Codes count up from 0 in the order that labels are first seen."""

    def __init__(self) -> None:
        self._size = 0
        self._table = _Table(
            np.zeros(2 << 10, np.uint64), np.zeros(1 << 10, np.int64), np.empty(1 << 12, np.uint8)
        )

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        """The memory in use."""
        return self._table.slots.nbytes + 8 * self._size + int(self._table.offsets[self._size])

    @staticmethod
    def peak_bytes(labels: int, text_bytes: int) -> int:
        """The most memory that a table takes on its way to so many labels."""
        return 24 * max(1 << (2 * labels).bit_length(), min(8 * labels, _SPARSE_SLOTS)) + (
            8 * labels + text_bytes
        )

    def code(self, texts: Texts) -> np.ndarray:
        """The code of each text. New ones are added."""
        codes, keys = np.empty(len(texts.starts), np.uint32), np.empty(_BATCH, np.uint64)
        done = 0
        while True:
            done, self._size = _code(self._table, self._size, texts, done, keys, codes)
            if done == len(codes):
                return codes
            self._grow(int(texts.stops[done]) - int(texts.starts[done]))

    def labels(self, start: int = 0) -> pa.Array:
        """View the labels from code `start` on as bytes, until the table next grows."""
        offsets = self._table.offsets[: self._size + 1]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._table.arena[: offsets[-1]])]
        return pa.Array.from_buffers(pa.large_binary(), self._size, buffers)[start:]

    def _grow(self, next_length: int) -> None:
        slots, offsets, arena = self._table
        if offsets[self._size] + next_length > len(arena):
            arena = _enlarged(arena, 4 * (len(arena) + next_length), offsets[self._size])
        if self._size + 1 == len(offsets):
            # A sparse table is faster, as a collision is a mispredicted branch.
            slot_count = max(len(offsets) * 4, min(len(offsets) * 16, _SPARSE_SLOTS))
            offsets = _enlarged(offsets, 2 * len(offsets), len(offsets))
            if 2 * slot_count > len(slots):
                old, slots = slots, np.zeros(2 * slot_count, np.uint64)
                _rehash(old, slots)
        self._table = _Table(slots, offsets, arena)


def _enlarged(array: np.ndarray, size: int, used: int) -> np.ndarray:
    """A longer copy. Its unused end takes no memory until it is written."""
    longer = np.empty(size, array.dtype)
    longer[:used] = array[:used]
    return longer


@helper
def _home(slots: np.ndarray, key: int) -> int:
    mixed = (key ^ key >> unsigned(29)) * _SPREAD
    return mixed >> unsigned(32) & unsigned(len(slots) - 2)


@helper
def _key(data: np.ndarray, start: int, stop: int) -> int:
    length = stop - start
    if length >= 8:
        key = unsigned(length)
        for position in range(start, stop - 8, 8):
            key = (key ^ load_word(data, position)) * _SPREAD
            key ^= key >> unsigned(32)
        return (key ^ load_word(data, stop - 8)) * _SPREAD >> unsigned(8) | _LONG
    if start + 8 <= len(data):
        word = load_word(data, start) & (unsigned(1) << unsigned(8 * length)) - unsigned(1)
    else:
        word = unsigned(0)
        for position in range(length):
            word |= unsigned(data[start + position]) << unsigned(8 * position)
    return word | unsigned(length + 1) << unsigned(56)


@helper
def _is_label(table: _Table, code: int, data: np.ndarray, start: int, stop: int) -> bool:
    """Is this text, of eight bytes or more, the label with that code?"""
    first = table.offsets[code]
    if table.offsets[code + unsigned(1)] - first != stop - start:
        return False
    differences = load_word(data, stop - 8) ^ load_word(table.arena, first + stop - start - 8)
    for position in range(0, stop - start - 8, 8):
        differences |= load_word(data, start + position) ^ load_word(table.arena, first + position)
    return differences == 0


@kernel
def _code(
    table: _Table, size: int, texts: Texts, done: int, keys: np.ndarray, codes: np.ndarray
) -> tuple[int, int]:
    """Code texts from `done` on, until the table is full. Return the texts done and its size."""
    slots, mask = table.slots, unsigned(len(table.slots) - 2)
    for first in range(done, len(codes), len(keys)):
        starts, stops = texts.starts[first : first + len(keys)], texts.stops[first:]
        batch_codes = codes[first:]
        for text in range(len(starts)):
            keys[text] = _key(texts.data, signed(starts[text]), signed(stops[text]))
            prefetch(slots, _home(slots, keys[text]))
        for text in range(len(starts)):
            key, start, stop = keys[text], signed(starts[text]), signed(stops[text])
            slot = _home(slots, key)
            while slots[slot] != key or (
                key >= _LONG
                and not _is_label(table, slots[slot + unsigned(1)], texts.data, start, stop)
            ):
                if slots[slot]:
                    slot = (slot + unsigned(2)) & mask
                    continue
                end = table.offsets[size]
                if size + 1 == len(table.offsets) or end + stop - start > len(table.arena):
                    return first + text, size
                for position in range(stop - start):
                    table.arena[end + position] = texts.data[start + position]
                slots[slot], slots[slot + unsigned(1)] = key, size
                size += 1
                table.offsets[size] = end + stop - start
            batch_codes[text] = slots[slot + unsigned(1)]
    return len(codes), size


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    for position in range(0, len(old), 2):
        if old[position]:
            slot = _home(slots, old[position])
            while slots[slot]:
                slot = (slot + unsigned(2)) & unsigned(len(slots) - 2)
            slots[slot], slots[slot + unsigned(1)] = old[position], old[position + 1]
