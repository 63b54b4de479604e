"""The lecture's candidate generation, join and prune, for levels that need not fit in memory."""

from collections.abc import Iterator

import numpy as np

from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.rows import (
    Parts,
    Sets,
    allocate,
    between,
    concatenate,
    load_all,
    longest_of,
    row_of,
    same_items,
    where,
)
from streamfim.sets.sink import Collector, Sink, commit, part_bytes, reserve, store


def join_and_prune(work: Workspace, level: Parts) -> Parts:
    """The sorted candidates of the next level, from a sorted level of rows that each descend."""
    if not level:
        return []
    frequent = CountTable(work, level)
    candidates = work.flat_map(_join_part, _whole_prefixes(work, level))
    # The join made two of a candidate's subsets. Each of the others is one look-up.
    for left_out in range(longest_of(level[0].load()) - 1):
        found = frequent.counts_of(work.map(_without, candidates, left_out))
        candidates = work.flat_map(_keep_found, list(zip(candidates, found, strict=True)))
    groups = work.group(candidates, part_bytes(work), jobs_each=1)
    return work.map(_combine, groups)


def _whole_prefixes(work: Workspace, level: Parts) -> Iterator[Stored[Sets]]:
    """The same rows, cut so that those which share all but their last item stay together."""
    carried = allocate(0, 0)
    for part in level:
        sets = concatenate([carried, part.load()])
        prefixes = sets.items.reshape(len(sets.counts), -1)[:, :-1]
        last_group = int(np.argmax((prefixes == prefixes[-1]).all(axis=1)))
        carried = between(sets, last_group, len(sets.counts))
        if last_group:
            yield work.put(between(sets, 0, last_group))
    yield work.put(carried)


def _join_part(work: Workspace, part: Stored[Sets]) -> Parts:
    sets = part.load()
    with Collector(work, longest_of(sets) + 1) as candidates:
        _join(sets, candidates.sink)
    return candidates.parts


def _without(work: Workspace, part: Stored[Sets], position: int) -> Stored[Sets]:
    sets = part.load()
    rows = len(sets.counts)
    items = np.delete(sets.items.reshape(rows, -1), position, axis=1).ravel()
    return work.put(Sets(sets.offsets - np.arange(rows + 1, dtype=np.uint32), items, sets.counts))


def _keep_found(work: Workspace, job: tuple[Stored[Sets], Stored[Values]]) -> Parts:
    return store(work, where(job[0].load(), job[1].load().values != ABSENT))


def _combine(work: Workspace, parts: Parts) -> Stored[Sets]:
    return work.put(load_all(parts))


@kernel
def _join(level: Sets, sink: Sink) -> None:
    first = 0
    for row in range(len(level.counts)):
        items = row_of(level, row)
        if not same_items(items[:-1], row_of(level, first)[:-1]):
            first = row
        for earlier in range(first, row):
            candidate = reserve(sink, len(items) + 1, 1)
            for position in range(len(items)):
                candidate[position] = items[position]
            candidate[len(items)] = level.items[level.offsets[earlier + 1] - 1]
            commit(sink, len(items) + 1, 0)
