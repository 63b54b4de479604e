"""A result's first rows, for a person to read in a terminal or a notebook."""

import html
import shutil
import textwrap
import unicodedata
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from streamfim.query.wording import counted, printable
from streamfim.results.table import Table

SHOWN_ROWS = 20
# The columns of rules that a terminal has no room for, unless they were asked for.
DETAILS = {"antecedent_count", "consequent_count", "interest", "leverage", "conviction"}
NAMES_OF = {
    "items": "item_names",
    "item": "item_name",
    "antecedent": "antecedent_names",
    "consequent": "consequent_names",
}

_LONGEST_CELL = 150
_NARROWEST_CELL = 56


def as_text(table: Table, rows: int = SHOWN_ROWS) -> str:
    """Aligned columns, with names for labels and a rule as `milk, bread → butter`."""
    head, hidden = table.head(rows), hidden_columns(table)
    columns: dict[str, list[str]] = {}
    texts: set[str] = set()
    for name in head.column_names:
        shown = NAMES_OF[name] if NAMES_OF.get(name) in head.column_names else name
        cells = _cells(head, shown)
        if name == "consequent":
            name, cells = "rule", list(map("{} → {}".format, columns.pop("antecedent"), cells))
        if name not in hidden and name not in NAMES_OF.values():
            columns[name] = cells
            texts |= {name} if _is_text(head, shown) else set()
    lines = _lay_out({name: [name, *cells] for name, cells in columns.items()}, texts)
    return "\n".join([*lines, _total(table, rows)])


def as_html(table: Table, rows: int = SHOWN_ROWS) -> str:
    """A table with every column."""
    head, columns = table.head(rows), []
    for name in head.column_names:
        style = f'style="text-align: {"left" if _is_text(head, name) else "right"}"'
        cells = (f"<td {style}>{html.escape(cell)}</td>" for cell in _cells(head, name))
        columns.append([f"<th {style}>{name}</th>", *cells])
    lines = (f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    body = f"<thead>{next(lines)}</thead><tbody>{''.join(lines)}</tbody>"
    # The classes keep MathJax from reading "$5 or $6" as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{body}</table><p>{_total(table, rows)}</p>'
    )


def hidden_columns(table: Table) -> set[str]:
    """The details that no option named."""
    query = table.about.get("rule_query", {})
    asked = {table.about.get("sort"), *query.get("measure", [])}
    hidden = DETAILS - asked - {name.removeprefix("min_") for name in query}
    return hidden | {f"previous_{name}" for name in hidden}


def shorten(text: str, most: int) -> str:
    """Printable text of at most so many characters."""
    text = printable(text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def _total(table: Table, rows: int) -> str:
    return f"First {rows:,} of " * (len(table) > rows) + counted(len(table), "row")


def _is_text(head: pa.Table, name: str) -> bool:
    return name in ("basket", "item") or not pa.types.is_primitive(head[name].type)


def _cells(head: pa.Table, name: str) -> list[str]:
    spell = _text if _is_text(head, name) else _number
    return ["" if value is None else spell(value) for value in head[name].to_pylist()]


def _text(value: Any) -> str:
    return shorten(
        ", ".join(map(str, value if isinstance(value, list) else [value])), _LONGEST_CELL
    )


def _number(value: float) -> str:
    if isinstance(value, int) or 1000 <= abs(value) < 1e12:
        return f"{round(value):,}"
    return f"{value:#.4g}"


def _lay_out(columns: dict[str, list[str]], texts: set[str]) -> list[str]:
    """Lines of aligned cells. The widest column wraps if the terminal is too narrow for it."""
    widths = {name: max(map(_width, cells)) for name, cells in columns.items()}
    widest = max(widths, key=widths.__getitem__)
    others = sum(widths.values()) - widths[widest] + 2 * (len(widths) - 1)
    room = max(shutil.get_terminal_size((200, 0)).columns - others, _NARROWEST_CELL)
    wrapped = {name: [[cell] for cell in cells] for name, cells in columns.items()}
    wrapped[widest] = [
        textwrap.wrap(cell, room, subsequent_indent="  ") for cell in columns[widest]
    ]
    widths[widest] = max(_width(line) for cell in wrapped[widest] for line in cell)

    def padded(name: str, cell: str) -> str:
        gap = " " * (widths[name] - _width(cell))
        return cell + gap if name in texts else gap + cell

    return [
        "  ".join(map(padded, columns, cells)).rstrip()
        for row in zip(*wrapped.values(), strict=True)
        for cells in zip_longest(*row, fillvalue="")
    ]


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)
