"""From itemsets that are closed or maximal in their own projection to those that truly are.

A projection lacks the items that are rarer than its own. If one of those extends X, take the most
frequent such item: X plus that item is found in that item's projection. So one equality join
settles it, with no repository of results. In these families the marked items are the projections'.
"""

from collections.abc import Sequence

from streamfim.mining.limits import CLOSED
from streamfim.mining.watch import Watch
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import Parts, Sets, load_all, longest_of, row_of, where
from streamfim.sets.sink import Collector, Sink, commit, part_bytes, reserve, store


def drop_dominated(work: Workspace, families: Parts, watch: Watch) -> Parts:
    """The wanted closed or maximal itemsets, with their items in order."""
    unmarked = work.map(_unmark, work.group(families, part_bytes(work), 2), watch.min_count)
    itemsets = [part for part, _ in unmarked]
    extended = CountTable(work, [part for _, parts in unmarked for part in parts])
    jobs = list(zip(itemsets, extended.counts_of(itemsets), strict=True))
    return work.flat_map(_keep_undominated, jobs, watch)


def _unmark(
    work: Workspace, parts: Sequence[Stored[Sets]], min_count: int
) -> tuple[Stored[Sets], Parts]:
    """The plain itemsets, and each of them less one marked item."""
    families = load_all(parts)
    families = sort_each_row(where(families, families.counts >= min_count))
    with Collector(work, longest_of(families)) as subsets:
        _remove_each_marked(families, subsets.sink)
    return work.put(families._replace(items=families.items >> 1)), subsets.parts


def _keep_undominated(
    work: Workspace, job: tuple[Stored[Sets], Stored[Values]], watch: Watch
) -> Parts:
    itemsets, extended = job[0].load(), job[1].load().values
    kept = extended < itemsets.counts if watch.limits.kind == CLOSED else extended == ABSENT
    kept &= watch.wanted(itemsets)
    return store(work, where(itemsets, kept))


@kernel
def _remove_each_marked(families: Sets, sink: Sink) -> None:
    for row in range(len(families.counts)):
        family = row_of(families, row)
        for removed in range(len(family)):
            if family[removed] & 1:
                subset = reserve(sink, len(family), 1)
                for position in range(len(family) - 1):
                    subset[position] = family[position + (position >= removed)] >> 1
                commit(sink, len(family) - 1, families.counts[row])
