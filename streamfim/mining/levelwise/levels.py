"""What the algorithms share of going level by level.

A level is rows of ranks, each rarest first, sorted by their items.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from streamfim.counting.pairs import PairCounts, count_pairs, plan_pairs
from streamfim.counting.ranking import Ranking
from streamfim.mining.limits import BORDER
from streamfim.mining.watch import Watch
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import BY_ITEMS, sort_sets
from streamfim.sets.recode import recode
from streamfim.sets.rows import Parts, Sets, from_lengths, where
from streamfim.sets.runs import StoredRun
from streamfim.sets.sink import store
from streamfim.store.baskets import Chunk


class Scannable(Protocol):
    """All the baskets of a run, or those of a projection."""

    @property
    def count(self) -> int: ...

    @property
    def chunks(self) -> Sequence[Chunk]: ...


def frequent_pairs(
    work: Workspace, baskets: Scannable, ranking: Ranking, counter: str, watch: Watch
) -> PairCounts:
    """Level 2, as a step of the profile. For the negative border, every pair that occurs."""
    items, limits = len(ranking.items), watch.limits
    min_count = 1 if limits.kind == BORDER and limits.min_length <= 2 else watch.min_count

    def count() -> PairCounts:
        plan = plan_pairs(ranking.counts, baskets.count, counter, work.memory)
        with work.step("pairs", level=2, counter=plan.counter, scans=1) as step:
            step.candidates, step.details = items * (items - 1) // 2, plan._asdict()
            counted = count_pairs(work, baskets.chunks, ranking, plan, min_count, watch)
            step.frequent = count_reaching([run.record for run in counted.pairs], watch.min_count)
        return counted

    return watch.resumable(work, f"pairs {baskets.count} {items}", count)


def count_reaching(records: Sequence[Stored], min_count: int) -> int:
    """How many of the records' counts reach this one."""
    return sum(int(np.count_nonzero(record.read("counts") >= min_count)) for record in records)


def pair_level(work: Workspace, run: StoredRun, min_count: int) -> Parts:
    """The pairs of one run that reach the count, as their stretch of level 2."""
    pairs = run.record.load()
    rarer = np.repeat(np.array(run.keys, np.uint32), np.diff(pairs.starts))
    items = np.column_stack([rarer, pairs.partners]).ravel()
    rows = from_lengths(np.full(len(rarer), 2), items, pairs.counts)
    return store(work, sort_sets(where(rows, rows.counts >= min_count), BY_ITEMS))


def reaching(work: Workspace, part: Stored[Sets], min_count: int) -> Parts:
    """The rows that have at least this count."""
    sets = part.load()
    return store(work, where(sets, sets.counts >= min_count))


def as_rows(work: Workspace, part: Stored[Sets], items: Stored[Values], watch: Watch) -> Parts:
    """Rows of ranks as rows of the result, where they are wanted."""
    return store(work, watch.keep(recode(part.load(), items.load().values)))
