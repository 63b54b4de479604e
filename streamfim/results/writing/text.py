"""The text formats: CSV, JSON Lines and FIMI. Labels are escaped once, not once for each row."""

import dataclasses
import functools
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import OutputError, UsageError
from streamfim.results.table import Columns, Table, as_lists
from streamfim.runtime.arrays import text_of, to_arrow
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets

# A line is its pieces end to end: fixed text, or an array with a string for each row.
Pieces = list[str | pa.Array]

# What a spreadsheet would run. A plain number is harmless.
_FORMULA, _NUMBER = r"^[=+\-@\t\r]", r"^[+-]?[0-9.]+$"
_NOT_IN_FIMI = r"[\s\pZ\pC]|^\(\d+\)$|^->$"


def write_csv(work: Workspace, table: Table, file: BinaryIO) -> None:
    """A header, and each set of items as a JSON array."""
    file.write(f"{','.join(table.schema.names)}\n".encode())
    escaped = relabelled(table, lambda labels: _replace(json_escaped(labels), '"', '""'))
    _write_lines(work, table, file, functools.partial(_csv_line, escaped))


def write_json_lines(work: Workspace, table: Table, file: BinaryIO) -> None:
    """An object on each line. JSON has no infinite or undefined numbers, so those are null."""
    _write_lines(work, table, file, functools.partial(_json_line, relabelled(table, json_escaped)))


def write_fimi(work: Workspace, table: Table, file: BinaryIO) -> None:
    """`milk bread (12)` for an itemset, and `milk -> bread (12)` for a rule."""
    if table.kind not in ("itemsets", "rules"):
        raise UsageError(f"FIMI text cannot hold {table.kind}. Write CSV instead.")
    _write_lines(work, table, file, functools.partial(_fimi_line, table))


def json_escaped(labels: pa.Array) -> pa.Array:
    """Labels as they stand between the quotes of a JSON string."""
    if pa.types.is_integer(labels.type) or not _any_match(labels, r'["\\\x00-\x1f]'):
        return labels
    labels = _replace(_replace(labels, "\\", "\\\\"), '"', '\\"')
    for control in range(32 * _any_match(labels, r"[\x00-\x1f]")):
        labels = _replace(labels, chr(control), f"\\u{control:04x}")
    return labels


def json_arrays(sets: Sets, escaped: pa.Array, quote: str = '"') -> Pieces:
    """Each set, none of them empty, as a JSON array."""
    quote = "" if pa.types.is_integer(escaped.type) else quote
    return [f"[{quote}", _joined(sets, escaped, f"{quote},{quote}"), f"{quote}]"]


def assemble(pieces: Pieces) -> pa.Array:
    """One string for each row."""
    return pc.binary_join_element_wise(*pieces, "", null_handling="replace")


def _write_lines(
    work: Workspace, table: Table, file: BinaryIO, line: Callable[[Columns], Pieces]
) -> None:
    for text in table.encoded(work, lambda columns: text_of(assemble([*line(columns), "\n"]))):
        file.write(text)


def _csv_line(table: Table, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for column, labels in table.with_labels(columns).values():
        if isinstance(column, Sets):
            start, items, end = json_arrays(column, labels, '""')
            pieces += [f',"{start}', items, f'{end}"']
        elif pa.types.is_primitive(column.type):
            pieces += [",", column.cast(pa.string())]
        else:
            pieces += [",", _csv_text(column.cast(pa.string()))]
    return [pieces[0].removeprefix(","), *pieces[1:]]


def _csv_text(texts: pa.Array) -> pa.Array:
    formula = pc.and_not(*(pc.match_substring_regex(texts, each) for each in (_FORMULA, _NUMBER)))
    if pc.any(formula).as_py():
        texts = pc.if_else(formula, assemble(["'", texts]), texts)
    special = pc.match_substring_regex(texts, '[",\r\n]')
    return pc.if_else(special, assemble(['"', _replace(texts, '"', '""'), '"']), texts)


def _json_line(table: Table, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for name, (column, labels) in table.with_labels(columns).items():
        pieces.append(f'{"," if pieces else "{"}"{name}":')
        if isinstance(column, Sets):
            pieces += json_arrays(column, labels)
            continue
        text = column.cast(pa.string())
        if not pa.types.is_primitive(column.type):
            text = pc.binary_join_element_wise('"', json_escaped(text), '"', "")
        elif pa.types.is_floating(column.type) and not pc.all(pc.is_finite(column)).as_py():
            text = pc.if_else(pc.is_finite(column), text, None)
        pieces.append(text.fill_null("null") if text.null_count else text)
    return [*pieces, "}"]


def _fimi_line(table: Table, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for name in columns.keys() & {"items"} or ["antecedent", "consequent"]:
        sets = columns[name]
        assert isinstance(sets, Sets)
        used = table.labels.take(pc.unique(to_arrow(sets.items))).cast(pa.string())
        if unfit := used.filter(pc.match_substring_regex(used, _NOT_IN_FIMI))[:1].to_pylist():
            raise OutputError(
                f"FIMI text cannot hold the label {unfit[0][:80]!r}, as spaces part its items. "
                "Write .csv or .parquet instead."
            )
        pieces += [" -> ", _joined(sets, table.labels, " ")]
    return [*pieces[1:], " (", to_arrow(np.asarray(columns["count"])).cast(pa.string()), ")"]


def _joined(sets: Sets, labels: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(
        as_lists(sets, labels.take(to_arrow(sets.items)).cast(pa.string())), separator
    )


def relabelled(table: Table, escape: Callable[[pa.Array], pa.Array]) -> Table:
    names = None if table.names is None else escape(table.names.fill_null(""))
    return dataclasses.replace(table, labels=escape(table.labels), names=names)


def _replace(texts: pa.Array, old: str, new: str) -> pa.Array:
    """Copy the texts only if one of them changes."""
    if pa.types.is_integer(texts.type) or not pc.any(pc.match_substring(texts, old)).as_py():
        return texts
    return pc.replace_substring(texts, old, new)


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())
