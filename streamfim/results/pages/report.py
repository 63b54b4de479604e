"""A result as one web page: its query, its figures, charts, and a table of the strongest rows."""

from typing import Any, BinaryIO

import pyarrow as pa

from streamfim.query.rules import RuleQuery
from streamfim.results.display import NAMES_OF, hidden_columns, shorten
from streamfim.results.measures import MEASURES
from streamfim.results.ordering import ordered
from streamfim.results.pages.page import write_page
from streamfim.results.table import Table
from streamfim.runtime.workspace import Workspace

# A browser sorts and draws so many rows at once, and the page stays small enough to send.
MOST_ROWS = 5_000
_MOST_BYTES = 4 << 20
_LONGEST_LABEL = 200

_TITLES = {"rules": "Association rules", "itemsets": "Frequent itemsets"}
_HEADINGS = {"antecedent": "If a basket holds", "consequent": "It tends to hold"}
_MEANINGS = {
    "antecedent": "The antecedent",
    "consequent": "The consequent",
    "count": "Baskets that hold all these items",
    **{name: measure.meaning for name, measure in MEASURES.items()},
}


def write_report(work: Workspace, table: Table, file: BinaryIO) -> None:
    """Rules are ranked by lift, unless they were sorted. Other rows keep their order."""
    ranking, strongest = table.about.get("sort"), table
    if not ranking and table.kind == "rules":
        ranking, strongest = "lift", ordered(work, table, "lift", MOST_ROWS)
    elif not ranking and table.kind == "itemsets":
        ranking = "count"
    rows = _first_rows(work, strongest)
    data = {"kind": table.kind, "ranking": ranking, **_columns(rows, hidden_columns(table))}
    title = _TITLES.get(table.kind, table.kind.capitalize())
    values = {"title": title, "table": table, "shown": rows.num_rows, "query": _query(table)}
    write_page(file, "report.html", data, **values)


def _first_rows(work: Workspace, table: Table) -> pa.Table:
    batches, rows, room = [], MOST_ROWS, _MOST_BYTES
    for batch in table.batches(work):
        fitting = min(rows, max(1, room * batch.num_rows // batch.nbytes))
        batches.append(batch[:fitting])
        rows, room = rows - batches[-1].num_rows, room - batches[-1].nbytes
        if fitting < batch.num_rows or not rows or room <= 0:
            break
    return pa.Table.from_batches(batches, table.schema)


def _columns(rows: pa.Table, hidden: set[str]) -> dict[str, Any]:
    """The columns for the page's script, with each item as its place in one list of items."""
    places: dict[tuple, int] = {}
    columns = []
    for name in (name for name in rows.column_names if name not in NAMES_OF.values()):
        values, form = rows[name].to_pylist(), "number"
        if name in NAMES_OF:
            names = (
                rows[NAMES_OF[name]].to_pylist() if NAMES_OF[name] in rows.column_names else values
            )
            sets = (
                zip(*map(_listed, pair), strict=True) for pair in zip(values, names, strict=True)
            )
            values, form = (
                [[places.setdefault(item, len(places)) for item in each] for each in sets],
                "items",
            )
        elif not pa.types.is_primitive(rows[name].type):
            values, form = list(map(_text, values)), "text"
        heading = _HEADINGS.get(name, name.replace("_", " ").capitalize())
        described = {"name": name, "heading": heading, "meaning": _MEANINGS.get(name, "")}
        columns.append(described | {"form": form, "detail": name in hidden, "values": values})
    items = [{"label": _text(label), "name": _text(name or label)} for label, name in places]
    return {"columns": columns, "items": items}


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    return shorten(str(value), _LONGEST_LABEL)


def _query(table: Table) -> dict[str, str]:
    """The options that chose the rows, in words."""
    options = dict(table.about.get("query", {}))
    if options and "rule_query" in table.about:
        options |= {"min_confidence": RuleQuery.min_confidence, **table.about["rule_query"]}
    options |= {"limit": table.about["limit"]} if "limit" in table.about else {}
    options.pop("measure", None)
    return {name.replace("_", " "): _spelt(name, value) for name, value in options.items()}


def _spelt(name: str, value: Any) -> str:
    if name in ("min_support", "min_confidence"):
        return f"{value * 100:g}%"
    if isinstance(value, list | tuple):
        return _text(", ".join(value))
    return "" if value is True else str(value)
