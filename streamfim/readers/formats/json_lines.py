"""JSON Lines: an object on each line, whose keys are the columns, or an array of items."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import NOT_UTF8
from streamfim.readers.tables.batches import BatchRows, arrow_table
from streamfim.readers.tables.streams import batch_of
from streamfim.readers.tables.table import Rows, Table
from streamfim.readers.text.blocks import PADDING, Block, Span, block_of
from streamfim.readers.text.texts import Text
from streamfim.runtime.workspace import Workspace

_ITEMS = "items"
_LINE = re.compile(rb"\S[^\r\n]*")


@dataclass(frozen=True)
class _JsonPart:
    """`fields` are the columns to read. If they are all, another key is an error."""

    span: Span
    fields: pa.Schema
    numbers: Sequence[int]
    are_all: bool
    arrays: bool

    @property
    def size(self) -> int:
        return self.span.size

    def rows(self, work: Workspace) -> Iterator[Rows]:
        for block in self.span.blocks(work):

            def place(row: int, block: Block = block) -> str:
                return block.place([line.start() for line in _lines(block)][row])

            yield from BatchRows(self._parse(block), self.numbers, block.name, place).in_blocks(
                work
            )

    def _parse(self, block: Block) -> pa.RecordBatch:
        import pyarrow.json as pj

        text = block.data[:-PADDING].tobytes().strip()
        if self.arrays:
            text = b'{"items":%b}' % text.replace(b"\n", b'}\n{"items":')
        # Types are declared, or text that looks like a date would become one.
        form = pj.ParseOptions(
            self.fields, unexpected_field_behavior="error" if self.are_all else "ignore"
        )
        whole = pj.ReadOptions(use_threads=False, block_size=len(text) + 1)
        with contextlib.suppress(pa.ArrowException):
            if text.startswith(b"{"):
                (batch,) = pj.read_json(pa.BufferReader(text), whole, form).to_batches()
                return batch
        # Arrow takes no column of mixed types, and names no line.
        records = list(
            _records(block, self.arrays, set(self.fields.names) if self.are_all else None)
        )
        return _batch(block.name, self.fields.names, records)


def is_json_lines(text: Text) -> bool:
    """Is it named so, or is its first line an object or an array of JSON?"""
    if text.suffix in (".jsonl", ".ndjson", ".json"):
        return True
    with contextlib.suppress(ValueError, RecursionError):
        if first := re.match(rb"\s*[{\[][^\r\n]*", text.head):
            return bool(json.loads(first[0]))
    return False


def json_table(work: Workspace, text: Text) -> Table:
    """The columns and their types are those of the first lines."""
    if re.match(rb"\s*(\[\s*[\[{]|[\[{]\s*[\r\n])", text.head):
        raise InputError(
            f"{text.name} is one JSON document, not JSON Lines. Put each record on a line of its "
            "own, as `jq -c '.[]'` does."
        )
    arrays = text.head.lstrip().startswith(b"[")
    records = list(_records(block_of(text.name, text.head), arrays))
    names = list(dict.fromkeys(key for record in records for key in record))
    first = _batch(text.name, names, records)

    def parts(numbers: Sequence[int]) -> Iterator[_JsonPart]:
        fields, are_all = first.select(list(numbers)).schema, isinstance(numbers, range)
        return (_JsonPart(span, fields, numbers, are_all, arrays) for span in text.spans(work, 0))

    return arrow_table(text.name, "JSON Lines", first.schema, lambda: first, parts)


def _lines(block: Block) -> Iterator[re.Match]:
    return _LINE.finditer(block.data[:-PADDING].tobytes())


def _records(block: Block, arrays: bool, keys: set[str] | None = None) -> Iterator[dict[str, Any]]:
    for line in _lines(block):
        try:
            record = json.loads(line[0].decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{block.place(line.start())}: {NOT_UTF8}") from None
        except (ValueError, RecursionError) as error:
            trouble: str | None = f"this is not JSON ({getattr(error, 'msg', 'it is too large')})"
        else:
            trouble = _trouble(record, arrays, keys)
        if trouble:
            raise InputError(
                f"{block.place(line.start())}: {trouble}. JSON Lines has one object with the same "
                "keys on each line, or one array of items."
            )
        yield {_ITEMS: record} if arrays else record


def _trouble(record: Any, arrays: bool, keys: set[str] | None) -> str | None:
    if not isinstance(record, list if arrays else dict):
        return f"this is no {'array' if arrays else 'object'}"
    if arrays:
        return (
            "this array holds others, or objects" if {list, dict} & set(map(type, record)) else None
        )
    new = set(record) - keys if keys else None
    return f'the first lines lack the key "{new.pop()}"' if new else None


def _batch(name: str, columns: list[str], records: list[dict[str, Any]]) -> pa.RecordBatch:
    return batch_of(
        name, dict(enumerate(columns)), [list(map(record.get, columns)) for record in records]
    )
