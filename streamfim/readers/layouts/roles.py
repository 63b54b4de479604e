"""Deciding what the columns of a table are for, from the options and from what it clearly is."""

import dataclasses
import itertools
from collections import Counter

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Choice, Reading
from streamfim.readers.cells.cleaning import Cleaner
from streamfim.readers.guessing.advice import is_named_like_an_id, unclear_table
from streamfim.readers.guessing.shapes import Sample, are_flags, are_numbered, is_ragged
from streamfim.readers.layouts.filters import Filter
from streamfim.readers.layouts.kinds import Attributes, Items, Layout, OneHot
from streamfim.readers.layouts.pieces import Roles
from streamfim.readers.tables.columns import find_column, listed
from streamfim.readers.tables.table import Table


def assign_roles(table: Table, reading: Reading) -> tuple[Roles, str]:
    """The roles, and words for them. `reading` names only columns of this table."""

    def find(name: str | None, flag: str) -> int | None:
        return None if name is None else find_column(table, name, flag)

    ids = tuple(find_column(table, name, "--basket-id") for name in reading.basket_id)
    item, name = find(reading.item, "--item"), find(reading.item_name, "--item-name")
    level = find(reading.level, "--level")
    ignored = [find_column(table, each, "--ignore-column") for each in reading.ignore_column]
    filters = tuple(Filter.on(table, each, reading) for each in reading.conditions)
    base = Layout(
        table.columns, item, frozenset([*ids, *ignored, *table.indexes]), Cleaner.of(reading)
    )
    layout, words = _choose_layout(table, reading, base)
    if name is not None or level is not None:
        if layout.item is None or layout.item in table.lists or reading.item_separator:
            raise InputError(
                f"A row of {table.name} holds several items, so none of its columns can give "
                "--item-name or --level. Give a table of the items with --lookup."
            )
        if level is not None:
            layout, words = (
                dataclasses.replace(layout, item=level),
                f"{words}, as its {table.columns[level]}",
            )
    if ids:
        words += f", grouped by {listed([table.columns[number] for number in ids])}"
    return Roles(layout, ids, name, filters, table.separator is not None), words


def _choose_layout(table: Table, reading: Reading, base: Layout) -> tuple[Layout, str]:
    numbers = [number for number in range(len(table.columns)) if number not in base.skipped]
    fields = vars(base).copy()
    kind = (
        reading.layout
        or "baskets" * table.is_ragged
        or ("long" if base.item is not None else _clear_layout(table, reading, numbers))
    )
    if kind == "one-hot":
        _require_names(table, numbers)
        _refuse_ids(table, numbers)
        return OneHot(**fields, numbers_as_names=table.numbers_as_names), "one-hot"
    if kind == "table":
        _require_names(table, numbers)
        return Attributes(**fields), "a table, with the items column=value"
    if base.item is None and len(numbers) == 1 and numbers[0] in table.lists:
        fields["item"] = numbers[0]
    layout = Items(**fields, separator=reading.item_separator)
    if layout.item is None:
        if kind == "long":
            raise unclear_table(table, reading)
        return layout, "a basket in each row"
    if layout.item in table.lists or reading.item_separator:
        return layout, f"lists of items in {table.columns[layout.item]}"
    if not reading.basket_id and kind != "baskets":
        raise unclear_table(table, reading)
    return layout, f"long, with the items in {table.columns[layout.item]}"


def _clear_layout(table: Table, reading: Reading, numbers: list[int]) -> str:
    """The layout that the table clearly has in these columns."""
    if len(numbers) == 1 and (numbers[0] in table.lists or reading.item_separator):
        return "baskets"
    names, rows = [table.columns[number] for number in numbers], _selected(table, reading, numbers)
    if not rows and table.separator is None:
        return "baskets"
    if (
        are_flags(itertools.chain(*rows))
        and not reading.no_header
        and not (table.separator and are_flags(names))
    ):
        return "one-hot"
    if table.separator is None and are_numbered(names) and is_ragged(rows):
        return "baskets"
    raise unclear_table(table, reading)


def _selected(table: Table, reading: Reading, numbers: list[int]) -> Sample:
    rows = table.sample()
    if len(numbers) < len(table.columns):
        rows = [[row[number] for number in numbers if number < len(row)] for row in rows]
    if reading.missing:
        rows = [["" if cell in reading.missing else cell for cell in row] for row in rows]
    return rows


def _require_names(table: Table, numbers: list[int]) -> None:
    """Refuse columns that could not be told apart in a label."""
    names = Counter(table.columns[number].strip() for number in numbers)
    if "" in names:
        number = next(number for number in numbers if not table.columns[number].strip())
        if any(row[number] for row in table.sample() if number < len(row)):
            raise InputError(
                f"Column {number + 1} of {table.name} has no name. Name it, in a one-row header."
            )
    if twice := [name for name, count in names.items() if name and count > 1]:
        raise InputError(
            f'{table.name} has {names[twice[0]]} columns named "{twice[0]}". Rename one.'
        )


def _refuse_ids(table: Table, numbers: list[int]) -> None:
    """A number above 0 is present, so a column of ids would pass for an item."""
    for number in numbers:
        name = table.columns[number]
        if not is_named_like_an_id(name):
            continue
        cells = [row[number] for row in table.sample() if number < len(row)]
        if len(set(cells)) == len(cells) > 2:
            raise AmbiguousInputError(
                f"The column {name} of {table.name} looks like an id, and would pass for an item.",
                [Choice("it is no item", {"ignore_column": name})],
            )
