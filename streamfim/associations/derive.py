"""Rules from itemsets, wherever the counts of their sides have to come from.

While all the itemsets fit in one index, a single round gives every rule. Otherwise each block of
itemsets asks for the sides that it lacks, one round for each length of consequent. The answers come
from a join on disk or, for sides that are not rows of the result, from a scan of the baskets.
"""

import functools
from typing import NamedTuple

import numpy as np

from streamfim.associations.consequents import Known, allocate_growth, grow_rules
from streamfim.counting.itemsets import count_itemsets
from streamfim.errors import TooManyResultsError
from streamfim.query.itemsets import ItemsetQuery
from streamfim.query.rules import RuleQuery
from streamfim.results.measures import measure
from streamfim.results.rule_table import ROWS_PER_RULE, RuleTable, counts_of, take_rules
from streamfim.results.table import ItemsetTable
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import INDEX_BYTES_PER_ROW, Index, index_rows, merge_duplicates
from streamfim.sets.join import CountTable
from streamfim.sets.rows import (
    Parts,
    Sets,
    between,
    load_all,
    loaded_bytes,
    longest_of,
    row_count,
    split,
)
from streamfim.sets.sink import Collector
from streamfim.store.baskets import Baskets

_INDEX_SHARE = 0.6


class _Block(NamedTuple):
    """Consecutive itemsets, and their rules once `sides` has every count that they need."""

    itemsets: Stored[Sets]
    sides: Parts
    missing: Parts
    rules: Parts | None = None


class _Context(NamedTuple):
    query: RuleQuery
    baskets: int
    max_results: int
    item_counts: Stored[Values]
    whole_index: Stored[Index] | None


class _BlockTooLargeError(Exception):
    """The sides that a block asks for would not fit in a task."""


def derive_rules(
    work: Workspace, itemsets: ItemsetTable, mined: ItemsetQuery, baskets: Baskets, query: RuleQuery
) -> RuleTable:
    """The rules of the itemsets, in the order of the result."""
    with work.step("rules") as step:
        has_subsets = mined.kind == "all" and mined.min_length <= 2
        whole = has_subsets and _index_bytes(itemsets.parts) <= work.memory * _INDEX_SHARE
        index = work.map(_index_all, [itemsets.parts])[0] if whole else None
        item_counts = work.put(Values(baskets.item_counts), narrow=False)
        context = _Context(query, baskets.count, mined.max_results, item_counts, index)
        size = min(work.memory / 64, max(loaded_bytes(itemsets.parts) / work.workers / 8, 1 << 16))
        blocks = work.flat_map(_blocks_of, itemsets.parts, size)
        table = functools.cache(lambda: CountTable(work, itemsets.parts))
        while True:
            blocks = _grow_blocks(work, blocks, context)
            if not (missing := [part for block in blocks for part in block.missing]):
                break
            step.scans += not has_subsets
            counted = (
                table().with_counts(missing)
                if has_subsets
                else count_itemsets(work, baskets, missing)
            )
            answers = iter(counted)
            blocks = [
                block._replace(
                    sides=block.sides + [next(answers) for _ in block.missing], missing=[]
                )
                for block in blocks
            ]
    parts = [part for block in blocks for part in block.rules or []]
    about = {**itemsets.about, "rule_query": query.given()}
    return RuleTable(parts, itemsets.labels, itemsets.baskets, itemsets.names, about)


def _index_bytes(parts: Parts) -> int:
    return 2 * loaded_bytes(parts) + INDEX_BYTES_PER_ROW * row_count(parts)


def _index_all(work: Workspace, parts: Parts) -> Stored[Index]:
    return work.put(index_rows(load_all(parts))[0], narrow=False)


def _blocks_of(work: Workspace, part: Stored[Sets], size: float) -> list[_Block]:
    return [_Block(work.put(piece), [], []) for piece in split(part.load(), size)]


def _grow_blocks(work: Workspace, blocks: list[_Block], context: _Context) -> list[_Block]:
    grown, rules = [], 0
    for results in work.stream(_grow_block, blocks, context):
        grown += results
        rules += sum(row_count(block.rules or []) for block in results) // ROWS_PER_RULE
        _check_size(rules, context)
    return grown


def _grow_block(work: Workspace, block: _Block, context: _Context) -> list[_Block]:
    """Give a block its rules, or else note what it lacks. One that outgrows the task is halved."""
    if block.rules is not None:
        return [block]
    try:
        return [_grow(work, block, context)]
    except _BlockTooLargeError:
        pass
    itemsets = block.itemsets.load()
    rows = len(itemsets.counts)
    halves = [between(itemsets, 0, rows // 2), between(itemsets, rows // 2, rows)]
    fresh = [_Block(work.put(half), [], []) for half in halves]
    return [grown for half in fresh for grown in _grow_block(work, half, context)]


def _grow(work: Workspace, block: _Block, context: _Context) -> _Block:
    itemsets = block.itemsets.load()
    index = (
        context.whole_index.load() if context.whole_index else index_rows(load_all(block.sides))[0]
    )
    known, longest = Known(index, context.item_counts.load().values), longest_of(itemsets)
    growth = allocate_growth(longest, work.allowance // 64)
    advice = "raise --min-confidence or set --max-length"

    def note_missing(sides: Sets) -> Sets:
        size = _index_bytes(block.sides + missing.parts) / _INDEX_SHARE
        if size > work.memory and len(itemsets.counts) > 1:
            raise _BlockTooLargeError
        work.require(int(size), f"Deriving the rules of an itemset of {longest} items", advice)
        return merge_duplicates(sides)

    def keep_wanted(found: Sets) -> Sets:
        if missing.parts or missing.sink.rows[0]:
            return between(found, 0, 0)
        _check_size(row_count(rules.parts) // ROWS_PER_RULE, context)
        return _meeting_thresholds(found, context)

    with (
        Collector(work, longest, note_missing) as missing,
        Collector(work, longest, keep_wanted) as rules,
    ):
        confidence = context.query.min_confidence
        if not grow_rules(itemsets, known, confidence, growth, rules.sink, missing.sink):
            work.require(
                2 * work.allowance, f"Listing the rules of an itemset of {longest} items", advice
            )
    if missing.parts:
        return block._replace(missing=missing.parts)
    return block._replace(sides=[], rules=rules.parts)


def _meeting_thresholds(rules: Sets, context: _Context) -> Sets:
    counts = counts_of(rules, context.baskets)
    kept = np.ones(len(counts.both), bool)
    for name, least in [("lift", context.query.min_lift), ("interest", context.query.min_interest)]:
        if least is not None:
            kept &= measure(name, counts) >= least
    return rules if kept.all() else take_rules(rules, np.flatnonzero(kept))


def _check_size(rules: int, context: _Context) -> None:
    if rules > context.max_results:
        raise TooManyResultsError(
            f"There are at least {rules:,} rules, and --max-results is {context.max_results:,}. "
            "Raise the threshold or --min-confidence, or set --max-length."
        )
