"""Counting any itemsets in one scan, with bitmaps over just the baskets of each rarest item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import (
    WEIGHT_CLASSES,
    allocate_words,
    lay_out,
    set_bits,
    tally_weights,
    width_for,
)
from streamfim.counting.occurrences import Occurrences, find_occurrences, occurrence, project
from streamfim.counting.ranking import deal, ranked_baskets
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import helper, kernel, routine, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, Sets, allocate, from_lengths, lengths_of, row_of, where
from streamfim.store.baskets import Chunk


class Candidates(NamedTuple):
    """Rows of two or more ranks, each rarest first, sorted by their items."""

    parts: Parts
    shortest: int
    longest: int
    first_items: Stored[Values]


class _Scratch(NamedTuple):
    slots: np.ndarray  # By rank: the item's column, or DROPPED.
    rows: Sets
    words: np.ndarray
    class_bits: np.ndarray
    prefix_at: np.ndarray  # By length: where the bitmap of the last candidate's prefix lies.
    useful: np.ndarray  # By position in the chunk: can this item be part of a longer itemset?


def survey(work: Workspace, parts: Parts, rank_count: int) -> Candidates:
    """Note what a scan needs to know about sorted candidates."""
    first_items, shortest, longest = np.zeros(rank_count, bool), rank_count, 0
    for part in parts:
        sets = part.load()
        first_items[sets.items[sets.offsets[:-1]]] = True
        lengths = lengths_of(sets)
        shortest, longest = min(shortest, int(lengths.min())), max(longest, int(lengths.max()))
    return Candidates(parts, shortest, longest, work.put(Values(first_items.view(np.uint8))))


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
    wanted, kept = candidates.first_items.load().values.view(bool), []
    slots = np.full(len(wanted), DROPPED)
    # Even with a column for every item, there is room for one basket of any weight.
    words = allocate_words(work.memory // 32 + (len(slots) + candidates.longest) * WEIGHT_CLASSES)
    class_bits, prefix_at = np.empty(WEIGHT_CLASSES, np.int64), np.empty(candidates.longest, int)
    for baskets in ranked_baskets(work, chunks, ranks, candidates.shortest):
        found = find_occurrences(baskets, wanted, candidates.shortest - 1)
        rows = allocate(len(baskets.counts) + 1, len(baskets.items) + 1)
        useful = np.zeros(len(baskets.items) * trim, bool)
        scratch = _Scratch(slots, rows, words, class_bits, prefix_at, useful)
        for number, part in enumerate(candidates.parts):
            sets = part.load()._replace(counts=tallies[number].load().values.copy())
            _count(found, sets, candidates.shortest, scratch)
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


@kernel
def _count(found: Occurrences, candidates: Sets, shortest: int, scratch: _Scratch) -> None:
    """Add one chunk's counts to the candidates' counts."""
    first = 0
    while first < len(candidates.counts):
        item, stop = candidates.items[candidates.offsets[first]], first + 1
        while stop < len(candidates.counts) and candidates.items[candidates.offsets[stop]] == item:
            stop += 1
        if found.starts[item] < found.starts[item + 1]:
            others = candidates.items[candidates.offsets[first] : candidates.offsets[stop]]
            columns = _assign_columns(others, scratch.slots)
            rows = project(found, item, scratch.slots, shortest - 1, scratch.rows, 0)
            _count_projection(candidates, first, stop, rows, columns, scratch)
            if len(scratch.useful):
                _mark_useful(found, item, shortest, scratch)
            for position in range(len(others)):
                scratch.slots[others[position]] = DROPPED
        first = stop


@helper
def _assign_columns(items: np.ndarray, slots: np.ndarray) -> int:
    columns = 0
    for position in range(len(items)):
        if slots[items[position]] == DROPPED and items[position] != items[0]:
            slots[items[position]] = columns
            columns += 1
    return columns


@routine
def _count_projection(
    candidates: Sets, first: int, stop: int, rows: int, columns: int, scratch: _Scratch
) -> None:
    """Count candidates with one rarest item, in as many strips of its rows as memory demands."""
    done, strip = 0, rows
    while done < rows:
        strip = min(strip, rows - done)
        scratch.class_bits[:] = 0
        tally_weights(scratch.rows.counts[done : done + strip], scratch.class_bits)
        width = width_for(scratch.class_bits)
        if width * (columns + len(scratch.prefix_at)) > len(scratch.words):
            strip //= 2
            continue
        lay_out(scratch.class_bits, scratch.words, width, columns)
        set_bits(scratch.rows, done, done + strip, scratch.class_bits, scratch.words, width)
        _intersect(candidates, first, stop, width, (columns + 1) * width, scratch)
        done += strip


@helper
def _intersect(
    candidates: Sets, first: int, stop: int, width: int, free: int, scratch: _Scratch
) -> None:
    """AND along each candidate, from where it parts from the one before."""
    previous = candidates.items[:0]
    for candidate in range(first, stop):
        items, shared = row_of(candidates, candidate), 1
        while shared < min(len(previous), len(items) - 1) and items[shared] == previous[shared]:
            shared += 1
        count = 0
        for position in range(shared, len(items)):
            column = (signed(scratch.slots[items[position]]) + 1) * width
            if position == 1 and len(items) > 2:
                scratch.prefix_at[1] = column
                continue
            prefix = scratch.prefix_at[position - 1] if position > 1 else column
            scratch.prefix_at[position] = free + (position - 1) * width
            count = and_count(scratch.words, scratch.prefix_at[position], prefix, column, width)
        candidates.counts[candidate] += count
        previous = items


@routine
def _mark_useful(found: Occurrences, item: int, length: int, scratch: _Scratch) -> None:
    """A basket can hold a longer itemset with this rarest item only if it has enough partners."""
    items = found.baskets.items
    for place in range(unsigned(found.starts[item]), unsigned(found.starts[item + 1])):
        start, stop, _ = occurrence(found, place)
        partners = 0
        for position in range(start, stop):
            partners += scratch.slots[items[position]] != DROPPED
        if partners >= length:
            scratch.useful[stop] = True
            for position in range(start, stop):
                scratch.useful[position] |= scratch.slots[items[position]] != DROPPED
