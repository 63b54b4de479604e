"""Counting itemsets whose items are numbered otherwise than those of the baskets."""

import dataclasses
from collections.abc import Callable

import numpy as np

from streamfim.counting.candidates import count_candidates, survey
from streamfim.counting.itemsets import count_itemsets
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, Sets
from streamfim.store.baskets import Baskets
from streamfim.store.durable.snapshot import Snapshot
from streamfim.store.relabel import Labelled, relabel
from streamfim.store.vocabulary import positions_in

# Gives a part for each part, whose rows have their counts in the baskets.
Count = Callable[[Workspace, Baskets, Labelled], Parts]


def count_labelled(work: Workspace, baskets: Baskets, itemsets: Labelled) -> Parts:
    """The `Count` for any itemsets."""
    codes = positions_in(baskets.labels, itemsets.labels)
    # A label that the baskets lack becomes a further item, which none of them holds.
    absent = np.flatnonzero(codes == DROPPED)
    codes[absent] = len(baskets.item_counts) + np.arange(len(absent))
    counts = np.append(baskets.item_counts, np.zeros_like(absent))
    baskets = dataclasses.replace(baskets, item_counts=counts)
    return count_itemsets(work, baskets, relabel(work, itemsets.parts, codes))


def count_ranked(work: Workspace, baskets: Baskets, candidates: Labelled) -> Parts:
    """The `Count` for rows that are `Candidates` already, with their labels by rank."""
    ranks = np.append(positions_in(candidates.labels, baskets.labels), DROPPED)
    surveyed = survey(work, candidates.parts, len(candidates.labels))
    return count_candidates(work, baskets.chunks, work.put(Values(ranks)), surveyed)[0]


def add_counts(work: Workspace, parts: Parts, counted: Parts, sign: int = 1) -> Parts:
    """The rows of `parts`, with the counts of those of `counted` added or subtracted."""
    return work.map(_sum, list(zip(parts, counted, strict=True)), sign)


def carry_counts(
    work: Coordinator, rows: Labelled, source: Snapshot, target: Snapshot, count: Count
) -> Parts:
    """From counts in one snapshot to those in another, reading only the chunks that differ."""
    parts = rows.parts
    for snapshot, other, sign in [(source, target, -1), (target, source, 1)]:
        if parts and (chunks := snapshot.differing_from(other)):
            with snapshot.baskets_in(work, chunks) as baskets:
                parts = add_counts(work, parts, count(work, baskets, rows), sign)
    return parts


def _sum(work: Workspace, job: tuple[Stored[Sets], Stored[Sets]], sign: int) -> Stored[Sets]:
    itemsets = job[0].load()
    return work.put(itemsets._replace(counts=itemsets.counts + sign * job[1].load().counts))
