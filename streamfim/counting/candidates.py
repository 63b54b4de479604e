"""Counting candidates in one scan, with either of two counters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.hash_tree import HashTreeCounter
from streamfim.counting.intersections import BitmapCounter
from streamfim.counting.ranking import deal, ranked_baskets
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, from_lengths, lengths_of, where
from streamfim.store.baskets import Chunk


class Candidates(NamedTuple):
    """Rows of two or more ranks, each rarest first, sorted by their items."""

    parts: Parts
    shortest: int
    longest: int
    starting: Stored[Values]  # By rank: how many start with it.
    counter: str


def survey(work: Workspace, parts: Parts, rank_count: int, counter: str = "auto") -> Candidates:
    """Note what a scan needs to know about sorted candidates."""
    starting, shortest, longest = np.zeros(rank_count, np.int64), rank_count, 0
    for part in parts:
        sets = part.load()
        np.add.at(starting, sets.items[sets.offsets[:-1]], 1)
        lengths = lengths_of(sets)
        shortest, longest = min(shortest, int(lengths.min())), max(longest, int(lengths.max()))
    stored = work.put(Values(starting))
    return Candidates(parts, shortest, longest, stored, "bitmaps" if counter == "auto" else counter)


def count_candidates(
    work: Workspace,
    chunks: Sequence[Chunk],
    ranks: Stored[Values],
    candidates: Candidates,
    trim: bool = False,
) -> tuple[Parts, list[Chunk]]:
    """The candidates with their counts, in order.

    With `trim`, also what is left of the ranked baskets for the candidates of the next level.
    """
    hands = deal(work, chunks)
    counted = work.map(_count_chunks, hands, ranks, candidates, trim, units=len(chunks))
    jobs = [
        (part, [tallies[number] for tallies, _ in counted])
        for number, part in enumerate(candidates.parts)
    ]
    return work.map(_sum_tallies, jobs), [Chunk(part) for _, kept in counted for part in kept]


def _count_chunks(
    work: Workspace,
    chunks: Sequence[Chunk],
    ranks: Stored[Values],
    candidates: Candidates,
    trim: bool,
) -> tuple[list[Stored[Values]], Parts]:
    tallies = [work.put(Values(np.zeros(p.size("counts"), np.int64))) for p in candidates.parts]
    starting, shortest = candidates.starting.load().values, candidates.shortest
    counter = (
        HashTreeCounter(work, candidates.parts, len(starting), shortest)
        if candidates.counter == "hash-tree"
        else BitmapCounter(work, starting, shortest, candidates.longest)
    )
    kept = []
    for baskets in ranked_baskets(work, chunks, ranks, shortest):
        useful = np.zeros(len(baskets.items) * trim, bool)
        add_counts = counter.over(baskets, useful)
        for number, part in enumerate(candidates.parts):
            sets = part.load()._replace(counts=tallies[number].load().values.copy())
            add_counts(number, sets)
            tallies[number] = work.put(Values(sets.counts))
        if useful.any():
            lengths = np.add.reduceat(useful, baskets.offsets[:-1], dtype=np.uint32)
            trimmed = from_lengths(lengths, baskets.items[useful], baskets.counts)
            kept.append(work.put(where(trimmed, lengths > 0)))
    return tallies, kept


def _sum_tallies(work: Workspace, job: tuple[Stored[Sets], list[Stored[Values]]]) -> Stored[Sets]:
    part, tallies = job
    counts = np.zeros(part.size("counts"), np.int64)
    for tally in tallies:
        counts += tally.load().values
    return work.put(part.load()._replace(counts=counts))
