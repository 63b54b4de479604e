"""A result's first rows, for a person to read."""

import unicodedata
from typing import Any

from streamfim.query.wording import counted, printable
from streamfim.results.table import Table

SHOWN_ROWS = 20
_WIDEST_CELL = 72


def as_text(table: Table, rows: int = SHOWN_ROWS) -> str:
    """Aligned columns, and the number of rows in all."""
    columns = table.head(rows).to_pydict()
    aligned = [_align(name, values) for name, values in columns.items()]
    lines = ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]
    shown = f"First {rows} of " if len(table) > rows else ""
    return "\n".join([*lines, shown + counted(len(table), "row")])


def _align(name: str, values: list) -> list[str]:
    cells = [name, *map(_cell, values)]
    gaps = [" " * (max(map(_width, cells)) - _width(cell)) for cell in cells]
    is_text = not values or isinstance(values[0], list | str)
    return [cell + gap if is_text else gap + cell for cell, gap in zip(cells, gaps, strict=True)]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        text = printable(", ".join(map(str, value))[: _WIDEST_CELL + 1])
        return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"
    return f"{value:#.4g}" if isinstance(value, float) else f"{value:,}"


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)
