"""Which rows meet a condition of `--where`."""

import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError, UsageError
from streamfim.query.conditions import Condition
from streamfim.query.reading import Reading
from streamfim.readers.cells.cleaning import (
    Cleaner,
    distinct_texts,
    is_filled,
    is_number,
    strings,
    truths,
)
from streamfim.readers.cells.numerals import read_numbers
from streamfim.readers.guessing.shapes import are_numbers
from streamfim.readers.tables.columns import find_column, shortened
from streamfim.readers.tables.table import Rows, Table, flat_column
from streamfim.runtime.arrays import to_numpy

_OPERATORS: dict[str, tuple[Any, Any]] = {
    "=": (operator.eq, pc.equal),
    "!=": (operator.ne, pc.not_equal),
    "<": (operator.lt, pc.less),
    "<=": (operator.le, pc.less_equal),
    ">": (operator.gt, pc.greater),
    ">=": (operator.ge, pc.greater_equal),
}
_DATE = r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d.*)?)?"
_OTHER_DATE = r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*"
# As numbers, these would lose a leading zero or their last digits.
_CODE = r"^[-+]?(0\d|\d{16})"


@dataclass(frozen=True)
class Filter:
    """A condition on a column. `kind` says whether it compares numbers, dates or text."""

    condition: Condition
    column: int
    kind: str
    value: Any
    decimals: tuple[str, ...]
    cleaner: Cleaner

    @classmethod
    def on(cls, table: Table, condition: Condition, reading: Reading) -> "Filter":
        """Find the column, and see what the value is."""
        column = find_column(table, condition.column, "--where")
        kind, value = _kind_and_value(condition, reading)
        if kind == "text" and condition.orders and not condition.quoted:
            cells = [row[column] for row in table.sample() if column < len(row)]
            if re.fullmatch(_OTHER_DATE, value) or are_numbers(cells):
                raise UsageError(
                    f"--where {_spelled(condition)} compares with neither a number nor a date "
                    'like 2024-01-31. To compare text, put the value in "quotes".'
                )
        # Where commas are decimal marks, spreadsheets part their cells with semicolons.
        likely = ("comma", "point") if table.separator == ";" else ("point", "comma")
        decimals = (reading.decimal,) if reading.decimal else likely
        return cls(condition, column, kind, value, decimals, Cleaner.of(reading))

    @property
    def cause(self) -> str:
        """Why rows were left out."""
        return f"by --where {_spelled(self.condition)}"

    def met(self, rows: Rows, judged: np.ndarray) -> np.ndarray:
        """By row, whether it meets the condition. Only a `judged` row can be an error."""
        cells = flat_column(rows, self.column)
        if self.kind == "number" and pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.int8())
        if self.kind == "number" and is_number(cells.type) and not self.cleaner.missing:
            # By way of its text, 2.55 in a narrower type becomes the float that the user wrote.
            inexact = cells.type == pa.float32() or pa.types.is_decimal(cells.type)
            exact = cells.cast(pa.string()) if inexact else cells
            numbers = to_numpy(exact.cast(pa.float64(), safe=False).fill_null(np.nan))
            return _OPERATORS[self.condition.operator][0](numbers, self.value)
        texts, codes = distinct_texts(cells, self.cleaner)
        compare = {"number": self._compare_numbers, "date": self._compare_dates}
        met, unclear, trouble = compare.get(self.kind, self._compare_texts)(texts.fill_null(""))
        if unclear.any() and (bad := unclear[codes] & judged).any():
            row = int(np.argmax(bad))
            cell = shortened(texts[codes[row]].as_py())
            raise InputError(f'{rows.place(row)}: {self.condition.column} is "{cell}", {trouble}')
        return met[codes]

    def _compare_texts(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray, str]:
        value = self.cleaner(strings([self.value])).fill_null("")[0]
        if value.as_py().lower() in ("true", "false"):
            texts, value = pc.utf8_lower(texts), pc.utf8_lower(value)
        met = truths(_OPERATORS[self.condition.operator][1](texts, value))
        return met & is_filled(texts) if self.condition.orders else met, np.zeros(0, bool), ""

    def _compare_dates(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray, str]:
        """A day stands for all of its times."""
        times = pc.replace_substring_regex(texts, "[Tt]", " ")
        times = pc.replace_substring_regex(times, r"^(.{10})$", r"\1 00:00:00")
        times = pc.replace_substring_regex(times, r"^(.{16})$", r"\1:00")
        met, _, _ = self._compare_texts(pc.utf8_slice_codeunits(times, 0, len(self.value)))
        unclear = is_filled(texts) & ~truths(pc.match_substring_regex(texts, r"^\d{4}-\d\d"))
        advice = 'which is no date like 2024-01-31. To compare text, put the value in "quotes".'
        return met, unclear, advice

    def _compare_numbers(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray, str]:
        first, last = (read_numbers(texts, self.decimals[end]) for end in (0, -1))
        only_first, only_last = (
            np.isnan(b) & ~np.isnan(a) for a, b in [(first, last), (last, first)]
        )
        # 1,234 can be read in two ways. A cell that can be read in only one says which is meant.
        if only_first.any() != only_last.any():
            first = last = first if only_first.any() else last
        elif self.decimals[0] == "point" and not truths(pc.match_substring(texts, ",")).any():
            last = np.where(only_last, last, first)
        first, last = np.where(np.isnan(first), last, first), np.where(np.isnan(last), first, last)
        if not self.condition.orders:
            codes = truths(pc.match_substring_regex(texts, _CODE))
            first[codes] = last[codes] = np.nan
        compare = _OPERATORS[self.condition.operator][0]
        met = compare(first, self.value)
        if (unclear := met != compare(last, self.value)).any():
            return (
                met,
                unclear,
                "which could be two numbers. Add --decimal point or --decimal comma.",
            )
        unclear = np.isnan(first) & is_filled(texts) & self.condition.orders
        return met, unclear, "which is no number. If that means none, name it with --missing."


def _kind_and_value(condition: Condition, reading: Reading) -> tuple[str, Any]:
    value = condition.value
    if condition.quoted or (not condition.orders and re.match(_CODE, value)):
        return "text", value
    if re.fullmatch(_DATE, value) and (condition.orders or len(value) > len("2024-01")):
        return "date", value.replace("T", " ")
    point, comma = (read_numbers(strings([value]), decimal)[0] for decimal in ("point", "comma"))
    if np.isnan(point) or np.isnan(comma) or "," not in value:
        number = comma if np.isnan(point) else point
        return ("text", value) if np.isnan(number) else ("number", float(number))
    if not reading.decimal:
        raise UsageError(
            f"In --where {_spelled(condition)}, {value} could be two numbers. Write {comma:g} or "
            f"{point:g}."
        )
    return "number", float(point if reading.decimal == "point" else comma)


def _spelled(condition: Condition) -> str:
    return f"'{condition.column}{condition.operator}{condition.value}'"
