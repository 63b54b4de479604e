"""Refusing what could be read in several ways, with the options for each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from streamfim.query.reading import AmbiguousInputError, Choice, Reading
from streamfim.readers.guessing.shapes import (
    Sample,
    are_flags,
    are_numbered,
    are_numbers,
    are_unique,
    has_header,
    has_ids,
    keep_to_columns,
    length_of,
)
from streamfim.readers.tables.columns import its_columns, listed, matching, shortened
from streamfim.readers.tables.table import Table

# The words that the names of such columns tend to hold, the likeliest first.
_BASKET_WORDS = "invoice|order|basket|transaction|receipt|ticket|bill|cart|session|^tid$"
_PERSON_WORDS = "member|customer|user|client"
_ID_WORDS = [_BASKET_WORDS, _PERSON_WORDS, "id$"]
_ITEM_WORDS = [
    "sku|stock|(item|product|article).?(id|code|no)",
    "item|product|goods|article",
    "desc|name",
]
_NO_ID_WORDS = "date|time|day"
_MOST_COLUMNS = 200


def unclear_table(table: Table, reading: Reading) -> AmbiguousInputError:
    """The refusal of a table whose layout the options do not give."""
    names, rows = table.columns, table.sample()
    header_is_open = table.separator and not (
        reading.columns or reading.header or reading.no_header
    )
    if header_is_open and _starts_with_data(names, rows):
        numbered = [f"c{number + 1}" for number in range(len(names))]
        ways = _ways(numbered, [names, *rows], table, reading)
        choices = [Choice(meaning, {"no_header": True, **options}) for meaning, options in ways]
        plain = Choice("each row is a basket", {"layout": "baskets"})
        choices.insert(len(choices) * (has_ids(rows) or keep_to_columns(rows)), plain)
        choices.append(Choice("its first line names the columns of a table", {"layout": "table"}))
        columns = f"Its first line has {listed(names)}."
    else:
        choices, columns = list(_ways(names, rows, table, reading)), its_columns(names)
        if not table.lists and not keep_to_columns(rows):
            baskets = _basket_ways(names, rows, bool(header_is_open))
            first = are_numbered(names) or (header_is_open and not has_header([names, *rows]))
            choices = [*baskets, *choices] if first else [*choices, *baskets]
    cause = f"{table.name} could be read in more than one way. {columns}"
    return AmbiguousInputError(cause, list(_beside(reading, choices)))


def _starts_with_data(first: list[str], rows: Sample) -> bool:
    if _flag_columns(first, rows):
        return are_flags(first)
    return are_numbers(first) or not are_unique([first, *rows], 1)


def _basket_ways(names: list[str], rows: Sample, header_is_open: bool) -> list[Choice]:
    if not header_is_open:
        return [Choice("each row is a basket of its cells", {"layout": "baskets"})]
    under = Choice("each row under the header is a basket", {"layout": "baskets", "header": True})
    every = Choice("every row is a basket", {"layout": "baskets", "no_header": True})
    return [under] if has_header([names, *rows]) else [every, under]


def _beside(reading: Reading, choices: list[Choice]) -> Iterator[Choice]:
    """What the choices add to the options that were given, if they agree with those."""
    given = reading.given()
    for meaning, options in choices:
        layout = options.get("layout", "long")
        added = {k: v for k, v in options.items() if k not in given or k == "ignore_column"}
        if added and layout == (reading.layout or ("long" if reading.item else layout)):
            yield Choice(meaning, added)


def unclear_lines(name: str, rows: Sample, doubt: str) -> AmbiguousInputError:
    """The refusal of lines that may be baskets behind an id, or under a header."""
    plain = Choice("every cell is an item", {"layout": "baskets", "no_header": True})
    if doubt == "id":
        behind = {"layout": "baskets", "no_header": True, "ignore_column": "c1"}
        return AmbiguousInputError(
            f"{name} may have an id before each basket: its lines start with "
            f"{listed([row[0] for row in rows[:3]])}. Its columns are c1, c2 and so on.",
            [Choice("the first cell is an id", behind), plain],
        )
    under: dict[str, Any] = {"layout": "baskets", "header": True}
    choices = [Choice("that is a header or a title over baskets", under), plain]
    names = rows[0][: length_of(rows[0])]
    if has_ids(rows[1:]) or (names[1:] and _guess(names[:1], _ID_WORDS)):
        behind = under | ({"ignore_column": names[0]} if names[0] else {})
        choices.insert(
            0, Choice("that is a header, and the first cell of a row is no item", behind)
        )
    if len(names) > 1 and len(names) >= max(map(length_of, rows)):
        ways = list(_long_ways(names, rows[1:], Reading()))
        choices[-1:-1] = [*ways, Choice("each column is an attribute", {"layout": "table"})]
    return AmbiguousInputError(
        f"{name} may have a header or a title: its first line has {listed(names)}.", choices
    )


def unclear_lists(name: str, cell: str, mark: str) -> AmbiguousInputError:
    """The refusal of lines that each seem to be one list."""
    return AmbiguousInputError(
        f"Each line of {name} is one cell, which looks like a list: {shortened(cell)}",
        [
            Choice("each line lists the items of a basket", {"item_separator": mark}),
            Choice("each line is a single item", {"layout": "baskets"}),
        ],
    )


def list_mark(cells: Sequence[str]) -> str | None:
    """What seems to part items within these cells."""
    tally = {mark: sum(mark in cell for cell in cells) for mark in ",;|"}
    best = max(tally, key=tally.__getitem__)
    return best if tally[best] > len(cells) / 3 else None


def is_named_like_an_id(name: str) -> bool:
    """Is this a name such as `id`, `order_no` or `InvoiceNo`?"""
    return bool(re.search(rf"(?i:(^|[ _])(id|no|index|{_BASKET_WORDS}))$|[a-z](Id|ID|No)$", name))


def _ways(names: list[str], rows: Sample, table: Table, reading: Reading) -> Iterator[Choice]:
    """The likelier ways come first."""
    if flags := set(_flag_columns(names, rows)):
        others = [n for n in names if n and n not in flags and not matching(reading.columns, n)]
        options = {"layout": "one-hot"} | ({"ignore_column": others} if others else {})
        yield Choice("each column says whether the basket has one item", options)
    names = names[:_MOST_COLUMNS]
    for number, name in enumerate(names):
        if reading.item is None or matching([name], reading.item):
            if number in table.lists:
                yield Choice(f"{name} lists the items of a basket", {"item": name})
            elif mark := list_mark(_column(rows, number)):
                options = {"item": name, "item_separator": mark}
                yield Choice(f"{name} lists the items of a basket", options)
    if table.lists:
        return
    attributes = [Choice("each column is an attribute, as in column=value", {"layout": "table"})]
    if flags or len(names) < 2:
        yield from attributes
        return
    if names[0] and len(names) > 2 and not reading.columns and has_ids(rows):
        behind = {"layout": "baskets", "ignore_column": names[0]}
        if not keep_to_columns([row[1:] for row in rows]):
            yield Choice(f"each row is a basket behind {names[0]}", behind)
    long = list(_long_ways(names, rows, reading))
    yield from (
        long + attributes if len(names) < 4 or _guess(names, _ID_WORDS) else attributes + long
    )
    if len(names) > 3 and are_numbers(cell for row in rows for cell in row[1:]):
        yield Choice("each column says how many of one item the basket has", {"layout": "one-hot"})


def _long_ways(names: list[str], rows: Sample, reading: Reading) -> Iterator[Choice]:
    named = [name for name in names if name and name != reading.item]
    free = [name for name in named if not re.search(_NO_ID_WORDS, name, re.IGNORECASE)] or named
    ids = list(reading.basket_id) or [_guess(free, _ID_WORDS) or (free or ["COL"])[0]]
    rest = [name for name in free if not matching(ids, name)] or ["COL"]
    texts = [
        name
        for name in rest
        if name not in names or not are_numbers(_column(rows, names.index(name)))
    ]
    item = reading.item or _guess(rest, _ITEM_WORDS) or (texts or rest)[0]
    meaning = "each row is one item, and {} its basket"
    day = _guess(named, ["date|day"])
    if day and not reading.basket_id and re.search(_PERSON_WORDS, ids[0], re.IGNORECASE):
        yield Choice(
            meaning.format(f"{ids[0]} and {day} name"), {"basket_id": [*ids, day], "item": item}
        )
    yield Choice(meaning.format(f"{listed(ids)} names"), {"basket_id": ids[0], "item": item})


def _flag_columns(names: list[str], rows: Sample) -> list[str]:
    """The columns of true and false, if most are."""
    flags = [name for number, name in enumerate(names) if are_flags(_column(rows, number))]
    return flags if 2 * len(flags) > len(names) else []


def _column(rows: Sample, number: int) -> list[str]:
    return [row[number] for row in rows if number < len(row)]


def _guess(names: list[str], words: list[str]) -> str | None:
    return next((n for w in words for n in names if re.search(w, n, re.IGNORECASE)), None)
