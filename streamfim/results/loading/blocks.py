"""A block of a result file's rows, stored under codes of its own."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.cells.cleaning import Cleaner, as_bytes, end_to_end, is_filled
from streamfim.readers.tables.table import Part, Rows
from streamfim.results.loading.cells import (
    BadRowError,
    Lists,
    read_counts,
    read_floats,
    read_lists,
    require_all,
)
from streamfim.results.rule_table import ROWS_PER_RULE, store_rules
from streamfim.results.table import names_column
from streamfim.runtime.arrays import starts_of, to_arrow
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, from_lengths, interleave
from streamfim.store.vocabulary import Vocabulary

# Each set of a row, with the column of its count.
ITEMSET_SIDES = {"items": "count"}
RULE_SIDES = {"antecedent": "antecedent_count", "consequent": "consequent_count"}
_SAMPLED_ROWS = 32


class Form(NamedTuple):
    """The number of each column that is read, and the decimal mark of a text."""

    columns: dict[str, int]
    decimal: str

    @property
    def sides(self) -> dict[str, str]:
        """The sets of a row."""
        return ITEMSET_SIDES if "items" in self.columns else RULE_SIDES

    @property
    def stride(self) -> int:
        """How many stored rows make one of the file's."""
        return 1 if "items" in self.columns else ROWS_PER_RULE

    @property
    def is_named(self) -> bool:
        """Do the items have names?"""
        return all(names_column(side) in self.columns for side in self.sides)


class Block(NamedTuple):
    """The rows, each code's label and name, and some counts over their supports."""

    parts: Parts
    labels: Stored[Vocabulary]
    names: Stored[Vocabulary] | None
    integers: bool
    sample: np.ndarray


def read_blocks(work: Workspace, part: Part, form: Form) -> list[Block]:
    """Read a part of the file."""
    blocks = []
    for rows in filter(len, part.rows(work)):
        try:
            blocks.append(_read_block(work, rows, form))
        except BadRowError as error:
            raise ValueError(f"{rows.place(error.args[0])} has no {error.args[1]}") from None
    return blocks


def _read_block(work: Workspace, rows: Rows, form: Form) -> Block:
    def counts(name: str) -> np.ndarray:
        if name not in form.columns:
            return np.zeros(len(rows), np.int64)
        return read_counts(rows.column(form.columns[name]), form.decimal, name)

    lists = [read_lists(rows.column(form.columns[side]), side) for side in form.sides]
    firsts = starts_of(np.array([len(each.values) for each in lists]))
    sides = [
        from_lengths(each.lengths, each.codes + np.uint32(first), counts(name))
        for each, first, name in zip(lists, firsts, form.sides.values(), strict=False)
    ]
    if form.sides is RULE_SIDES:
        sides.append(from_lengths(np.zeros(len(rows), np.uint32), np.empty(0), counts("count")))
    labels = Cleaner()(pa.concat_arrays([as_bytes(each.values) for each in lists]))
    if not is_filled(labels).all():
        raise ValueError("it has an empty item")
    names = None
    if form.is_named:
        named = zip(lists, map(names_column, form.sides), strict=True)
        names = [_names_of(each, rows.column(form.columns[name]), name) for each, name in named]
    return Block(
        store_rules(work, interleave(sides), form.stride),
        _put_texts(work, labels),
        _put_texts(work, Cleaner()(pa.concat_arrays(names))) if names else None,
        all(pa.types.is_integer(each.values.type) for each in lists),
        _sample(rows, form, sides[-1].counts),
    )


def _names_of(items: Lists, cells: pa.Array, column: str) -> pa.Array:
    names = read_lists(cells, column)
    require_all(names.lengths == items.lengths, "name for each item")
    places = np.empty(len(items.values), np.uint32)
    places[items.codes] = names.codes
    return as_bytes(names.values).take(to_arrow(places))


def _put_texts(work: Workspace, texts: pa.Array) -> Stored[Vocabulary]:
    return work.put(Vocabulary(*end_to_end(texts), np.ones(len(texts), np.int64)))


def _sample(rows: Rows, form: Form, counts: np.ndarray) -> np.ndarray:
    if "support" not in form.columns:
        return np.empty((2, 0))
    chosen = np.append(np.arange(0, len(counts), len(counts) // _SAMPLED_ROWS + 1), counts.argmax())
    supports = rows.column(form.columns["support"]).take(to_arrow(chosen))
    return np.array([counts[chosen], read_floats(supports, form.decimal)])
