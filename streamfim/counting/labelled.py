"""Counting itemsets whose items are numbered otherwise than those of the baskets."""

import dataclasses

import numpy as np
import pyarrow as pa

from streamfim.counting.itemsets import count_itemsets
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, Sets
from streamfim.store.baskets import Baskets
from streamfim.store.durable.snapshot import Snapshot
from streamfim.store.relabel import codes_among, relabel


def add_counts(
    work: Workspace, baskets: Baskets, itemsets: Parts, labels: pa.Array, sign: int = 1
) -> Parts:
    """The same rows in the same parts, with their counts in the baskets added or subtracted."""
    if not itemsets or not baskets.count:
        return itemsets
    codes = codes_among(labels, baskets.labels)
    # A label that the baskets lack becomes a further item, which none of them holds.
    absent = np.flatnonzero(codes == DROPPED)
    codes[absent] = len(baskets.item_counts) + np.arange(len(absent))
    counts = np.append(baskets.item_counts, np.zeros_like(absent))
    baskets = dataclasses.replace(baskets, item_counts=counts)
    counted = count_itemsets(work, baskets, relabel(work, itemsets, codes))
    return work.map(_sum, list(zip(itemsets, counted, strict=True)), sign)


def carry_counts(
    work: Coordinator, itemsets: Parts, labels: pa.Array, source: Snapshot, target: Snapshot
) -> Parts:
    """From counts in one snapshot to those in another, reading only the chunks that differ."""
    for snapshot, other, sign in [(source, target, -1), (target, source, 1)]:
        if itemsets and (chunks := snapshot.differing_from(other)):
            with snapshot.baskets_in(work, chunks) as baskets:
                itemsets = add_counts(work, baskets, itemsets, labels, sign)
    return itemsets


def _sum(work: Workspace, job: tuple[Stored[Sets], Stored[Sets]], sign: int) -> Stored[Sets]:
    itemsets = job[0].load()
    return work.put(itemsets._replace(counts=itemsets.counts + sign * job[1].load().counts))
