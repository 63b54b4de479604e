"""Recommending items from rules."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from streamfim.api.reading import read_baskets
from streamfim.api.result import Result
from streamfim.api.run import Run
from streamfim.associations.numbering import numbered_baskets
from streamfim.associations.recommending import applicable, index_ranked, recommend_items
from streamfim.associations.rule_index import IndexedRules
from streamfim.errors import InputError, UsageError
from streamfim.query import values
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.rules import Recommending, measure_name
from streamfim.query.wording import counted
from streamfim.results.loading.tables import load_table
from streamfim.results.measures import named_measures, sorting_measure
from streamfim.results.rule_table import RuleTable
from streamfim.runtime.arrays import to_arrow
from streamfim.sets.recode import DROPPED
from streamfim.store.baskets import Baskets
from streamfim.store.vocabulary import positions_in

# By the measure that ranks, and the rough size of a task.
Indexes = dict[tuple[str, int], list[IndexedRules]]


class Recommendations(Result):
    """For each basket in turn, the items that it lacks, best first, each with its rule.

    >>> found = streamfim.rules([["milk", "bread"], ["milk"]], min_count=1)
    >>> found.recommend(["bread"])
    basket  item  rule          count  support  confidence   lift
    1       milk  bread → milk      1   0.5000       1.000  1.000
    1 row
    """

    _row_name = "Recommendation"


def recommend(rules: Any, items: Any = None, **options: Any) -> Recommendations:
    """Rank the items that rules suggest for one basket of `items`, or for a source of `baskets`.

    `rules` is a result or a file of rules. `sort` is the measure that ranks, confidence by default,
    and `top` the most items for a basket. The options for reading and resources are `mine`'s.

    >>> streamfim.rules([["milk", "bread"], ["milk"]], min_count=1).write("rules.parquet")
    >>> found = recommend("rules.parquet", baskets=[["bread"], ["tea"], ["milk", "tea"]])
    >>> [(row.basket, row.item) for row in found]
    [(1, 'milk'), (3, 'bread')]
    """
    if hasattr(rules, "recommend"):
        return rules.recommend(items, **options)
    if not isinstance(rules, str | os.PathLike):
        raise UsageError("Recommending takes rules, or the path of a file of rules.")
    request, path = Request(items, options), values.path(rules)
    profile = request.run.resources.profile
    if profile and profile.resolve() == path.resolve():
        raise UsageError(f"{profile} is an input, and would be overwritten. Choose another name.")
    with request.run.working() as work:
        table = load_table(work, path, "rules")
        if not isinstance(table, RuleTable):
            raise InputError(f"{path} holds itemsets. Write rules with `streamfim rules`.")
        return request.answer(table, [path], None)


class Request:
    """The checked arguments of one call."""

    def __init__(self, items: Any, options: Mapping[str, Any]) -> None:
        refuse_unknown(options.keys() - {"baskets", "sort"}, Recommending, Reading, Resources)
        self._query, self._source = Recommending.among(options), options.get("baskets")
        self._is_one_basket = items is not None
        if self._is_one_basket == (self._source is not None):
            raise UsageError("Give either the items of one basket, or --baskets with many.")
        if self._is_one_basket:
            many = isinstance(items, Iterable) and not isinstance(items, str | bytes)
            self._source = [list(items) if many else [items]]
        self._sort = measure_name(options.get("sort") or "confidence")
        self._measures = [*named_measures(self._query.measure), *sorting_measure(self._sort)]
        self.run = Run(self._source, options)

    def answer(self, rules: RuleTable, files: list[Path], kept: Indexes | None) -> Recommendations:
        """Recommend from rules that came of these files. `kept` holds an index between calls."""
        work, rules = self.run.work, rules.with_measures(self._measures)
        baskets, codes = self._read(rules.labels)
        self.run.inputs = [*self.run.inputs, *files]
        if kept is None:
            rules, kept = applicable(work, rules, codes[codes != DROPPED]), {}
        key = self._sort, work.memory.bit_length()
        if (blocks := kept.get(key)) is None:
            kept.clear()
            blocks = kept[key] = index_ranked(work, rules, self._sort)
        numbered, ids = numbered_baskets(work, baskets, codes)
        found = recommend_items(work, rules, blocks, numbered, self._query.top)
        return Recommendations(self.run, dataclasses.replace(found, ids=ids))

    def _read(self, labels: pa.Array) -> tuple[Baskets, np.ndarray]:
        """The baskets, and for each of their items its place among these labels."""
        baskets = read_baskets(self.run, self._source, keep_ids=True)
        codes = positions_in(labels.cast(pa.large_string()), baskets.labels.cast(pa.large_string()))
        if self._is_one_basket:
            self.run.summary.clear()
        if len(unknown := baskets.labels.filter(to_arrow(codes == DROPPED))):
            named = ", ".join(f'"{str(label)[:80]}"' for label in unknown[:3].to_pylist())
            self.run.summary.append(
                f"The rules do not know {counted(len(unknown), 'item')} of {len(codes):,}: {named}"
                + (" and others." if len(unknown) > 3 else ".")
            )
        return baskets, codes
