"""A second table, keyed by item, that gives each one's name or its level."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError, Reading
from streamfim.readers.cells.cleaning import BadCellError, Cleaner
from streamfim.readers.cells.names import NameTally, Pairs
from streamfim.readers.opening import open_each
from streamfim.readers.tables.columns import find_column, listed, matching
from streamfim.readers.tables.table import Table, flat_column
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.sets.labels import LabelTable, texts_of
from streamfim.sets.recode import DROPPED
from streamfim.store.names import merge_pairs, put_pairs
from streamfim.store.vocabulary import Merged, Vocabulary, positions_in

Tallies = list[Stored[Vocabulary]]


class Lookup(NamedTuple):
    """Tallies of keys with their names and with their levels, and the source's own options."""

    names: Tallies | None
    levels: Tallies | None
    reading: Reading


class Levels(NamedTuple):
    """The labels of the levels, and by item its level or `DROPPED`."""

    labels: pa.Array
    codes: np.ndarray


def read_lookup(work: Coordinator, reading: Reading) -> Lookup:
    """Its key is the `--item` column, or without one, its first."""
    if reading.lookup is None:
        return Lookup(None, None, reading)
    tallies: dict[str, Tallies] = {}
    for table in _tables(work, reading):
        columns = _served_columns(table, reading)
        first = int(0 in table.indexes and 1 not in columns.values())  # Not pandas' row numbers.
        key = first if reading.item is None else find_column(table, reading.item, "--item")
        found = _tally(work, table, key, list(columns.values()), reading)
        for option, some in zip(columns, found, strict=True):
            tallies.setdefault(option, []).extend(some)
    used_up: dict[str, Any] = dict.fromkeys([*tallies, "lookup"])
    is_list_column = reading.layout == "baskets" and reading.item_separator
    if (
        reading.layout not in (None, "long") and not is_list_column
    ):  # Then --item names only the key.
        used_up["item"] = None
    own = dataclasses.replace(reading, **used_up)
    return Lookup(tallies.get("item_name"), tallies.get("level"), own)


def _served_columns(table: Table, reading: Reading) -> dict[str, int]:
    """By option, its column. Beside a level from the lookup, the names may be the source's."""
    columns = {}
    if reading.level is not None:
        columns["level"] = find_column(table, reading.level, "--level")
    if (name := reading.item_name) is not None:
        in_source = columns and reading.item is not None and not matching(table.columns, name)
        if not in_source:
            columns["item_name"] = find_column(table, name, "--item-name")
    return columns


def find_levels(work: Coordinator, items: pa.Array, tallies: Tallies, reading: Reading) -> Levels:
    """Refuses an item with two levels."""
    keys, values, _ = merge_pairs(work, tallies, "lookup rows")
    table, owners = LabelTable(), positions_in(items, keys)
    levels = table.code(texts_of(Cleaner.of(reading)(values)))[known := owners != DROPPED]
    codes = np.full(len(items), DROPPED)
    codes[owners[known]] = levels
    if len(torn := owners[known][codes[owners[known]] != levels]):
        both = [value.decode() for value in values.filter(to_arrow(owners == torn[0])).to_pylist()]
        raise InputError(
            f'{_name(reading)} gives "{items[torn[0]].as_py().decode()}" more than one '
            f"{reading.level}: {listed(both)}. Keep one."
        )
    if len(items) and not known.any():
        raise InputError(
            f'{_name(reading)} has a {reading.level} for no item, not even "'
            f'{items[0].as_py().decode()}". Check that its key holds the items as they are spelled.'
        )
    work.reserve("lookup rows", 0, "")
    return Levels(table.labels(), codes)


def by_level(work: Coordinator, merged: Merged, levels: Levels) -> Merged:
    """The vocabulary of the levels, with no counts yet."""
    level_of = np.append(levels.codes, DROPPED)
    codes = [
        work.put(Values(level_of.take(own.load().values, mode="clip"))) for own in merged.codes
    ]
    return Merged(levels.labels, np.zeros(len(levels.labels), np.int64), codes)


def names_by_level(work: Coordinator, items: pa.Array, levels: Levels, tallies: Tallies) -> Tallies:
    """The same tallies, with each item replaced by its level."""
    keys, names, counts = merge_pairs(work, tallies, "names")
    codes = np.append(levels.codes, DROPPED).take(positions_in(items, keys), mode="clip")
    kept = codes != DROPPED
    pairs = Pairs(
        levels.labels.take(to_arrow(codes[kept])), names.filter(to_arrow(kept)), counts[kept]
    )
    return [put_pairs(work, pairs)]


def _name(reading: Reading) -> str:
    return str(reading.lookup) if isinstance(reading.lookup, Path) else "The lookup"


def _tables(work: Coordinator, reading: Reading) -> Iterator[Table]:
    named = [name for name in (reading.item, reading.item_name, reading.level) if name is not None]
    own = Reading(layout="table", ignore_column=tuple(named), encoding=reading.encoding)
    try:
        for table in open_each(work, reading.lookup, own):
            if not isinstance(table, Table) or not table.columns:
                raise InputError(f"{_name(reading)} is empty. Check that it is the right table.")
            yield table
    except AmbiguousInputError as error:
        raise InputError(f"{error.cause} Save the lookup as a plain table of its own.") from None


def _tally(
    work: Coordinator, table: Table, key: int, columns: list[int], reading: Reading
) -> list[Tallies]:
    tallies: list[Tallies] = [[] for _ in columns]
    for part in table.parts(sorted({key, *columns})):
        for rows in filter(len, part.rows(work)):
            for column, found in zip(columns, tallies, strict=True):
                try:
                    (tally := NameTally()).add(
                        flat_column(rows, key), flat_column(rows, column), Cleaner.of(reading)
                    )
                except BadCellError as error:
                    raise rows.explain(error) from None
                found += [put_pairs(work, pairs) for pairs in [tally.pairs()] if pairs]
    return tallies
