"""A result file as a table again, with its rows in the file's order."""

import itertools
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import AmbiguousInputError
from streamfim.readers.cells.cleaning import BadCellError
from streamfim.readers.tables.columns import column_key, listed
from streamfim.readers.tables.table import Part
from streamfim.readers.tables.table import Table as FileTable
from streamfim.results.loading.blocks import ITEMSET_SIDES, RULE_SIDES, Block, Form, read_blocks
from streamfim.results.loading.opening import open_result
from streamfim.results.measures import DEFAULT_MEASURES, MEASURES
from streamfim.results.rule_table import RuleTable
from streamfim.results.table import ItemsetTable, names_column
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import codes_for
from streamfim.sets.rows import Parts, Sets
from streamfim.store.vocabulary import as_text, in_label_order, merge_vocabularies

_RULE_COLUMNS = [*RULE_SIDES, "count", *RULE_SIDES.values()]
_FAILURES = (InputError, BadCellError, OSError, ValueError, sqlite3.Error, pa.ArrowException)
_ROUNDED = "the supports are missing or rounded, so the number of baskets is unknown"
# The supports must fit a number of baskets twenty times better than they would fit the next.
_CERTAINTY = 20


def load_table(work: Coordinator, path: Path, kind: str | None = None) -> ItemsetTable | RuleTable:
    """Read itemsets or rules. `kind` picks between them in a SQLite file that has both.

    A count that the file does not give is 0, and so is a number of baskets that it does not imply.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the name and the current folder.")
    try:
        with work.step("load"):
            return _load(work, path, kind)
    except _FAILURES as error:
        raise InputError(
            f"Cannot load {path} as a result: {_cause(error).removeprefix(f'{path}, ')}. Mend it, "
            "or write it again with `streamfim mine` or `streamfim rules`."
        ) from error


def _cause(error: Exception) -> str:
    """What went wrong, without the readers' advice, whose options are for baskets."""
    told = error.args[-1] if isinstance(error, BadCellError) else error
    told = error.cause if isinstance(error, AmbiguousInputError) else told
    return str(told).rsplit(". ", isinstance(error, InputError | BadCellError))[0].rstrip(".")


def _load(work: Coordinator, path: Path, kind: str | None) -> ItemsetTable | RuleTable:
    with open_result(work, path, kind) as (file, about):
        names = [column_key(name).replace(" ", "_") for name in file.columns]
        if not names and file.form == "JSON Lines":  # It has no rows, and so is of any kind.
            form = _form_of(file, _RULE_COLUMNS if kind == "rules" else ["items"])
            file_parts: Iterable[Part] = []
        else:
            form = _form_of(file, names)
            if about.get("baskets"):
                form.columns.pop("support", None)
            file_parts = file.parts([*form.columns.values()])
        blocks = list(itertools.chain(*work.stream_here(read_blocks, file_parts, form)))
    about.pop("summary", None)
    baskets = about.pop("baskets", 0) or _implied_baskets(blocks)
    parts, labels, item_names = _united(work, blocks, form)
    if form.sides is ITEMSET_SIDES:
        if parts and not baskets and "support" in names:
            about["notes"] = [f"In {path}, {_ROUNDED}."]
        return ItemsetTable(parts, labels, baskets, item_names, about)
    if parts and not baskets:
        raise ValueError(_ROUNDED)
    measures = [name for name in names if name in MEASURES.keys() - DEFAULT_MEASURES]
    about["rule_query"] = {**about.get("rule_query", {}), "measure": measures}
    return RuleTable(parts, labels, baskets, item_names, about)


def _form_of(file: FileTable, names: list[str]) -> Form:
    are_rules = set(_RULE_COLUMNS).issubset(names)
    if not (are_rules or "items" in names) or {"change", "basket"} & {*names}:
        raise ValueError(
            f"its columns are {listed(file.columns)}, where itemsets need items, and rules need "
            f"{listed(_RULE_COLUMNS)}"
        )
    wanted = [*(_RULE_COLUMNS if are_rules else ["items", "count"]), "support"]
    wanted += map(names_column, RULE_SIDES if are_rules else ITEMSET_SIDES)
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f"it has two columns named {twice[0]}")
    columns = {name: number for number, name in enumerate(names) if name in wanted}
    # A support is at most 1, so a mark in it is the decimal one.
    place = columns.get("support")
    supports = [] if place is None else [cell for row in file.sample() for cell in row[place:][:1]]
    has_commas = any("," in each for each in supports) if supports else file.separator == ";"
    return Form(columns, "comma" if has_commas else "point")


def _implied_baskets(blocks: list[Block]) -> int:
    """The number that divides the counts into their supports, unless those were rounded."""
    sample = np.hstack([np.empty((2, 0)), *(block.sample for block in blocks)])
    counts, supports = sample[:, np.isfinite(sample[1])]
    if not len(counts) or not 0 < (highest := supports[counts.argmax()]) <= 1:
        return 0
    baskets = round(counts.max() / highest)
    error = np.abs(counts - supports * baskets).max()
    return baskets if _CERTAINTY * error < highest else 0


def _united(
    work: Coordinator, blocks: list[Block], form: Form
) -> tuple[Parts, pa.Array, pa.Array | None]:
    """The rows, with their items numbered in the order of the labels, and labels and names."""
    labels, _, codes = merge_vocabularies(work, [each.labels for each in blocks], "loaded labels")
    labels, order = in_label_order(labels, bool(blocks) and all(b.integers for b in blocks))
    items = codes_for(order, len(order))
    codes = [work.put(Values(items[each.load().values])) for each in codes]
    work.reserve("loaded labels", labels.nbytes, "Holding the labels of the result")
    names = None
    if form.is_named:
        tallies = [block.names for block in blocks if block.names]
        names, _, name_codes = merge_vocabularies(work, tallies, "loaded names")
        for own, named in zip(codes, name_codes, strict=True):
            items[own.load().values] = named.load().values
        names = as_text(names).take(to_arrow(items))
    jobs = [(part, own) for block, own in zip(blocks, codes, strict=True) for part in block.parts]
    return list(work.stream_here(_renumbered, jobs, form.stride)), labels, names


def _renumbered(
    work: Workspace, job: tuple[Stored[Sets], Stored[Values]], stride: int
) -> Stored[Sets]:
    sets = job[0].load()
    items = job[1].load().values[sets.items]

    def sorted_within(offsets: np.ndarray) -> np.ndarray:
        rows = np.repeat(np.arange(len(offsets) - 1) << 32, np.diff(offsets))
        return np.sort(rows | items, kind="stable")  # That kind is quick on sorted input.

    pairs = sorted_within(sets.offsets[::stride])
    if (pairs[1:] == pairs[:-1]).any():
        raise ValueError("a row has an item twice")
    pairs = sorted_within(sets.offsets) if stride > 1 else pairs
    return work.put(sets._replace(items=pairs.astype(np.uint32)))
