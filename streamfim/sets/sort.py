"""Sorting any number of rows: sample, scatter into ranges that fit, then sort each range."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import SMALLEST_JOB_BYTES, Workspace
from streamfim.sets.merge import merge_runs, rows_of_key
from streamfim.sets.order import RESULT_ORDER, SORT_BYTES_PER_ROW, Order, ranges_of, sort_sets
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Parts,
    Sets,
    concatenate,
    lengths_of,
    load_all,
    loaded_bytes,
    row_count,
    take,
)
from streamfim.sets.runs import ROWS, StoredRun, gather, group_by_key, key_bytes
from streamfim.sets.sink import store

_SAMPLES_PER_RANGE = 64
# Ranges of about this size sort within the processor's cache.
FASTEST_RANGE_BYTES = 8 << 20


class InResultOrder(list):
    """Parts that came about in `RESULT_ORDER`, and need no sorting into it."""


def sort_parts(work: Workspace, parts: Parts, order: Order) -> Parts:
    """All the rows in order. Equal ones keep their order, and must fit in one task together."""
    if isinstance(parts, InResultOrder) and order == RESULT_ORDER:
        return list(parts)
    size = sorting_bytes(row_count(parts), sum(part.size("items") for part in parts))
    fastest = min(size // FASTEST_RANGE_BYTES, 16 * work.workers)
    shared = work.workers if size > 8 * SMALLEST_JOB_BYTES else 1
    ranges = min(max(math.ceil(size / (work.memory / 2)), fastest, shared), row_count(parts))
    if ranges < 2:
        return work.flat_map(_sort_in_memory, [parts], order)
    groups = work.group(parts, work.memory / 6, jobs_each=2)
    # Ranges aim at half a task's memory, and with this many samples none comes out twice as large.
    shares = np.array([ranges * _SAMPLES_PER_RANGE, work.memory / 4]) / loaded_bytes(parts)
    sample = sort_sets(concatenate(work.map(_sample, groups, *shares)), order)
    places = np.arange(1, ranges) * (len(sample.counts) - 1) // ranges
    runs = scatter_by_range(work, parts, take(sample, places[places >= 0]), order)
    # Long rows are sampled more thinly, so their ranges may have to be divided again.
    sizes = key_bytes(runs, ranges, ROWS)
    too_large = (work.memory / 2 < sizes) & (sizes < sizes.sum())
    return work.flat_map(_sort_range, list(enumerate(too_large)), runs, order)


def sorting_bytes(rows: Any, items: Any) -> Any:
    """What it takes to sort so many rows with so many items in all: numbers, or arrays of them."""
    return (2 * ROW_BYTES + SORT_BYTES_PER_ROW) * rows + 2 * ITEM_BYTES * items


def scatter_by_range(
    work: Workspace, parts: Parts, splitters: Sets, order: Order
) -> list[StoredRun]:
    """Runs in which a row's key is the number of the sorted `splitters` that come before it."""
    groups = work.group(parts, work.memory / 6, jobs_each=2)
    return merge_runs(work, work.map(_scatter, groups, splitters, order), ROWS)


def _sort_in_memory(work: Workspace, parts: Parts, order: Order) -> Parts:
    return store(work, sort_sets(load_all(parts), order))


def _sample(
    work: Workspace, parts: Sequence[Stored[Sets]], rows_per_byte: float, share: float
) -> Sets:
    """Draw rows in proportion to what they take to sort, up to about a share of their bytes."""
    samples = []
    for part in parts:
        sets = part.load()
        rows = len(sets.counts)
        random = np.random.default_rng(rows + len(sets.items))
        size = min(rows, math.ceil(part.loaded_bytes * rows_per_byte))
        weights = sorting_bytes(np.arange(rows + 1), sets.offsets.astype(np.int64))
        chosen = np.searchsorted(weights, random.integers(weights[-1] or 1, size=size), "right") - 1
        drawn_bytes = ITEM_BYTES * lengths_of(sets)[chosen].sum()
        kept = random.random(size) * drawn_bytes <= part.loaded_bytes * share
        samples.append(take(sets, chosen[kept]))
    return concatenate(samples)


def _scatter(
    work: Workspace, parts: Sequence[Stored[Sets]], splitters: Sets, order: Order
) -> StoredRun:
    sets, ranges = load_all(parts), len(splitters.counts) + 1
    run, _ = group_by_key(sets, ranges_of(sets, splitters, order), ranges)
    return StoredRun(range(ranges), work.put(run))


def _sort_range(
    work: Workspace, job: tuple[int, bool], runs: list[StoredRun], order: Order
) -> Parts:
    key, too_large = job
    if too_large:
        return sort_parts(work, rows_of_key(work, runs, key), order)
    return store(work, sort_sets(gather(runs, range(key, key + 1)).sets, order))
