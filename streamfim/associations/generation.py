"""The rules of any number of itemsets, block by block.

While all the itemsets fit in one index, a single round gives every rule. Otherwise each block of
itemsets asks for the sides that it lacks, one round for each length of consequent.
"""

from typing import NamedTuple

from streamfim.associations.consequents import Known, allocate_growth, grow_rules
from streamfim.associations.constraints import (
    certain_rules,
    constraints_of,
    meeting_thresholds,
    roles_of,
)
from streamfim.associations.sides import INDEX_SHARE, Mined, SideCounter, index_bytes
from streamfim.errors import TooManyResultsError
from streamfim.query.rules import RuleQuery
from streamfim.results.rule_table import ROWS_PER_RULE
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import Index, index_rows, merge_duplicates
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

_ADVICE = "raise --min-confidence or set --max-consequent-length"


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
    roles: Stored[Values]
    whole_index: Stored[Index] | None = None


class _BlockTooLargeError(Exception):
    """The sides that a block asks for would not fit in a task."""


def generate_rules(work: Workspace, mined: Mined, query: RuleQuery, max_results: int) -> Parts:
    """The rules that meet the thresholds and the constraints on their sides, in order."""
    table = mined.table
    with work.step("rules") as step:
        roles, counter = roles_of(table.labels, query), SideCounter(work, mined)
        by_item = [work.put(Values(each), narrow=False) for each in (counter.item_counts(), roles)]
        context = _Context(query, table.baskets, max_results, by_item[0], by_item[1])
        size = min(work.memory / 64, max(loaded_bytes(table.parts) / work.workers / 8, 1 << 16))
        surveyed = work.map(
            _cut_blocks, table.parts, size, context, max_results / (len(table) or 1)
        )
        check_size(sum(certain for _, certain in surveyed), max_results)
        blocks = [block for cut, _ in surveyed for block in cut]
        context = context._replace(whole_index=counter.whole_index())
        while True:
            blocks = _grow_blocks(work, blocks, context)
            if not (missing := [part for block in blocks for part in block.missing]):
                return [part for block in blocks for part in block.rules or []]
            step.scans += counter.scans_baskets
            answers = iter(counter.count(missing))
            blocks = [
                _Block(itemsets, sides + [next(answers) for _ in asked], [], rules)
                for itemsets, sides, asked, rules in blocks
            ]


def check_size(rules: float, max_results: int) -> None:
    """Refuse if so many rules are too many."""
    if rules > max_results:
        size = f"{rules:,.0f}" if rules < 1e15 else f"{rules:.0e}"
        raise TooManyResultsError(
            f"There are at least {size} rules, and --max-results is {max_results:,}. Raise the "
            "threshold or --min-confidence, or set --max-consequent-length or --max-length."
        )


def _cut_blocks(
    work: Workspace, part: Stored[Sets], size: float, context: _Context, rules_each: float
) -> tuple[list[_Block], float]:
    """A part's blocks, and a lower bound on its rules if it may have more than its share."""
    blocks, certain = [], 0.0
    for piece in split(part.load(), size):
        blocks.append(_Block(work.put(piece), [], []))
        if 2 ** longest_of(piece) > rules_each:
            certain += certain_rules(piece, context.item_counts.load().values, context.query)
    return blocks, certain


def _grow_blocks(work: Workspace, blocks: list[_Block], context: _Context) -> list[_Block]:
    grown, rules = [], 0
    for results in work.stream(_grow_block, blocks, context):
        grown += results
        rules += sum(row_count(block.rules or []) for block in results) // ROWS_PER_RULE
        check_size(rules, context.max_results)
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
    itemsets, whole = block.itemsets.load(), context.whole_index
    index = whole.load() if whole else index_rows(load_all(block.sides))[0]
    known = Known(index, context.item_counts.load().values, context.roles.load().values)
    longest = longest_of(itemsets)
    growth = allocate_growth(longest, work.allowance // 64)
    purpose = f"Deriving the rules of an itemset of {longest} items"

    def note_missing(sides: Sets) -> Sets:
        size = index_bytes(block.sides + missing.parts) / INDEX_SHARE
        if size > work.memory and len(itemsets.counts) > 1:
            raise _BlockTooLargeError
        work.require(int(size), purpose, _ADVICE)
        return merge_duplicates(sides)

    def keep_wanted(found: Sets) -> Sets:
        if missing.parts or missing.sink.rows[0]:
            return between(found, 0, 0)
        check_size(row_count(rules.parts) // ROWS_PER_RULE, context.max_results)
        return meeting_thresholds(found, context.query, context.baskets)

    with (
        Collector(work, longest, note_missing) as missing,
        Collector(work, longest, keep_wanted) as rules,
    ):
        limits = constraints_of(context.query)
        if not grow_rules(itemsets, known, limits, growth, rules.sink, missing.sink):
            work.require(2 * work.allowance, purpose, _ADVICE)
    if missing.parts:
        return block._replace(missing=missing.parts)
    return block._replace(sides=[], rules=rules.parts)
