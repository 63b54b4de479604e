"""Splitting rows of CSV into cells, 64 bytes at a time. Cells in quotes may hold line breaks."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.text.blocks import after_last_line
from streamfim.readers.text.fields import UnclosedQuoteError
from streamfim.runtime.arrays import as_texts
from streamfim.runtime.bits import load_word, match_bytes, trailing_zeros
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned

_QUOTE, _FEED, _RETURN, _SPACE, _TAB = b'"\n\r \t'
# Quotes that hold more than this, and a line break, are taken for one that was never closed.
_LONGEST_QUOTED_BYTES = 1 << 20


class Grid(NamedTuple):
    """Cell `c` is `data[bounds[c]:bounds[c + 1] - 1]`. Row `r` has `widths[r]` from `firsts[r]`."""

    data: np.ndarray
    bounds: np.ndarray
    firsts: np.ndarray
    widths: np.ndarray


def split_cells(data: np.ndarray, size: int, separator: str, header: bytes) -> Grid:
    """Split the text of a block.

    Rows of nothing but separators, spaces and quotes are left out. So are those that repeat the
    header, as in files that were joined end to end.
    """
    rows = size // 2 + 1
    grid = Grid(data, *(np.empty(most, np.uint32) for most in (size + 1, rows, rows)))
    rows, cells, unclosed = _split(
        grid, size, ord(separator), np.frombuffer(bytearray(header), np.uint8)
    )
    if unclosed >= 0:
        raise UnclosedQuoteError(unclosed)
    return Grid(data, grid.bounds[: cells + 1], grid.firsts[:rows], grid.widths[:rows])


def cell_texts(grid: Grid, cells: np.ndarray) -> pa.Array:
    """The bytes of these cells, without their quotes and the spaces around those."""
    offsets, text = np.empty(len(cells) + 1, np.int64), np.empty(len(grid.data), np.uint8)
    _copy(grid, cells.astype(np.uint32, copy=False), offsets, text)
    return as_texts(offsets, text[: offsets[-1]], pa.large_binary())


def filled_cells(grid: Grid, skipped: Collection[int], blanks: Collection[bytes]) -> np.ndarray:
    """The rows, columns and numbers of the cells that are not empty, nor one of the `blanks`.

    Those are under eight bytes long. Columns that are `skipped` are left out.
    """
    wanted = np.ones(grid.widths.max(initial=0), bool)
    wanted[[column for column in skipped if column < len(wanted)]] = False
    words = np.array([int.from_bytes(blank, "little") for blank in (b"", *blanks)], np.uint64)
    found = np.empty((3, len(grid.bounds)), np.uint32)
    return found[:, : _find_filled(grid, wanted, words, found)]


def after_last_row(separator: str, buffer: bytearray, size: int) -> int:
    """Where the last whole row ends in so many bytes of a padded buffer, or 0."""
    end = last_line = after_last_line(buffer, size)
    if buffer.find(_QUOTE, 0, end) >= 0:
        data = np.frombuffer(buffer, np.uint8)
        while (opened := _open_quote(data, end, ord(separator))) >= 0:
            if last_line - opened > _LONGEST_QUOTED_BYTES:
                return last_line
            end = after_last_line(buffer, opened)
    return end


@helper
def _opens_cell(data: np.ndarray, quote: int, separator: int) -> bool:
    """Do only spaces come before this quote in its cell? Otherwise it is an inch mark."""
    for position in range(quote - 1, -1, -1):
        byte = data[position]
        if byte != _SPACE or separator == _SPACE:
            return (byte == separator) | (byte == _FEED) | (byte == _RETURN)
    return True


@helper
def _quoted_bytes(
    data: np.ndarray, block: int, size: int, separator: int, state: tuple[int, int]
) -> tuple[int, tuple[int, int]]:
    """A bit for each of 64 bytes that is inside quotes, and the state after them.

    The state is where the open quote is, or -1, and where the last one closed.
    """
    opened, closed = state
    inside = ~unsigned(0) if opened >= 0 else unsigned(0)
    quotes = match_bytes(data, block, _QUOTE)
    while quotes:
        bit = trailing_zeros(quotes)
        quotes &= quotes - unsigned(1)
        position = block + bit
        if position >= size:
            break
        if opened >= 0:
            opened, closed = -1, position
        elif closed == position - 1 or _opens_cell(data, position, separator):
            opened = position
        else:
            continue
        inside ^= ~unsigned(0) << unsigned(bit)
    return inside, (opened, closed)


@kernel
def _open_quote(data: np.ndarray, size: int, separator: int) -> int:
    """Where the quote is that is still open after so many bytes, or -1."""
    state = (-1, -2)
    for block in range(0, size, 64):
        _, state = _quoted_bytes(data, block, size, separator, state)
    return state[0]


@routine
def _ends_at_its_quote(data: np.ndarray, start: int, stop: int) -> bool:
    """Do only spaces lie outside the quotes? If not, a stray quote met another cell's."""
    inside = False
    for position in range(start, stop):
        if data[position] == _QUOTE:
            inside = not inside
        elif not inside and data[position] != _SPACE:
            return False
    return True


