"""Recommending items from rules."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.api.reading import read_baskets
from streamfim.api.results.base import Result
from streamfim.api.run import Run
from streamfim.associations.numbering import numbered_baskets
from streamfim.associations.one_basket import plain_labels, sorted_positions, stored_basket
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
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts
from streamfim.store.vocabulary import positions_in

_NO_READING = Reading()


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


class Index(NamedTuple):
    """Rules that are ready for more calls, and a workspace that starts no threads for them."""

    blocks: list[IndexedRules]
    work: Workspace


# By the measure that ranks, and the resources.
Indexes = dict[tuple, Index]


class Request:
    """The checked arguments of one call."""

    def __init__(self, items: Any, options: Mapping[str, Any]) -> None:
        refuse_unknown(options.keys() - {"baskets", "sort"}, Recommending, Reading, Resources)
        self._query = Recommending.among(options)
        self._source: Any = options.get("baskets")
        self._is_one_basket = items is not None
        if self._is_one_basket == (self._source is not None):
            raise UsageError("Give either the items of one basket, or --baskets with many.")
        if self._is_one_basket:
            many = isinstance(items, Iterable) and not isinstance(items, str | bytes)
            self._source = [list(items) if many else [items]]
        self._sort = measure_name(options.get("sort") or "confidence")
        self._measures = [*named_measures(self._query.measure), *sorting_measure(self._sort)]
        self.run = Run(self._source, options)
        is_plain = self._is_one_basket and self.run.reading == _NO_READING
        self._labels = plain_labels(self._source[0]) if is_plain else None

    def answer(self, rules: RuleTable, files: list[Path], kept: Indexes | None) -> Recommendations:
        """Recommend from rules that came of these files. `kept` holds an index between calls."""
        run, rules = self.run, rules.with_measures(self._measures)
        key = self._sort, run.resources.memory, run.resources.threads
        index = kept.get(key) if kept else None
        # Starting a run takes ten times as long as the answer for one basket.
        is_quick = self._labels is not None and not run.resources.profile
        with contextlib.nullcontext(index.work) if index and is_quick else run.working() as work:
            baskets, ids, codes = self._read(work, rules.labels)
            if index is None:
                ranked = applicable(work, rules, codes[codes != DROPPED]) if kept is None else rules
                threadless = Workspace(work.scratch, work.allowance, np.zeros(1, np.uint8))
                index = Index(index_ranked(work, ranked, self._sort), threadless)
            found = recommend_items(work, rules, index.blocks, baskets, self._query.top)
        if kept is not None and key not in kept:
            kept.clear()
            kept[key] = index
        run.inputs = [*run.inputs, *files]
        return Recommendations(run, dataclasses.replace(found, ids=ids))

    def _read(self, work: Workspace, known: pa.Array) -> tuple[Parts, Parts, np.ndarray]:
        """The baskets in the codes of the known labels, their ids, and their items' codes."""
        if (labels := self._labels) is not None:
            codes = sorted_positions(known, labels)
            baskets, ids = stored_basket(work, codes), Parts()
        else:
            read = read_baskets(self.run, self._source, keep_ids=True)
            labels, codes = read.labels, positions_in(known, read.labels)
            baskets, ids = numbered_baskets(work, read, codes)
        if self._is_one_basket:
            self.run.summary.clear()
        if len(unknown := np.flatnonzero(codes == DROPPED)):
            named = ", ".join(f'"{str(labels[item])[:80]}"' for item in unknown[:3].tolist())
            self.run.summary.append(
                f"The rules do not know {counted(len(unknown), 'item')} of {len(codes):,}: {named}"
                + (" and others." if len(unknown) > 3 else ".")
            )
        return baskets, ids, codes
