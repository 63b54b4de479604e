"""Which row of a text is the header, and which rows under it are no data."""

import re

from streamfim.query.reading import AmbiguousInputError, Choice, Reading
from streamfim.readers.guessing.shapes import (
    Sample,
    comment_rows,
    has_header,
    has_units,
    length_of,
    title_rows,
)
from streamfim.readers.tables.columns import column_key, listed, matching

_TOTALS = re.compile(rb'(?i)[ "]*((grand )?totals?:?)[ "]*[\t;|,][-\d\t;|,." ]*$')


def header_row(rows: Sample, reading: Reading) -> int:
    """The row with most of the options' names. Among equals, the first that is no title."""
    wanted, titles = set(map(column_key, reading.columns)), _titles(rows, reading)
    if wanted <= set(map(column_key, rows[titles])):
        return titles
    found = [len(wanted & set(map(column_key, row))) for row in rows]
    return found.index(max(found)) if max(found) > found[titles] else titles


def without_padding(columns: list[str], rows: Sample) -> list[str]:
    """A header may end with separators that its rows lack."""
    return columns[: max(1, *map(length_of, [columns, *rows]))]


def refuse_units(name: str, columns: list[str], rows: Sample, reading: Reading) -> None:
    """A row of units would pass for a basket."""
    if reading.header or not has_units(rows):
        return
    units = [
        (column, unit) for column, unit in zip(columns, rows[0], strict=False) if column and unit
    ]
    if any(matching(reading.basket_id, c) and re.search(r"\d", cell) for c, cell in units):
        return
    if units and not any(_is_compared(c, reading) or unit in reading.missing for c, unit in units):
        raise AmbiguousInputError(
            f"The row under the header of {name} looks like units: {listed(rows[0])}.",
            [
                Choice("it is", {"where": "!=".join(units[0])}),
                Choice("it is data", {"header": True}),
            ],
        )


def refuse_totals(name: str, columns: list[str], tail: bytes, reading: Reading) -> None:
    """A last row of sums would pass for a basket."""
    word = totals_word(tail)
    if word and columns and reading.layout != "baskets" and not _is_compared(columns[0], reading):
        raise AmbiguousInputError(
            f"The last row of {name} looks like totals.",
            [
                Choice("it is", {"where": f"{columns[0]}!={word}"}),
                Choice("it is data", {"where": f"{columns[0]}!="}),
            ],
        )


def totals_word(text: bytes) -> str | None:
    """The word that starts the last line, if it is one such as `Total` before only numbers."""
    text = text.rstrip()
    totals = _TOTALS.match(text, max(text.rfind(b"\n"), text.rfind(b"\r")) + 1)
    return totals[1].decode() if totals else None


def _titles(rows: Sample, reading: Reading) -> int:
    """How many rows stand above the header. Over baskets, the last remark may be all there is."""
    if reading.layout != "baskets":
        return title_rows(rows)
    remarks = comment_rows(rows)
    return remarks - (remarks > 0 and not has_header(rows[remarks:]))


def _is_compared(column: str, reading: Reading) -> bool:
    return bool(matching([condition.column for condition in reading.conditions], column))
