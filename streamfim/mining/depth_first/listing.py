"""The members of families, in the order of the result.

The members of a family share its count. So it is the families that are dealt into ranges of counts,
and the far more numerous members are listed and sorted where they belong. A count with many members
is listed a few lengths at a time.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.mining.depth_first.families import member_counts
from streamfim.mining.depth_first.members import members_of
from streamfim.mining.limits import NO_LIMIT, Goal
from streamfim.mining.watch import Watch
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.merge import rows_of_key
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.rows import (
    Parts,
    Sets,
    from_lengths,
    lengths_of,
    load_all,
)
from streamfim.sets.runs import StoredRun
from streamfim.sets.sort import (
    FASTEST_RANGE_BYTES,
    InResultOrder,
    scatter_by_range,
    sort_parts,
    sorting_bytes,
)

_MARKS_PER_JOB = 64


class _Place(NamedTuple):
    """A place in the result. Places sort as they come there."""

    negated_count: int
    length: int


class _Job(NamedTuple):
    """The members of some lengths, of the families that have one key."""

    key: int
    shortest: int
    longest: int


def list_in_order(work: Workspace, families: Parts, watch: Watch) -> Parts:
    """The wanted itemsets of the families."""
    starts = _job_starts(work, families, watch.goal)
    if not starts:
        return InResultOrder(_list_families(work, families, watch.goal))
    # An empty row comes before all the others of its count.
    counts = np.array([-start.negated_count for start in starts if not start.length])
    splitters = from_lengths(np.zeros_like(counts), counts[:0], counts)
    runs, jobs = scatter_by_range(work, families, splitters, RESULT_ORDER), [_Job(0, 0, NO_LIMIT)]
    for start in starts:
        if start.length:
            jobs[-1] = jobs[-1]._replace(longest=start.length - 1)
        jobs.append(_Job(jobs[-1].key + (not start.length), start.length, NO_LIMIT))
    return InResultOrder(work.flat_map(_list_job, jobs, runs, watch.goal))


def _job_starts(work: Workspace, families: Parts, goal: Goal) -> list[_Place]:
    """Where each job but the first starts. A count that is cut has jobs of its own."""
    limit = min(FASTEST_RANGE_BYTES, work.memory / 4)
    step = limit / _MARKS_PER_JOB
    tallies: Counter[_Place] = Counter()
    for drawn in work.stream(_marks, work.group(families, work.memory / 8, 1), goal, step):
        tallies.update(drawn)
    marks, starts = sorted(tallies), set()
    sizes = np.array([tallies[mark] * step for mark in marks])
    for job in work.divide(sizes, limit, jobs_each=2)[1:] if sizes.sum() > limit / 2 else []:
        count, _ = mark = marks[job.start]
        starts.add(_Place(count, 0))
        if marks[job.start - 1].negated_count == count:
            starts |= {mark, _Place(count + 1, 0)}
    return sorted(starts)


def _marks(work: Workspace, parts: Sequence[Stored[Sets]], goal: Goal, step: float) -> Counter:
    """The places of members drawn at random, each for about `step` bytes that are to be sorted."""
    families, random = load_all(parts), np.random.default_rng(0)
    lengths = lengths_of(families)
    members = member_counts(families, goal) * (families.counts >= goal.min_count[0])
    items = lengths + members * lengths.clip(max=goal.max_length)
    ends = np.cumsum(sorting_bytes(members, items))
    drawn = np.searchsorted(ends, np.arange(step / 2, ends[-1], step))
    # Each perfect extension doubles the members, and is in half of them.
    left_out = random.binomial(np.log2(members[drawn].clip(min=1)).astype(int), 0.5)
    lengths = (lengths[drawn] - left_out).clip(goal.min_length, goal.max_length)
    return Counter(map(_Place, (-families.counts[drawn]).tolist(), lengths.tolist()))


def _list_job(work: Workspace, job: _Job, runs: list[StoredRun], goal: Goal) -> Parts:
    shortest, longest = max(job.shortest, goal.min_length), min(job.longest, goal.max_length)
    lengths = goal._replace(min_length=shortest, max_length=longest)
    return _list_families(work, rows_of_key(work, runs, job.key), lengths)


def _list_families(work: Workspace, families: Parts, goal: Goal) -> Parts:
    members = work.flat_map(members_of, work.group(families, work.memory / 4), goal)
    return sort_parts(work, members, RESULT_ORDER)
