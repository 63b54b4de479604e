"""From cells of any type to text, and from text as it was saved to labels."""

import binascii
import dataclasses
import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.query.reading import Reading
from streamfim.runtime.arrays import as_texts, starts_of, to_numpy, view_buffer
from streamfim.sets.labels import LabelTable, texts_of

# No UTF-8 text holds this byte, so texts joined by it can be told apart again.
JOINT = b"\xff"
NOT_UTF8 = "the text is not UTF-8. Name its encoding, as in --encoding cp1252."

# Besides white space: the NUL of fixed-width exports, and the mark of a file appended to another.
_OUTER = "\0\ufeff\u200b" + "".join(filter(str.isspace, map(chr, range(0x3001))))
_NEEDLESS_ZEROS = {"point": r"^(-?\d+)\.0+$", "comma": r"^(-?\d+),0+$"}
_EXACT_FLOATS = 2.0**63


class BadCellError(Exception):
    """Its arguments are a cell's bytes and what is wrong with them. The caller knows the place."""


@dataclasses.dataclass(frozen=True)
class Cleaner:
    """Maps text or bytes to trimmed, composed text. One of `missing` becomes null.

    With a `decimal` mark, a whole number loses the zeros after it.
    """

    missing: tuple[str, ...] = ()
    ignore_case: bool = False
    decimal: str | None = None

    @classmethod
    def of(cls, reading: Reading) -> "Cleaner":
        """The cleaner of labels."""
        return cls(reading.missing, reading.ignore_case, reading.decimal)

    def keeping_case(self) -> "Cleaner":
        """The cleaner of ids and names."""
        return dataclasses.replace(self, ignore_case=False)

    def __call__(self, cells: pa.Array) -> pa.Array:
        cells = cells.cast(pa.large_binary())
        data, starts, stops = texts_of(cells)
        data = data[starts[0] : stops[-1]] if len(cells) else data[:0]
        texts = cells.view(pa.large_string())
        # Most ids and codes are plain ASCII, which these two passes show in next to no time.
        if data.max(initial=0) > 127:
            texts = pc.utf8_normalize(
                pc.replace_substring(_decoded(cells), "\xa0", " "), form="NFC"
            )
            texts = pc.utf8_trim(texts, _OUTER)
        elif data.min(initial=127) <= ord(" "):
            texts = pc.utf8_trim(texts, _OUTER)
        if self.decimal:
            texts = pc.replace_substring_regex(texts, _NEEDLESS_ZEROS[self.decimal], r"\1")
        if self.ignore_case:
            texts = pc.utf8_lower(texts)
        if self.missing:
            texts = pc.if_else(pc.is_in(texts, self._missing), pa.nulls(1, texts.type)[0], texts)
        return texts

    @functools.cached_property
    def _missing(self) -> pa.Array:
        return dataclasses.replace(self, missing=())(strings(self.missing))


def strings(texts: Any) -> pa.Array:
    """An array of some Python strings. `pyarrow.array` would import pandas."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    offsets = starts_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    return as_texts(offsets, b"".join(encoded))


def end_to_end(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of an array of texts that is no slice."""
    data, _, stops = texts_of(texts)
    offsets = np.append(np.uint32(0), stops)
    return offsets, data[: offsets[-1]]


def is_number(kind: pa.DataType) -> bool:
    """Is this a type of numbers?"""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def as_bytes(cells: pa.Array) -> pa.Array:
    """Cells of any flat type as the bytes of their text. A null or NaN is empty, and 7.0 is 7."""
    if pa.types.is_floating(cells.type):
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), _EXACT_FLOATS))
        digits = cells.cast(pa.int64(), safe=False).cast(pa.string())
        cells = pc.if_else(pc.is_nan(cells), "", pc.if_else(whole, digits, cells.cast(pa.string())))
    elif pa.types.is_decimal(cells.type):
        cells = pc.replace_substring_regex(cells.cast(pa.string()), _NEEDLESS_ZEROS["point"], r"\1")
    elif pa.types.is_timestamp(cells.type):
        # The unit that a library chose is no part of the value.
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+(Z|[+-]\d+)?$", r"\1")
    elif cells.type == pa.binary(16):
        cells = _spelled_uuids(cells)
    elif "binary" not in str(cells.type):
        cells = cells.cast(pa.large_string())
    cells = cells.cast(pa.large_binary())
    return cells.fill_null(b"") if cells.null_count else cells


def distinct_texts(cells: pa.Array, clean: Cleaner) -> tuple[pa.Array, np.ndarray]:
    """The clean text of each distinct cell, and by cell, which of them it is."""
    table = LabelTable()
    codes = table.code(texts_of(as_bytes(cells)))
    return clean(table.labels()), codes


def is_filled(texts: pa.Array) -> np.ndarray:
    """By text, whether it is neither null nor empty."""
    lengths = pc.binary_length(texts)
    return to_numpy(lengths.fill_null(0) if lengths.null_count else lengths) > 0


def truths(flags: pa.Array) -> np.ndarray:
    """Arrow's booleans as numpy's. A null is false."""
    flags = flags.fill_null(False) if flags.null_count else flags
    first, skipped = divmod(flags.offset, 8)
    bits = view_buffer(flags.buffers()[1])[first:]
    return np.unpackbits(bits, count=skipped + len(flags), bitorder="little")[skipped:].view(bool)


def joined(*columns: pa.Array) -> pa.Array:
    """Row by row, the texts with `JOINT` between them."""
    joint = pa.scalar(JOINT, pa.large_binary())
    return pc.binary_join_element_wise(*(each.cast(joint.type) for each in columns), joint)


def _spelled_uuids(cells: pa.Array) -> pa.Array:
    octets = view_buffer(cells.buffers()[1])[16 * cells.offset :][: 16 * len(cells)]
    digits = np.frombuffer(binascii.hexlify(octets.data), np.uint8).reshape(-1, 32)
    text = pa.py_buffer(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1).ravel())
    spelled = pa.Array.from_buffers(pa.binary(36), len(cells), [None, text])
    return pc.if_else(cells.is_valid(), spelled.cast(pa.binary()), b"")


def _decoded(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowInvalid:
        bad = next(c for c in cells.to_pylist() if c.decode(errors="ignore").encode() != c)
        raise BadCellError(bad, NOT_UTF8) from None