@helper
def _is_blank(data: np.ndarray, start: int, stop: int, separator: int) -> bool:
    for position in range(start, stop):
        byte = data[position]
        if byte != separator and byte != _SPACE and byte != _QUOTE and byte != _TAB:
            return False
    return True


@helper
def _repeats(header: np.ndarray, data: np.ndarray, start: int, stop: int) -> bool:
    if data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
        start += 3  # A byte order mark.
    if stop - start != len(header):
        return False
    for position in range(len(header)):
        if data[start + position] != header[position]:
            return False
    return True


@kernel
def _split(grid: Grid, size: int, separator: int, header: np.ndarray) -> tuple[int, int, int]:
    """Return the numbers of rows and cells, and the start of a cell with a stray quote or -1."""
    data, bounds = grid.data, grid.bounds
    cells, rows, first = unsigned(0), unsigned(0), unsigned(0)
    state, has_break = (-1, -2), False
    bounds[0] = 0
    for block in range(0, size, 64):
        inside, state = _quoted_bytes(data, block, size, separator, state)
        breaks = match_bytes(data, block, _FEED) | match_bytes(data, block, _RETURN)
        marks = breaks | match_bytes(data, block, separator) & ~inside
        if size - block < 64:
            marks &= (unsigned(1) << unsigned(size - block)) - unsigned(1)
        while marks:
            bit = unsigned(trailing_zeros(marks))
            marks &= marks - unsigned(1)
            position = block + signed(bit)
            if inside >> bit & unsigned(1):
                has_break = True
                continue
            if has_break and not _ends_at_its_quote(data, signed(bounds[cells]), position):
                return 0, 0, signed(bounds[cells])
            has_break = False
            cells += unsigned(1)
            bounds[cells] = position + 1
            if breaks >> bit & unsigned(1):
                start = signed(bounds[first])
                if not (
                    _is_blank(data, start, position, separator)
                    or _repeats(header, data, start, position)
                ):
                    grid.firsts[rows], grid.widths[rows] = first, cells - first
                    rows += unsigned(1)
                first = cells
    return signed(rows), signed(cells), signed(bounds[cells]) if has_break else -1


@helper
def _is_among(word: int, words: np.ndarray) -> bool:
    for other in words:
        if word == other:
            return True
    return False


@kernel
def _find_filled(grid: Grid, wanted: np.ndarray, blanks: np.ndarray, found: np.ndarray) -> int:
    """Return how many were found. Unchecked: the data is padded."""
    count, last_blank, one = unsigned(0), unsigned(0), unsigned(1)
    for row in range(len(grid.firsts)):
        for column in range(unsigned(grid.widths[row])):
            cell = unsigned(grid.firsts[row]) + column
            start = unsigned(grid.bounds[cell])
            length = unsigned(grid.bounds[cell + one]) - start - one
            if length < 8:
                word = load_word(grid.data, start) & (one << unsigned(8) * length) - one
                if word == last_blank:  # A file keeps to one word for no.
                    continue
                if _is_among(word, blanks):
                    last_blank = word
                    continue
            found[0, count], found[1, count], found[2, count] = row, column, cell
            count += unsigned(wanted[column])
    return signed(count)


@kernel
def _copy(grid: Grid, cells: np.ndarray, offsets: np.ndarray, text: np.ndarray) -> None:
    """Unchecked: no cell is named twice, and the data is padded."""
    data, end, one = grid.data, unsigned(0), unsigned(1)
    offsets[0] = 0
    for number in range(len(cells)):
        cell = unsigned(cells[number])
        start, stop = unsigned(grid.bounds[cell]), unsigned(grid.bounds[cell + one]) - one
        while start < stop and data[start] == _SPACE:
            start += one
        while start < stop and data[stop - one] == _SPACE:
            stop -= one
        if data[start] == _QUOTE and start + one < stop and data[stop - one] == _QUOTE:
            start += one
            while start + one < stop:
                text[end] = data[start]
                end += one
                start += one + unsigned(data[start] == _QUOTE and data[start + one] == _QUOTE)
        else:
            for step in range(stop - start):
                text[end + step] = data[start + step]
            end += stop - start
        offsets[number + 1] = end
