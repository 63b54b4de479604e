"""`--include`, pushed down: only the baskets with an included item can hold a wanted itemset.

They hold its supersets too, so they also decide whether it is closed or maximal. That is not so
for the negative border, which depends on subsets.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from streamfim.counting.ranking import deal, ranked_baskets
from streamfim.mining.watch import Watch
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, lengths_of, where
from streamfim.store.baskets import Baskets, Chunk
from streamfim.store.segments import add_tallies


def holding_included(work: Workspace, baskets: Baskets, watch: Watch) -> Baskets:
    """The baskets that hold a frequent included item, less their infrequent items."""
    frequent = baskets.item_counts >= watch.min_count
    codes = work.put(Values(np.where(frequent, np.arange(len(frequent), dtype=np.uint32), DROPPED)))
    with work.step("include", scans=1):
        hands = deal(work, baskets.chunks)
        chosen = work.map(_choose, hands, codes, watch.goal.included, units=len(baskets.chunks))
    counts = np.zeros_like(baskets.item_counts)
    for _, item_counts, _ in chosen:
        counts += item_counts.load().values
    return dataclasses.replace(
        baskets,
        item_counts=counts,
        baskets_by_length=add_tallies([lengths for *_, lengths in chosen]),
        chunks=[Chunk(part) for parts, *_ in chosen for part in parts],
    )


def _choose(
    work: Workspace, chunks: Sequence[Chunk], codes: Stored[Values], included: np.ndarray
) -> tuple[Parts, Stored[Values], np.ndarray]:
    """The chosen baskets, the counts of their items, and how many have each length."""
    parts, item_counts, by_length = [], np.zeros(len(included), np.int64), add_tallies([])
    for baskets in ranked_baskets(work, chunks, codes, 1):
        held = np.logical_or.reduceat(included[baskets.items], baskets.offsets[:-1])
        if held.any():
            parts.append(work.put(baskets := where(baskets, held)))
            lengths = lengths_of(baskets)
            np.add.at(item_counts, baskets.items, np.repeat(baskets.counts, lengths))
            by_length = add_tallies([by_length, np.bincount(lengths, baskets.counts).astype(int)])
    return parts, work.put(Values(item_counts)), by_length
