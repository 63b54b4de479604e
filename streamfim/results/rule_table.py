"""How rules are stored, and the columns that they make."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from streamfim.results.measures import DEFAULT_MEASURES, Counts, named_measures
from streamfim.results.table import Columns, Table
from streamfim.runtime.arrays import cut
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Parts, Sets, between, take, where
from streamfim.sets.sink import part_bytes

# A rule is three stored rows: each side with its own count, then no items and the rule's count.
ANTECEDENT, CONSEQUENT, BOTH = range(3)
ROWS_PER_RULE = 3


def counts_of(rules: Sets, baskets: int, stride: int = ROWS_PER_RULE) -> Counts:
    """The four counts of stored rules."""
    by_row = rules.counts.reshape(-1, stride).T
    return Counts(by_row[BOTH], by_row[ANTECEDENT], by_row[CONSEQUENT], baskets)


def confidences_of(rules: Sets) -> np.ndarray:
    """The confidence of each stored rule."""
    return rules.counts[BOTH::ROWS_PER_RULE] / rules.counts[ANTECEDENT::ROWS_PER_RULE]


def sides_of(rules: Sets, side: int, stride: int = ROWS_PER_RULE) -> Sets:
    """The antecedents or the consequents of stored rules."""
    return take(rules, np.arange(side, len(rules.counts), stride, dtype=np.uint32))


def itemsets_in(rules: Sets) -> Sets:
    """For each stored rule, its two sides one after the other, with the rule's count."""
    offsets, counts = rules.offsets[::ROWS_PER_RULE], rules.counts[BOTH::ROWS_PER_RULE]
    return Sets(offsets.copy(), rules.items, counts.copy())


def take_rules(rules: Sets, chosen: np.ndarray) -> Sets:
    """The stored rules with these numbers."""
    return take(rules, (chosen[:, None] * ROWS_PER_RULE + np.arange(ROWS_PER_RULE)).ravel())


def rules_where(rules: Sets, chosen: np.ndarray, stride: int = ROWS_PER_RULE) -> Sets:
    """The stored rules for which `chosen` is true."""
    return where(rules, np.repeat(chosen, stride))


def store_rules(work: Workspace, rules: Sets, stride: int = ROWS_PER_RULE) -> Parts:
    """Keep rules as parts, none of them empty."""
    sizes = np.diff(rules.offsets[::stride]) * np.int64(ITEM_BYTES) + stride * ROW_BYTES
    pieces = cut(sizes, part_bytes(work))
    return [work.put(between(rules, each.start * stride, each.stop * stride)) for each in pieces]


class RuleTable(Table):
    """Rules with their measures, which are worked out as they are read."""

    stride = ROWS_PER_RULE

    @property
    def further_measures(self) -> list[str]:
        """The measures that were asked for, beyond those that every result has."""
        query = self.about.get("rule_query", {})
        asked = [*["p_value"] * ("max_p_value" in query), *query.get("measure", [])]
        return [name for name in named_measures(asked) if name not in DEFAULT_MEASURES]

    def with_measures(self, names: Iterable[str]) -> Self:
        """The same rules with these columns too."""
        query = dict(self.about.get("rule_query", {}))
        query["measure"] = [*query.get("measure", []), *names]
        return dataclasses.replace(self, about={**self.about, "rule_query": query})

    def columns(self, stored: Sets) -> Columns:
        counts = counts_of(stored, self.baskets, self.stride)
        return {
            "antecedent": sides_of(stored, ANTECEDENT, self.stride),
            "consequent": sides_of(stored, CONSEQUENT, self.stride),
            "count": stored.counts[BOTH :: self.stride],
            "antecedent_count": stored.counts[ANTECEDENT :: self.stride],
            "consequent_count": stored.counts[CONSEQUENT :: self.stride],
            **{name: counts.measure(name) for name in (*DEFAULT_MEASURES, *self.further_measures)},
        }
