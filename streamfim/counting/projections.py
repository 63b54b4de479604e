"""The scan that gives each item its projection: its baskets, cut down to its frequent partners."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.occurrences import Occurrences, find_occurrences, project
from streamfim.counting.pairs import PairCounts
from streamfim.counting.triples import TRIPLE_BYTES, Triples
from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.merge import merge_runs
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Parts, Sets, allocate, between, lengths_of
from streamfim.sets.runs import (
    ROWS,
    Run,
    StoredRun,
    gather,
    key_sizes,
    overlap,
    read_keys,
    slice_bytes,
)
from streamfim.sets.sink import store
from streamfim.store.baskets import Chunk


class _Output(NamedTuple):
    rows: Sets
    row_starts: np.ndarray  # By rank.
    slots: np.ndarray


def read_pairs(pairs: list[StoredRun], ranks: range) -> Triples:
    """The frequent pairs whose rarer item has one of these ranks."""
    pieces = [
        read_keys([run], keys, "starts", partners=np.uint32, counts=np.int64)
        for run in pairs
        if (keys := overlap(run.keys, ranks))
    ]
    if not pieces:
        return Triples(np.zeros(len(ranks) + 1, np.int64), np.empty(0, np.uint32), np.empty(0, int))
    starts, partners, counts = zip(*pieces, strict=True)
    sizes = np.concatenate([np.diff(each[0]) for each in starts])
    return Triples(starts_of(sizes), np.concatenate(partners), np.concatenate(counts))


def project_baskets(work: Workspace, counted: PairCounts, counts: np.ndarray) -> list[StoredRun]:
    """Runs keyed by rank, whose items are places in that rank's list of partners.

    Rows of fewer than two are left out, as the pairs are known. So are the perfect extensions:
    partners that are in all of the item's baskets.
    """
    wanted = np.zeros(len(counts), np.uint8)
    for ranks, record in counted.pairs:
        pairs = record.load()
        imperfect = pairs.counts < np.repeat(
            counts[ranks.start : ranks.stop], np.diff(pairs.starts)
        )
        wanted[ranks.start : ranks.stop] = np.diff(starts_of(imperfect)[pairs.starts]) >= 2
    if not wanted.any():
        return []
    # Few large parts, since each chunk reads them all.
    sizes = key_sizes(counted.pairs, len(counts), "starts") * TRIPLE_BYTES
    pairs_parts = [
        StoredRun(ranks, work.put(read_pairs(counted.pairs, ranks)))
        for ranks in cut(sizes, work.memory / 8)
    ]
    shared = (pairs_parts, work.put(Values(wanted)), work.put(Values(counts)))
    jobs = work.group(counted.baskets, np.inf)
    units = len(counted.baskets)
    return merge_runs(work, work.flat_map(_project_chunks, jobs, *shared, units=units), ROWS)


def projection_chunks(work: Workspace, rows: list[StoredRun], rank: int) -> list[Chunk]:
    """One item's projection, as baskets like any others."""
    runs = [run for run in rows if rank in run.keys]
    jobs = work.divide(slice_bytes(runs, rank, ROWS), work.memory / 4, jobs_each=1)
    parts = work.flat_map(_rows_of_rank, [runs[job.start : job.stop] for job in jobs], rank)
    return [Chunk(part) for part in parts]


def _rows_of_rank(work: Workspace, runs: list[StoredRun], rank: int) -> Parts:
    return store(work, gather(runs, range(rank, rank + 1)).sets)


def _project_chunks(
    work: Workspace,
    chunks: Sequence[Stored[Sets]],
    pairs: list[StoredRun],
    stored_wanted: Stored[Values],
    stored_counts: Stored[Values],
) -> list[StoredRun]:
    wanted, counts = stored_wanted.load().values.view(bool), stored_counts.load().values
    room = work.memory // 3 // (ROW_BYTES + 2 * ITEM_BYTES)
    rows = room + max(chunk.size("counts") for chunk in chunks)
    items = 2 * room + max(chunk.size("items") for chunk in chunks)
    out = _Output(
        allocate(rows + 1, items + 1), np.empty(len(wanted) + 1, int), np.full(len(wanted), DROPPED)
    )
    runs = []
    for chunk in chunks:
        found = find_occurrences(chunk.load(), wanted, 2)
        for ranks, record in pairs:
            partners, first = record.load(), ranks.start
            while first < ranks.stop:
                remaining = partners._replace(starts=partners.starts[first - ranks.start :])
                stop = _project(found, remaining, counts, first, out)
                if out.row_starts[stop]:
                    run = _as_run(out.rows, out.row_starts[first : stop + 1])
                    runs.append(StoredRun(range(first, stop), work.put(run)))
                first = stop
        work.advance(1)
    return runs


def _as_run(buffer: Sets, row_starts: np.ndarray) -> Run:
    rows = between(buffer, 0, row_starts[-1])
    return Run(row_starts, rows.offsets[row_starts], lengths_of(rows), rows.items, rows.counts)


@kernel
def _project(
    found: Occurrences, pairs: Triples, counts: np.ndarray, first: int, out: _Output
) -> int:
    """Project the ranks from `first` on while `out` has room, and return the first one left."""
    rows = out.row_starts[first] = 0
    for key in range(len(pairs.starts) - 1):
        rank = first + key
        if rows + len(found.baskets.counts) >= len(out.rows.counts) or out.rows.offsets[rows] + len(
            found.baskets.items
        ) >= len(out.rows.items):
            return rank
        if found.starts[rank] < found.starts[rank + 1]:
            start, stop = pairs.starts[key], pairs.starts[key + 1]
            for pair in range(start, stop):
                if pairs.counts[pair] < counts[rank]:
                    out.slots[pairs.partners[pair]] = pair - start
            rows = project(found, rank, out.slots, 2, out.rows, rows)
            for pair in range(start, stop):
                out.slots[pairs.partners[pair]] = DROPPED
        out.row_starts[rank + 1] = rows
    return first + len(pairs.starts) - 1
