"""`--sort` and `--limit`, for a result of any size."""

import dataclasses
from typing import TypeVar

import numpy as np
import pyarrow as pa

from streamfim.errors import UsageError
from streamfim.results.measures import MEASURES
from streamfim.results.rule_table import RuleTable, counts_of
from streamfim.results.table import Table
from streamfim.runtime.arrays import starts_of, to_numpy
from streamfim.runtime.jit import kernel, signed
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import Order
from streamfim.sets.rows import Parts, Sets, allocate, between, row_of
from streamfim.sets.sort import sort_parts

SomeTable = TypeVar("SomeTable", bound=Table)

# A packed row starts with its old number, which breaks ties. Then come its stored rows, each as a
# count, a length and the items. Numbers and counts take two words.
_NUMBER_WORDS, _HEADER_WORDS = 2, 3
_BY_KEY_AND_NUMBER = Order(by_count=True, by_length=False)


def ordered(work: Workspace, table: SomeTable, sort: str | None, limit: int | None) -> SomeTable:
    """The rows by a column, highest first and undefined last, and only the first `limit`."""
    parts, about = table.parts, dict(table.about)
    if sort:
        check_sortable(sort, table.schema)
        firsts = starts_of(np.array([part.size("counts") for part in parts])).tolist()
        packed = list(
            work.stream_here(_pack, list(zip(parts, firsts, strict=False)), table, sort, limit)
        )
        packed = _first_rows(work, sort_parts(work, packed, _BY_KEY_AND_NUMBER), limit)
        parts, about["sort"] = work.map(_unpack, packed, table.stride), sort
    if limit and limit < len(table):
        parts, about["limit"] = _first_rows(work, parts, limit * table.stride), limit
    return dataclasses.replace(table, parts=parts, about=about)


def check_sortable(sort: str, schema: pa.Schema) -> None:
    """Refuse a name that is no column of numbers."""
    numbers = [field.name for field in schema if pa.types.is_primitive(field.type)]
    if sort not in numbers:
        raise UsageError(f"Cannot sort by {sort}. This result has {', '.join(numbers)}.")


def _first_rows(work: Workspace, parts: Parts, rows: int | None) -> Parts:
    if rows is None:
        return parts
    kept: Parts = []
    for part in parts:
        if rows > 0:
            kept.append(
                part if part.size("counts") <= rows else work.put(between(part.load(), 0, rows))
            )
            rows -= part.size("counts")
    return kept


def _pack(
    work: Workspace, job: tuple[Stored[Sets], int], table: Table, sort: str, limit: int | None
) -> Stored[Sets]:
    """One row for each row of the result that can be among the first, counted by its key."""
    stored = job[0].load()
    if isinstance(table, RuleTable) and sort in MEASURES:  # The other columns would take longer.
        keys = _keys(counts_of(stored, table.baskets, table.stride).measure(sort))
    else:
        keys = _keys(table.columns(stored)[sort])
    rows = np.arange(len(keys))
    if limit and limit < len(keys):
        least = np.partition(keys, -limit)[-limit]
        above, ties = np.flatnonzero(keys > least), np.flatnonzero(keys == least)
        rows = np.sort(np.append(above, ties[: limit - len(above)]))
    words = len(stored.items) + len(rows) * (_NUMBER_WORDS + _HEADER_WORDS * table.stride)
    packed = allocate(len(rows), words)._replace(counts=keys[rows])
    _pack_rows(stored, rows, table.stride, job[1], packed)
    return work.put(between(packed, 0, len(rows)))


def _keys(column: np.ndarray | pa.Array) -> np.ndarray:
    """Integers in the order of the column's values."""
    if not isinstance(column, np.ndarray):
        column = to_numpy(column.cast(pa.float64(), safe=False).fill_null(np.nan))
    values = column + 0.0  # Which also makes 0 of -0.
    bits = values.view(np.int64)
    keys = np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
    return np.where(np.isnan(values), -np.iinfo(np.int64).max, keys)


def _unpack(work: Workspace, part: Stored[Sets], stride: int) -> Stored[Sets]:
    packed = part.load()
    stored = allocate(len(packed.counts) * stride, len(packed.items))
    _unpack_rows(packed, stride, stored)
    return work.put(between(stored, 0, len(stored.counts)))


@kernel
def _pack_rows(stored: Sets, rows: np.ndarray, stride: int, first: int, packed: Sets) -> None:
    words, end = packed.items, 0
    for place in range(len(rows)):
        words[end], words[end + 1] = (first + rows[place]) >> 32, first + rows[place]
        end += _NUMBER_WORDS
        for row in range(rows[place] * stride, (rows[place] + 1) * stride):
            items, count = row_of(stored, row), stored.counts[row]
            words[end], words[end + 1], words[end + 2] = count >> 32, count, len(items)
            for position in range(len(items)):
                words[end + _HEADER_WORDS + position] = items[position]
            end += _HEADER_WORDS + len(items)
        packed.offsets[place + 1] = end


@kernel
def _unpack_rows(packed: Sets, stride: int, stored: Sets) -> None:
    words, start, end = packed.items, 0, 0
    for row in range(len(stored.counts)):
        start += _NUMBER_WORDS * (row % stride == 0)
        stored.counts[row] = signed(words[start]) << 32 | words[start + 1]
        length = signed(words[start + 2])
        for position in range(length):
            stored.items[end + position] = words[start + _HEADER_WORDS + position]
        start, end = start + _HEADER_WORDS + length, end + length
        stored.offsets[row + 1] = end
