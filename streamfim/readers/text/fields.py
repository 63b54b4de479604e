"""Splitting lines of text into fields, 64 bytes at a time."""

from typing import NamedTuple

import numpy as np

from streamfim.runtime.bits import match_bytes, trailing_zeros
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.labels import Texts

_QUOTE, _FEED, _RETURN, _SPACE, _TAB = b'"\n\r \t'


class Fields(NamedTuple):
    """The non-empty fields, with any quotes. Line `n` has those from `offsets[n]` on."""

    texts: Texts
    offsets: np.ndarray


class UnclosedQuoteError(Exception):
    """A quoted field runs to the end of its line. Its argument is where the field starts."""


def split_fields(data: np.ndarray, size: int, separator: str) -> Fields:
    """Split the text of a block. Lines with no field are left out.

    A space as the separator also stands for a tab.
    """
    most = size // 2 + 2
    starts, stops, offsets = (np.empty(most, np.uint32) for _ in range(3))
    separators = (ord(separator), _TAB if separator == " " else ord(separator))
    lines, unclosed = _split(Texts(data, starts, stops), size, separators, offsets)
    if unclosed >= 0:
        raise UnclosedQuoteError(unclosed)
    fields = offsets[lines]
    return Fields(Texts(data, starts[:fields], stops[:fields]), offsets[: lines + 1])


@helper
def _opens_field(data: np.ndarray, start: int, quote: int) -> bool:
    """Do only spaces come before this quote in its field? Otherwise it is an inch mark."""
    for position in range(start, quote):
        if data[position] != _SPACE:
            return False
    return True


@kernel
def _split(
    out: Texts, size: int, separators: tuple[int, int], offsets: np.ndarray
) -> tuple[int, int]:
    """Return the number of lines, and the start of a field with an unclosed quote or -1."""
    data = out.data
    fields, lines, line_start = unsigned(0), unsigned(0), unsigned(0)
    start, quoted, closed_at = 0, False, -2
    offsets[0] = 0
    for block in range(0, size, 64):
        breaks = match_bytes(data, block, _FEED) | match_bytes(data, block, _RETURN)
        quotes = match_bytes(data, block, _QUOTE)
        marks = match_bytes(data, block, separators[0]) | match_bytes(data, block, separators[1])
        marks |= breaks | quotes
        if size - block < 64:
            marks &= (unsigned(1) << unsigned(size - block)) - unsigned(1)
        while marks:
            bit = unsigned(trailing_zeros(marks))
            marks &= marks - unsigned(1)
            position, ends_line = block + signed(bit), breaks >> bit & unsigned(1)
            if quotes or quoted:
                if quotes >> bit & unsigned(1):
                    if quoted:
                        quoted, closed_at = False, position
                    else:
                        quoted = closed_at == position - 1 or _opens_field(data, start, position)
                    continue
                if quoted:
                    if ends_line:
                        return 0, start
                    continue
            # No branch here: where a line ends cannot be predicted.
            out.starts[fields], out.stops[fields] = start, position
            fields += unsigned(position > start)
            start = position + 1
            offsets[lines + unsigned(1)] = fields
            lines += ends_line & unsigned(fields > line_start)
            line_start = fields if ends_line else line_start
    return signed(lines), -1
