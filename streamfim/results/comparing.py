"""The rows that are new, gone or moved between two results of any size."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamfim.results.change_table import GONE, MOVED, NEW, ChangeTable, as_changes
from streamfim.results.rule_table import ANTECEDENT, CONSEQUENT, itemsets_in, sides_of
from streamfim.results.table import Table
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import (
    Parts,
    Sets,
    interleave,
    lengths_of,
    row_count,
    where,
)
from streamfim.store.relabel import Labelled, on_common_labels

# Given itemsets with their counts on one side: their counts on the other, if those can be known.
Recount = Callable[[Labelled], Parts | None]


class Side(NamedTuple):
    """A result, and how to count on its baskets the rows that only the other side has."""

    table: Table
    recount: Recount


class _Shape(NamedTuple):
    stride: int
    items: int


def compare(work: Workspace, now: Side, before: Side, min_change: float) -> ChangeTable:
    """New rows, then gone ones, then those that moved, each in the order of their result."""
    tables = now.table, before.table
    rows, earlier = on_common_labels(work, *(Labelled(t.parts, t.labels, t.names) for t in tables))
    shape = _Shape(now.table.stride, len(rows.labels))
    baskets = now.table.baskets, before.table.baskets
    matched = _counts_in(work, earlier.parts, rows.parts, shape, shape.stride)
    moved = work.flat_map(_moved, matched, shape.stride, baskets, min_change)
    new = work.flat_map(_unmatched, matched, shape.stride)
    gone = work.flat_map(
        _unmatched, _counts_in(work, rows.parts, earlier.parts, shape, 1), shape.stride
    )
    groups = {
        "new": _on_both_sides(work, NEW, Labelled(new, rows.labels), before.recount, shape.stride),
        "gone": _on_both_sides(work, GONE, Labelled(gone, rows.labels), now.recount, shape.stride),
        "moved": moved,
    }
    tally = {name: row_count(parts) // (2 * shape.stride + 1) for name, parts in groups.items()}
    return ChangeTable(
        [part for parts in groups.values() for part in parts],
        rows.labels,
        now.table.baskets,
        rows.names,
        {**now.table.about, "changes": tally, "previous_baskets": before.table.baskets},
        compared=dataclasses.replace(now.table, parts=[]),
        previous_baskets=before.table.baskets,
    )


def _counts_in(work: Workspace, table: Parts, asked: Parts, shape: _Shape, counts: int) -> list:
    """Each asked part, and the first so many counts that its rows have in the table."""
    keys = work.map(_keys_of, asked, shape, 0)
    found = [
        CountTable(work, work.map(_keys_of, table, shape, place)).counts_of(keys)
        for place in range(counts)
    ]
    return list(zip(asked, *found, strict=True))


def _keys_of(work: Workspace, part: Stored[Sets], shape: _Shape, place: int) -> Stored[Sets]:
    """One row for each of the result's, in which a consequent's items follow all others."""
    if shape.stride == 1:
        return part
    stored = part.load()
    shifts = np.arange(len(stored.counts), dtype=np.uint32) % shape.stride * shape.items
    items = stored.items + np.repeat(shifts, lengths_of(stored))
    offsets, counts = stored.offsets[:: shape.stride], stored.counts[place :: shape.stride]
    return work.put(Sets(offsets.copy(), items, counts.copy()))


def _unmatched(work: Workspace, job: tuple, stride: int) -> Parts:
    rows = where(job[0].load(), np.repeat(job[1].load().values == ABSENT, stride))
    return [work.put(rows)] if len(rows.counts) else []


def _moved(
    work: Workspace, job: tuple, stride: int, baskets: tuple[int, int], min_change: float
) -> Parts:
    rows, previous = job[0].load(), np.column_stack([each.load().values for each in job[1:]])
    moved = np.zeros(len(previous), bool)
    ratios = _ratios(rows.counts.reshape(-1, stride), baskets[0]), _ratios(previous, baskets[1])
    for (top, bottom), (old_top, old_bottom) in zip(*ratios, strict=True):
        # Divided once, so that a count of 10 that becomes 11 has changed by 10% and no less.
        new, old = top * old_bottom, old_top * bottom
        known = (new > 0) & (old > 0) & (new != old)
        moved |= known & ((abs(new - old) / np.where(known, old, 1)).astype(float) >= min_change)
    if not (moved := moved & (previous[:, 0] != ABSENT)).any():
        return []
    rows = where(rows, np.repeat(moved, stride))
    return [work.put(as_changes(MOVED, rows, previous[moved], stride))]


def _ratios(counts: np.ndarray, baskets: int) -> list[tuple]:
    """Support, and for rules confidence and lift, each as its numerator and denominator."""
    *sides, both = counts.astype(np.longdouble).T
    if not sides:
        return [(both, baskets)]
    return [(both, baskets), (both, sides[0]), (both * baskets, sides[0] * sides[1])]


def _on_both_sides(
    work: Workspace, change: int, rows: Labelled, recount: Recount, stride: int
) -> Parts:
    if not rows.parts:
        return []
    itemsets = work.map(_with_unions, rows.parts) if stride > 1 else rows.parts
    jobs = list(itertools.zip_longest(rows.parts, recount(rows._replace(parts=itemsets)) or []))
    return work.map(_as_changes, jobs, change, stride)


def _with_unions(work: Workspace, part: Stored[Sets]) -> Stored[Sets]:
    """Stored rules with the items of both sides in the row that has their count together."""
    rules = part.load()
    sides = [sides_of(rules, side) for side in (ANTECEDENT, CONSEQUENT)]
    return work.put(interleave([*sides, sort_each_row(itemsets_in(rules))]))


def _as_changes(
    work: Workspace, job: tuple[Stored[Sets], Stored[Sets] | None], change: int, stride: int
) -> Stored[Sets]:
    rows = job[0].load()
    other = job[1].load().counts if job[1] else np.full(len(rows.counts), ABSENT)
    counts, previous = (rows.counts, other) if change == NEW else (other, rows.counts)
    return work.put(as_changes(change, rows._replace(counts=counts), previous, stride))
