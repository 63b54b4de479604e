"""The cells of a result file: sets as lists or JSON arrays, and numbers typed or spelt."""

import contextlib
import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.readers.cells.cleaning import Cleaner, as_bytes, is_number, strings, truths
from streamfim.readers.cells.numerals import read_numbers
from streamfim.readers.tables.table import is_list
from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.sets.labels import LabelTable, Texts, texts_of

_OPEN, _CLOSE, _COMMA, _QUOTE, _BACKSLASH, _SPACE = b'[],"\\ '


class BadRowError(Exception):
    """Its arguments are a row's number in its block, and what that row lacks."""


class Lists(NamedTuple):
    """Row `r` has `lengths[r]` of the `codes`, which are places among the `values`."""

    lengths: np.ndarray
    codes: np.ndarray
    values: pa.Array


def read_lists(cells: pa.Array, name: str) -> Lists:
    """A column of sets, none of them empty. Its values are integers or text."""
    table, wanted = LabelTable(), f'{name} such as ["milk","bread"]'
    if is_list(cells.type):
        lengths, values = to_numpy(cells.value_lengths()), cells.flatten()
        require_all(lengths > 0, wanted)
        values.validate(full=True)  # The offsets of a damaged Arrow file could point anywhere.
        if pa.types.is_integer(values.type):
            coded = pc.dictionary_encode(values, null_encoding="encode")
            return Lists(lengths, to_numpy(coded.indices), coded.dictionary)
        return Lists(lengths, table.code(texts_of(as_bytes(values))), table.labels())
    arrays = texts_of(as_bytes(cells))
    room = int(arrays.stops[-1] - arrays.starts[0]) + 1
    starts, stops, lengths = (np.empty(size, np.uint32) for size in (room, room, len(cells)))
    if (found := _split_arrays(arrays, starts, stops, lengths)) < 0:
        raise BadRowError(~found, wanted)
    codes = table.code(Texts(arrays.data, starts[:found], stops[:found]))
    return Lists(lengths, codes, _json_values(table.labels()))


def read_floats(cells: pa.Array, decimal: str) -> np.ndarray:
    """A column of numbers or percentages, with NaN for anything else."""
    if is_number(cells.type) and not cells.null_count:
        return to_numpy(cells.cast(pa.float64(), safe=False))
    texts = Cleaner()(as_bytes(cells))
    hundredths = truths(pc.ends_with(texts, "%"))
    return read_numbers(pc.ascii_rtrim(texts, "% "), decimal) / (1 + 99 * hundredths)


def read_counts(cells: pa.Array, decimal: str, name: str) -> np.ndarray:
    """A column of whole numbers, none below zero."""
    with contextlib.suppress(pa.ArrowException):  # Most are plain digits, or typed.
        cells = cells.cast(pa.uint64())
    counts = read_floats(cells, decimal)
    require_all((counts >= 0) & (counts < 2**53) & (counts == np.floor(counts)), f"whole {name}")
    return counts.astype(np.int64)


def require_all(valid: np.ndarray, wanted: str) -> None:
    """Refuse the first row that is not valid."""
    if not valid.all():
        raise BadRowError(int(np.argmin(valid)), wanted)


def _json_values(spelt: pa.Array) -> pa.Array:
    # Arrow's parser refuses a document over 1 MB, and one itemset can be longer.
    with contextlib.suppress(json.JSONDecodeError, OverflowError, RecursionError):
        values = json.loads(f"[{','.join(Cleaner()(spelt).to_pylist())}]")
        kinds = set(map(type, values)) if len(values) == len(spelt) else set()
        if kinds == {str}:
            return strings(values)
        if kinds == {int}:
            return to_arrow(np.array(values, np.int64))
    raise ValueError("its sets must be JSON arrays, all of text or all of integers")


@kernel
def _split_arrays(cells: Texts, starts: np.ndarray, stops: np.ndarray, lengths: np.ndarray) -> int:
    """Find the values of JSON arrays, unparsed. Return their number, or `~row` for no array."""
    data, found = cells.data, unsigned(0)
    for row in range(len(lengths)):
        start, stop = signed(cells.starts[row]), signed(cells.stops[row]) - 1
        while start < stop and data[start] == _SPACE:
            start += 1
        while start < stop and data[stop] == _SPACE:
            stop -= 1
        if stop - start < 2 or data[start] != _OPEN or data[stop] != _CLOSE:
            return ~row
        first, quoted, escaped, starts[found] = found, False, False, start + 1
        for position in range(unsigned(start + 1), unsigned(stop)):
            byte = data[position]
            if byte == _COMMA and not quoted:
                stops[found] = position
                found += unsigned(1)
                starts[found] = position + unsigned(1)
            quoted ^= (byte == _QUOTE) & (not escaped)
            escaped = (byte == _BACKSLASH) & (not escaped)
        stops[found] = stop
        found += unsigned(1)
        lengths[row] = found - first
    return signed(found)
