"""The first two levels, which every algorithm that scans the chunks shares."""

from collections.abc import Sequence

from streamfim.counting.pairs import PairCounts, count_pairs, plan_pairs
from streamfim.counting.ranking import Ranking
from streamfim.mining.limits import Watch
from streamfim.runtime.workspace import Workspace
from streamfim.store.baskets import Chunk


def frequent_pairs(
    work: Workspace,
    chunks: Sequence[Chunk],
    baskets: int,
    ranking: Ranking,
    counter: str,
    watch: Watch,
) -> PairCounts:
    """Level 2, as a step of the profile."""
    items = len(ranking.items)
    plan = plan_pairs(ranking.counts, baskets, counter, work.memory)
    candidates = items * (items - 1) // 2
    with work.step("pairs", level=2, counter=plan.counter, candidates=candidates, scans=1) as step:
        step.details = plan._asdict()
        counted = count_pairs(work, chunks, ranking, plan, watch.limits.min_count, watch)
        step.frequent = sum(run.record.size("partners") for run in counted.pairs)
    return counted
