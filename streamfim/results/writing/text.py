"""The text formats: CSV, JSON Lines and FIMI. Labels are escaped once, not once for each row."""

import dataclasses
import functools
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import OutputError, UsageError
from streamfim.results.table import Columns, Table
from streamfim.results.writing.lines import Pieces, assemble, sets_field, values_field
from streamfim.runtime.arrays import text_of, to_arrow, to_numpy
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets
from streamfim.store.vocabulary import as_text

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
    unfit = to_numpy(
        pc.indices_nonzero(pc.match_substring_regex(as_text(table.labels), _NOT_IN_FIMI))
    )
    _write_lines(work, table, file, functools.partial(_fimi_line, table.labels, unfit))


def relabelled(table: Table, escape: Callable[[pa.Array], pa.Array]) -> Table:
    """The table with its labels and names escaped."""
    names = None if table.names is None else escape(_filled(table.names, ""))
    return dataclasses.replace(table, labels=escape(table.labels), names=names)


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
    return [f"[{quote}", sets_field(sets, escaped, f"{quote},{quote}"), f"{quote}]"]


def _write_lines(
    work: Workspace, table: Table, file: BinaryIO, line: Callable[[Columns], Pieces]
) -> None:
    def lines(columns: Columns) -> pa.Buffer:
        return text_of(assemble([*line(columns), "\n"], len(columns["count"])))

    file.writelines(table.encoded(work, lines))


def _csv_line(table: Table, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for column, labels in table.with_labels(columns).values():
        if isinstance(column, Sets):
            pieces += [",", '"', *json_arrays(column, labels, '""'), '"']
        else:
            pieces += [",", values_field(column, _csv_cells)]
    return pieces[1:]


def _csv_cells(values: pa.Array) -> pa.Array:
    texts = _filled(as_text(values), "")
    if pa.types.is_primitive(values.type):
        return texts
    formula = pc.and_not(*(pc.match_substring_regex(texts, each) for each in (_FORMULA, _NUMBER)))
    texts = pc.if_else(formula, pc.binary_replace_slice(texts, 0, 0, "'"), texts)
    special = pc.match_substring_regex(texts, '[",\r\n]')
    return pc.if_else(special, _quoted(_replace(texts, '"', '""')), texts)


def _json_line(table: Table, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for name, (column, labels) in table.with_labels(columns).items():
        pieces.append(f'{"," if pieces else "{"}"{name}":')
        if isinstance(column, Sets):
            pieces += json_arrays(column, labels)
        else:
            pieces.append(values_field(column, _json_values))
    return [*pieces, "}"]


def _json_values(values: pa.Array) -> pa.Array:
    texts = as_text(values)
    if pa.types.is_primitive(values.type):
        texts = pc.if_else(pc.is_finite(values), texts, pa.nulls(len(texts), texts.type))
    else:
        texts = _quoted(json_escaped(texts))
    return _filled(texts, "null")


def _fimi_line(labels: pa.Array, unfit: np.ndarray, columns: Columns) -> Pieces:
    pieces: Pieces = []
    for name in columns.keys() & {"items"} or ["antecedent", "consequent"]:
        sets = columns[name]
        assert isinstance(sets, Sets)
        if len(unfit) and len(used := sets.items[np.isin(sets.items, unfit)]):
            raise OutputError(
                f"FIMI text cannot hold the label {labels[used[0]].as_py()[:80]!r}, as spaces part "
                "its items. Write .csv or .parquet instead."
            )
        pieces += [" -> ", sets_field(sets, labels, " ")]
    return [*pieces[1:], " (", values_field(to_arrow(np.asarray(columns["count"])), as_text), ")"]


def _quoted(texts: pa.Array) -> pa.Array:
    end = 2**62
    return pc.binary_replace_slice(pc.binary_replace_slice(texts, end, end, '"'), 0, 0, '"')


def _filled(texts: pa.Array, filler: str) -> pa.Array:
    return texts.fill_null(filler) if texts.null_count else texts


def _replace(texts: pa.Array, old: str, new: str) -> pa.Array:
    """Copy the texts only if one of them changes."""
    if pa.types.is_integer(texts.type) or not pc.any(pc.match_substring(texts, old)).as_py():
        return texts
    return pc.replace_substring(texts, old, new)


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())
