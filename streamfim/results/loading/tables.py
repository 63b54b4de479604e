"""A result file as a table again, with its rows in the file's order."""

import contextlib
import sqlite3
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamfim.errors import InputError
from streamfim.query.output import format_of
from streamfim.results.loading.formats import READERS, RULE_COLUMNS
from streamfim.results.measures import DEFAULT_MEASURES, MEASURES
from streamfim.results.rule_table import ROWS_PER_RULE, RuleTable, store_rules
from streamfim.results.table import ItemsetTable, names_column
from streamfim.runtime.arrays import to_arrow, to_numpy
from streamfim.runtime.coordinator import Coordinator
from streamfim.sets.labels import LabelTable, texts_of
from streamfim.sets.recode import codes_for
from streamfim.sets.rows import (
    Parts,
    Sets,
    concatenate,
    from_lengths,
    take,
)
from streamfim.sets.sink import store
from streamfim.store.relabel import relabel


def load_table(work: Coordinator, path: Path, kind: str | None = None) -> ItemsetTable | RuleTable:
    """Read itemsets or rules. `kind` picks between them in a SQLite file that has both.

    A count that the file does not give is 0, and so is a number of baskets that it does not imply.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the name and the current folder.")
    if format_of(path) not in READERS:
        raise InputError(
            f"Cannot load {path}. A result is one of .{', .'.join(map(str, READERS))}."
        )
    try:
        with work.step("load"), contextlib.closing(READERS[format_of(path)](path, kind)) as reader:  # type: ignore[type-var]
            about, columns = next(reader), next(reader)
            rows = _Rows(work, columns, about.pop("baskets", 0))
            for batch in reader:
                rows.add(batch)
            parts, labels, names = rows.finish()
    except (OSError, ValueError, TypeError, LookupError, sqlite3.Error, pa.ArrowException) as error:
        raise InputError(
            f"Cannot load {path} as a result: {str(error).rstrip('.')}. Write it again with "
            "`streamfim mine` or `streamfim rules`."
        ) from error
    about.pop("summary", None)
    if not rows.are_rules:
        return ItemsetTable(parts, labels, rows.baskets, names, about)
    measures = [name for name in columns if name in MEASURES.keys() - DEFAULT_MEASURES]
    about["rule_query"] = {**about.get("rule_query", {}), "measure": measures}
    return RuleTable(parts, labels, rows.baskets, names, about)


class _Rows:
    """Codes the rows of record batches."""

    def __init__(self, work: Coordinator, columns: list[str], baskets: int) -> None:
        self.are_rules = set(RULE_COLUMNS).issubset(columns)
        if not (self.are_rules or "items" in columns) or {"change", "basket"} & {*columns}:
            raise ValueError(f"its columns are {', '.join(columns)[:200] or 'missing'}")
        self.baskets = baskets
        self._work, self._integers = work, False
        self._parts: Parts = []
        self._labels, self._names = LabelTable(), LabelTable()
        self._named = any(name.endswith("_names") for name in columns)
        self._name_of = np.zeros(0, np.uint32)

    def add(self, batch: pa.RecordBatch) -> None:
        if not batch.num_rows:
            return
        if self.are_rules:
            sides = [
                self._sets(batch, side, f"{side}_count") for side in ("antecedent", "consequent")
            ]
            own = from_lengths(np.zeros(batch.num_rows, int), np.empty(0), _counts(batch, "count"))
            interleaved = np.arange(ROWS_PER_RULE * batch.num_rows).reshape(ROWS_PER_RULE, -1).T
            rules = take(concatenate([*sides, own]), interleaved.ravel())
            self._parts += store_rules(self._work, rules)
        else:
            self._parts += store(self._work, self._sets(batch, "items", "count"))
        if not self.baskets and {"count", "support"}.issubset(batch.schema.names):
            row = pc.index(batch["count"], pc.max(batch["count"])).as_py()
            count, support = batch["count"][row].as_py(), batch["support"][row].as_py()
            self.baskets = round(count / support) if support and support > 0 else 0
        size = 2 * (self._labels.nbytes + self._names.nbytes)
        self._work.reserve("loaded labels", size, "Holding the labels of the result")

    def finish(self) -> tuple[Parts, pa.Array, pa.Array | None]:
        """The rows, with their items numbered in the order of the labels, and labels and names."""
        labels = self._labels.labels().cast(pa.large_string())
        labels = labels.cast(pa.int64()) if self._integers else labels
        order = to_numpy(pc.sort_indices(labels))
        parts = relabel(self._work, self._parts, codes_for(order, len(order)))
        names = None
        if self._named:
            names = (
                self._names.labels().cast(pa.large_string()).take(to_arrow(self._name_of[order]))
            )
        return parts, labels.take(to_arrow(order)), names

    def _sets(self, batch: pa.RecordBatch, column: str, counts: str) -> Sets:
        lists = batch[column]
        labels, lengths = lists.flatten(), pc.list_value_length(lists)
        if lists.null_count or labels.null_count or not pc.min(lengths).as_py():
            raise ValueError(f"a row has no {column}")
        self._integers = pa.types.is_integer(labels.type)
        items = self._labels.code(texts_of(labels.cast(pa.string())))
        lengths = to_numpy(lengths)
        pairs = np.sort(np.repeat(np.arange(len(lengths)), lengths) << 32 | items)
        if (pairs[1:] == pairs[:-1]).any():
            raise ValueError("a row has an item twice")
        if self._named:
            self._name_of.resize(len(self._labels), refcheck=False)
            names = batch[names_column(column)].flatten().cast(pa.string())
            self._name_of[items] = self._names.code(texts_of(names))
        return from_lengths(lengths, items, _counts(batch, counts))


def _counts(batch: pa.RecordBatch, column: str) -> np.ndarray | int:
    if column not in batch.schema.names:
        return 0
    if batch[column].null_count or pc.min(batch[column]).as_py() < 0:
        raise ValueError(f"a row has no valid {column}")
    return to_numpy(batch[column].cast(pa.int64()))
