"""Sorting any number of rows: sample, scatter into ranges that fit, then sort each range."""

import math
from collections.abc import Sequence

import numpy as np

from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import SMALLEST_JOB_BYTES, Workspace
from streamfim.sets.merge import merge_runs
from streamfim.sets.order import SORT_BYTES_PER_ROW, Order, ranges_of, sort_sets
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
_ROW_WEIGHT = (2 * ROW_BYTES + SORT_BYTES_PER_ROW) // (2 * ITEM_BYTES)
# Ranges of about this size sort within the processor's cache.
_FASTEST_RANGE_BYTES = 8 << 20


def sort_parts(work: Workspace, parts: Parts, order: Order) -> Parts:
    """All the rows in order. Equal rows keep their order, and all must fit in one task."""
    size = _sorting_bytes(parts)
    fastest = min(size // _FASTEST_RANGE_BYTES, 16 * work.workers)
    shared = work.workers if size > 8 * SMALLEST_JOB_BYTES else 1
    ranges = min(max(math.ceil(size / (work.memory / 2)), fastest, shared), row_count(parts))
    if ranges < 2:
        return work.flat_map(_sort_in_memory, [parts], order)
    groups = work.group(parts, work.memory / 6, jobs_each=2)
    # Ranges aim at half a task's memory, and with this many samples none comes out twice as large.
    share = ranges * _SAMPLES_PER_RANGE / loaded_bytes(parts)
    sample = sort_sets(concatenate(work.map(_sample, groups, share)), order)
    splitters = take(sample, np.arange(1, ranges) * (len(sample.counts) - 1) // ranges)
    runs = merge_runs(work, work.map(_scatter_by_range, groups, splitters, order), ROWS)
    return work.flat_map(_sort_range, range(ranges), runs, order)


def _sorting_bytes(parts: Sequence[Stored[Sets]]) -> int:
    return 2 * loaded_bytes(parts) + SORT_BYTES_PER_ROW * row_count(parts)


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
        weights = sets.offsets + np.arange(rows + 1) * _ROW_WEIGHT
        chosen = np.searchsorted(weights, random.integers(weights[-1] or 1, size=size), "right") - 1
        samples.append(take(sets, chosen))
    return concatenate(samples)


def _scatter_by_range(
    work: Workspace, parts: Sequence[Stored[Sets]], splitters: Sets, order: Order
) -> StoredRun:
    sets, ranges = load_all(parts), len(splitters.counts) + 1
    run, _ = group_by_key(sets, ranges_of(sets, splitters, order), ranges)
    return StoredRun(range(ranges), work.put(run))


def _sort_range(work: Workspace, key: int, runs: list[StoredRun], order: Order) -> Parts:
    return store(work, sort_sets(gather(runs, range(key, key + 1)).sets, order))
