"""The lecture's candidates: joined, pruned and counted, for levels that need not fit in memory."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamfim.counting.candidates import count_candidates, survey
from streamfim.mining.levelwise.levels import count_reaching
from streamfim.mining.watch import Watch
from streamfim.query.itemsets import Method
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
    row_count,
    row_of,
    same_items,
    where,
)
from streamfim.sets.sink import Collector, Sink, commit, part_bytes, reserve, store
from streamfim.store.baskets import Chunk


def join_and_prune(work: Workspace, level: Parts, watch: Watch) -> Parts:
    """The candidates of the next level, each with the lowest count among its subsets."""
    if not level:
        return []
    length = _length_of(level)
    with work.step(f"candidates {length + 1}"):
        candidates = join(work, level, watch)
        if candidates:
            # The join made two of a candidate's subsets. Each of the others is one look-up.
            subsets = [work.map(without, candidates, position) for position in range(length - 1)]
            found = CountTable(work, level).counts_of(list(itertools.chain(*subsets)))
            del subsets
            jobs = [(part, found[n :: len(candidates)]) for n, part in enumerate(candidates)]
            candidates = work.flat_map(_keep_found, jobs)
        return work.map(_combine, work.group(candidates, part_bytes(work), jobs_each=1))


def join(work: Workspace, level: Parts, watch: Watch) -> Parts:
    """The union of each two rows that differ only in their last items."""
    pieces = list(_whole_prefixes(work, level)) if level else []
    watch.check_detour(sum(work.map(_joins_in, pieces)), "candidates on one level")
    return work.flat_map(_join_part, pieces)


def count_level(
    work: Workspace,
    candidates: Parts,
    chunks: list[Chunk],
    ranks: int,
    method: Method,
    watch: Watch,
) -> tuple[Parts, list[Chunk]]:
    """The candidates with their counts, and what the next level needs of the ranked baskets."""
    if not candidates:
        return [], []
    length, same_ranks = _length_of(candidates), work.put(Values(np.arange(ranks, dtype=np.uint32)))
    surveyed = survey(work, candidates, ranks, method.candidate_counter)
    with work.step(f"level {length}", level=length, counter=surveyed.counter, scans=1) as step:
        counted, chunks = count_candidates(work, chunks, same_ranks, surveyed, trim=True)
        step.candidates = row_count(counted)
        step.frequent = count_reaching(counted, watch.min_count)
    return counted, chunks


def _length_of(level: Parts) -> int:
    return level[0].size("items") // level[0].size("counts")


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


def _joins_in(work: Workspace, part: Stored[Sets]) -> float:
    sets = part.load()
    prefixes = sets.items.reshape(len(sets.counts), -1)[:, :-1]
    changes = np.flatnonzero((prefixes[1:] != prefixes[:-1]).any(axis=1))
    sizes = np.diff(changes, prepend=-1, append=len(prefixes) - 1).astype(float)
    return sizes @ (sizes - 1) / 2


def _join_part(work: Workspace, part: Stored[Sets]) -> Parts:
    sets = part.load()
    with Collector(work, longest_of(sets) + 1) as candidates:
        _join(sets, candidates.sink)
    return candidates.parts


def without(work: Workspace, part: Stored[Sets], position: int) -> Stored[Sets]:
    """Rows of one length, each less its item at this position."""
    sets = part.load()
    rows = len(sets.counts)
    items = np.delete(sets.items.reshape(rows, -1), position, axis=1).ravel()
    return work.put(Sets(sets.offsets - np.arange(rows + 1, dtype=np.uint32), items, sets.counts))


def _keep_found(work: Workspace, job: tuple[Stored[Sets], list[Stored[Values]]]) -> Parts:
    sets = job[0].load()
    lowest = sets.counts.copy()
    for found in job[1]:
        np.minimum(lowest, found.load().values, out=lowest)
    return store(work, where(sets._replace(counts=lowest), lowest != ABSENT))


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
            commit(sink, len(items) + 1, min(level.counts[row], level.counts[earlier]))
