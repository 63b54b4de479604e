"""Lines of text from columns of codes. Each distinct label or number is spelt only once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.runtime.arrays import as_texts, starts_of, to_arrow, to_numpy
from streamfim.runtime.bits import load_word
from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.sets.labels import texts_of
from streamfim.sets.rows import Sets, lengths_of
from streamfim.store.vocabulary import as_text

# Texts are copied in steps of this many bytes, and what follows overwrites the excess.
_STEP = 16
_NEXT_CODE, _FIRST_TEXT = range(2)


class Field(NamedTuple):
    """For each row, the `texts` of so many `codes`, at least one, with `joint` between them."""

    texts: pa.Array
    codes: np.ndarray
    lengths: np.ndarray | int = 1
    joint: str = ""


# A line is its pieces end to end.
Pieces = list[str | Field]


class _Spelling(NamedTuple):
    """Text `t` is `data[offsets[t]:offsets[t + 1]]`. Field `f` follows `2f`, joined by `2f + 1`."""

    data: np.ndarray
    offsets: np.ndarray


def sets_field(sets: Sets, labels: pa.Array, joint: str) -> Field:
    """The labels of each set."""
    codes = sets.items
    if len(labels) > len(codes):
        labels, codes = labels.take(to_arrow(codes)), np.arange(len(codes), dtype=np.uint32)
    return Field(as_text(labels), codes, lengths_of(sets), joint)


def values_field(column: pa.Array, spell: Callable[[pa.Array], pa.Array]) -> Field:
    """One value for each row. Counts repeat, and so do the measures that come of them."""
    coded = pc.dictionary_encode(column, null_encoding="encode")
    return Field(spell(coded.dictionary), to_numpy(coded.indices).view(np.uint32))


def assemble(pieces: Pieces, rows: int) -> pa.Array:
    """One string for each row."""
    fields, fixed = [], [b""]
    for piece in pieces:
        if isinstance(piece, str):
            fixed[-1] += piece.encode()
        else:
            fields.append(piece)
            fixed += [piece.joint.encode(), b""]
    spelling, firsts = _spelling_of(fixed, [field.texts for field in fields])
    lengths, sizes = np.empty((len(fields), rows), np.uint32), np.diff(spelling.offsets)
    room = rows * sum(map(len, fixed[::2])) + _STEP
    for own, field, first in zip(lengths, fields, firsts, strict=True):
        own[:] = field.lengths
        room += int(sizes[first:].take(field.codes).sum()) + len(field.joint) * len(field.codes)
    starts = starts_of(np.array([len(field.codes) for field in fields]))[:-1]
    codes = np.concatenate([field.codes for field in fields])
    ends, text = np.zeros(rows + 1, np.int64), np.empty(room, np.uint8)
    _copy_lines(spelling, codes, lengths, np.column_stack([starts, firsts]), ends, text)
    return as_texts(ends, text)


def _spelling_of(fixed: Sequence[bytes], arrays: list[pa.Array]) -> tuple[_Spelling, np.ndarray]:
    """All the texts end to end, and the number of each array's first."""
    data, sizes = [np.frombuffer(b"".join(fixed), np.uint8)], [np.array([*map(len, fixed)])]
    for texts in map(texts_of, arrays):
        data.append(texts.data[texts.starts[0] : texts.stops[-1]])
        sizes.append(texts.stops - texts.starts)
    padded = np.concatenate([*data, np.zeros(_STEP, np.uint8)])
    return _Spelling(padded, starts_of(np.concatenate(sizes))), np.cumsum([*map(len, sizes)])[:-1]


@kernel
def _copy_lines(
    spelling: _Spelling,
    codes: np.ndarray,
    lengths: np.ndarray,
    places: np.ndarray,
    ends: np.ndarray,
    text: np.ndarray,
) -> None:
    end = 0
    for row in range(len(ends) - 1):
        for field in range(len(lengths)):
            start, length = places[field, _NEXT_CODE], signed(lengths[field, row])
            places[field, _NEXT_CODE] = start + length
            for position in range(length):
                end = _copy(spelling, 2 * field + (position > 0), text, end)
                code = places[field, _FIRST_TEXT] + codes[unsigned(start + position)]
                end = _copy(spelling, code, text, end)
        end = ends[row + 1] = _copy(spelling, 2 * len(lengths), text, end)


@helper
def _copy(spelling: _Spelling, code: int, text: np.ndarray, end: int) -> int:
    start, stop = spelling.offsets[unsigned(code)], spelling.offsets[unsigned(code + 1)]
    shift = end - start
    while True:
        for half in (start, start + 8):
            word = load_word(spelling.data, half)
            for byte in range(8):  # LLVM makes one store of these.
                text[unsigned(half + shift + byte)] = word >> unsigned(8 * byte)
        start += _STEP
        if start >= stop:
            return stop + shift
