"""Sorting any number of rows: sample, scatter into ranges that fit, then sort each range."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import SMALLEST_JOB_BYTES, Workspace
from streamfim.sets.merge import merge_runs
from streamfim.sets.order import RESULT_ORDER, SORT_BYTES_PER_ROW, Order, ranges_of, sort_sets
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Parts,
    Sets,
    concatenate,
    load_all,
    loaded_bytes,
    row_count,
    take,
)
from streamfim.sets.runs import ROWS, StoredRun, gather, group_by_key
from streamfim.sets.sink import store

_SAMPLES_PER_RANGE = 64
# Ranges of about this size sort within the processor's cache.
FASTEST_RANGE_BYTES = 8 << 20


class InResultOrder(list):
    """Parts that came about in `RESULT_ORDER`, and need no sorting into it."""


def sort_parts(work: Workspace, parts: Parts, order: Order) -> Parts:
    """All the rows in order. Equal rows keep their order, and all must fit in one task."""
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
    share = ranges * _SAMPLES_PER_RANGE / loaded_bytes(parts)
    sample = sort_sets(concatenate(work.map(_sample, groups, share)), order)
    splitters = take(sample, np.arange(1, ranges) * (len(sample.counts) - 1) // ranges)
    runs = scatter_by_range(work, parts, splitters, order)
    return work.flat_map(_sort_range, range(ranges), runs, order)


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


def _sample(work: Workspace, parts: Sequence[Stored[Sets]], share: float) -> Sets:
    """Draw rows in proportion to what they take to sort, so that long rows get narrow ranges."""
    samples = []
    for part in parts:
        sets = part.load()
        rows = len(sets.counts)
        random = np.random.default_rng(rows + len(sets.items))
        size = min(rows, math.ceil(part.loaded_bytes * share))
        weights = sorting_bytes(np.arange(rows + 1), sets.offsets.astype(np.int64))
        chosen = np.searchsorted(weights, random.integers(weights[-1] or 1, size=size), "right") - 1
        samples.append(take(sets, chosen))
    return concatenate(samples)


def _scatter(
    work: Workspace, parts: Sequence[Stored[Sets]], splitters: Sets, order: Order
) -> StoredRun:
    sets, ranges = load_all(parts), len(splitters.counts) + 1
    run, _ = group_by_key(sets, ranges_of(sets, splitters, order), ranges)
    return StoredRun(range(ranges), work.put(run))


def _sort_range(work: Workspace, key: int, runs: list[StoredRun], order: Order) -> Parts:
    return store(work, sort_sets(gather(runs, range(key, key + 1)).sets, order))
