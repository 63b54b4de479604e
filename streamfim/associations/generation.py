"""The rules of any number of itemsets, block by block.

While one index holds every side, a single round gives all the rules. Otherwise the blocks ask for
the sides that they lack, one round for each length of consequent.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamfim.associations.consequents import OUTGROWN, allocate_growth, grow_rules
from streamfim.associations.constraints import (
    certain_rules,
    check_size,
    constraints_of,
    meeting_thresholds,
    roles_of,
)
from streamfim.associations.lookup import OPEN, Lookup
from streamfim.associations.sides import Mined, SideCounter
from streamfim.query.rules import RuleQuery
from streamfim.results.rule_table import ROWS_PER_RULE
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import Index
from streamfim.sets.rows import Parts, Sets, between, loaded_bytes, longest_of, row_count, split
from streamfim.sets.sink import Collector

_JOBS_PER_WORKER = 8
_SMALLEST_BLOCK_BYTES = 1 << 16
_PURPOSE = "Deriving the rules of an itemset of {} items"
_ADVICE = "raise --min-confidence or set --max-consequent-length"


class _Block(NamedTuple):
    """Consecutive itemsets, with the answers of each round so far, until they have their rules."""

    itemsets: Stored[Sets]
    answers: list[list[Stored[Values]]]
    questions: Parts
    rules: Parts | None = None


class _Context(NamedTuple):
    query: RuleQuery
    baskets: int
    max_results: int
    item_counts: Stored[Values]
    roles: Stored[Values]


def generate_rules(work: Workspace, mined: Mined, query: RuleQuery, max_results: int) -> Parts:
    """The rules that meet the thresholds and the constraints on their sides, in order."""
    table = mined.table
    with work.step("rules") as step:
        roles = work.put(Values(roles_of(table.labels, query)))
        counter = SideCounter(work, mined)
        item_counts = work.put(Values(counter.item_counts()), narrow=False)
        context = _Context(query, table.baskets, max_results, item_counts, roles)
        size = max(
            loaded_bytes(table.parts) / work.workers / _JOBS_PER_WORKER, _SMALLEST_BLOCK_BYTES
        )
        cuts = work.map(_cut_blocks, table.parts, size, context, max_results / (len(table) or 1))
        check_size(sum(certain for _, certain in cuts), max_results)
        blocks, index = [block for cut, _ in cuts for block in cut], counter.index()
        while any(block.rules is None for block in blocks):
            blocks = _grow_blocks(work, blocks, index, context)
            questions = [part for block in blocks for part in block.questions]
            step.scans += bool(questions) and counter.scans_baskets
            given = iter(counter.count(questions) if questions else [])
            blocks = [
                _Block(itemsets, [*answers, [next(given) for _ in asked]], [], rules)
                for itemsets, answers, asked, rules in blocks
            ]
        return [part for block in blocks for part in block.rules or []]


def _cut_blocks(
    work: Workspace, part: Stored[Sets], size: float, context: _Context, rules_each: float
) -> tuple[list[_Block], float]:
    """A part's blocks, and a lower bound on its rules if it may have more than its share."""
    itemsets, certain = part.load(), 0.0
    if 2 ** longest_of(itemsets) > rules_each:
        certain = certain_rules(itemsets, context.item_counts.load().values, context.query)
    pieces = [part] if part.loaded_bytes <= size else map(work.put, split(itemsets, size))
    return [_Block(piece, [], []) for piece in pieces], certain


def _grow_blocks(
    work: Workspace, blocks: list[_Block], index: Stored[Index], context: _Context
) -> list[_Block]:
    size = math.ceil(len(blocks) / work.workers / _JOBS_PER_WORKER)
    jobs = [blocks[start : start + size] for start in range(0, len(blocks), size)]
    grown: list[_Block] = []
    for results in work.stream(_grow_job, jobs, index, context):
        grown += results
        check_size(_rule_count(grown), context.max_results)
    return grown


def _rule_count(blocks: list[_Block]) -> int:
    return sum(row_count(block.rules or []) for block in blocks) // ROWS_PER_RULE


def _grow_job(
    work: Workspace, blocks: list[_Block], index: Stored[Index], context: _Context
) -> list[_Block]:
    grower = _Grower(work, index.load(), context)
    return [grown for block in blocks for grown in grower.grow(block)]


class _Grower:
    """One task's part in one round."""

    def __init__(self, work: Workspace, index: Index, context: _Context) -> None:
        self._work, self._index, self._context = work, index, context
        self._item_counts = context.item_counts.load().values
        self._limits = constraints_of(context.query, context.roles.load().values)
        self._found = 0

    def grow(self, block: _Block) -> Iterator[_Block]:
        """Give a block its rules, or else its questions, cut so that the answers will fit."""
        if block.rules is not None:
            yield block
            return
        itemsets, stored = block.itemsets.load(), [part for each in block.answers for part in each]
        self._work.require(2 * loaded_bytes(stored), _PURPOSE.format(longest_of(itemsets)), _ADVICE)
        answers = np.concatenate([np.empty(0, np.int64), *(part.read("values") for part in stored)])
        sizes = [sum(part.size("values") for part in each) for each in block.answers]
        places, rows = starts_of(np.array(sizes))[:-1], len(itemsets.counts)
        while len(itemsets.counts):
            before = places.copy()
            taken, questions, rules = self._grow_first(itemsets, answers, places)
            if rules is not None:
                yield _Block(block.itemsets, [], [], rules)
            elif taken == rows:
                yield block._replace(questions=questions)
            else:
                used = [
                    [self._work.put(Values(answers[a:b]))]
                    for a, b in zip(before, places, strict=True)
                ]
                yield _Block(self._work.put(between(itemsets, 0, taken)), used, questions)
            itemsets = between(itemsets, taken, len(itemsets.counts))

    def _grow_first(
        self, itemsets: Sets, answers: np.ndarray, places: np.ndarray
    ) -> tuple[int, Parts, Parts | None]:
        work, context, longest = self._work, self._context, longest_of(itemsets)
        growth = allocate_growth(longest, work.allowance // 64, work.memory // 128)
        tally = np.zeros(2, np.int64)

        def keep_wanted(found: Sets) -> Sets:
            if tally[OPEN]:
                return between(found, 0, 0)
            wanted = meeting_thresholds(found, context.query, context.baskets)
            self._found += len(wanted.counts) // ROWS_PER_RULE
            check_size(self._found, context.max_results)
            return wanted

        with Collector(work, longest) as questions, Collector(work, longest, keep_wanted) as rules:
            lookup = Lookup(self._index, self._item_counts, answers, places, tally, questions.sink)
            taken = grow_rules(itemsets, lookup, self._limits, growth, rules.sink)
            if taken == OUTGROWN:
                work.require(2 * work.allowance, _PURPOSE.format(longest), _ADVICE)
        return taken, questions.parts, None if tally[OPEN] else rules.parts
