"""The scan that gives each item its projection: its baskets, cut down to its frequent partners."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.head import (
    head_size,
    masks_of,
)
from streamfim.counting.masks import MASK_BYTES, MASK_ITEMS, Masks
from streamfim.counting.occurrences import Occurrences, find_occurrences, project
from streamfim.counting.pairs import PairCounts
from streamfim.counting.triples import TRIPLE_BYTES, Triples, imperfect, sums_by_item
from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.jit import kernel
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.merge import merge_runs, take_all
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Sets,
    allocate,
    between,
    lengths_of,
    row_count,
)
from streamfim.sets.runs import (
    ROWS,
    Run,
    StoredRun,
    key_sizes,
    overlap,
    read_keys,
)


class StoredProjections(NamedTuple):
    """The first `head` ranks share the baskets as masks. The others have rows, in runs by rank.

    A row's items are places in its rank's list of partners. Rows of fewer than two are left out, as
    the pairs are known. So are the perfect extensions: partners in all of the item's baskets.
    """

    pairs: list[StoredRun]
    head: int = 0
    masks: Sequence[Stored[Masks]] = ()
    rows: Sequence[StoredRun] = ()


class _Wanted(NamedTuple):
    """By rank, whether it gets rows, and its count."""

    ranks: np.ndarray
    counts: np.ndarray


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


def project_baskets(work: Workspace, counted: PairCounts, counts: np.ndarray) -> StoredProjections:
    """Scan the ranked baskets, unless no item has two partners to be projected onto."""
    wanted = np.zeros(len(counts), np.uint8)
    for ranks, record in counted.pairs:
        pairs = record.load()
        sizes = sums_by_item(pairs, imperfect(pairs, counts[ranks.start :]))
        wanted[ranks.start : ranks.stop] = sizes >= 2
    if not wanted.any():
        return StoredProjections(counted.pairs)
    first_ranks = range(min(MASK_ITEMS, len(counts)))
    head = head_size(read_pairs(counted.pairs, first_ranks), counts, row_count(counted.baskets))
    wanted[:head] = False
    # Few large parts, since each chunk reads them all.
    sizes = key_sizes(counted.pairs, len(counts), "starts") * TRIPLE_BYTES
    pairs_parts = [
        StoredRun(ranks, work.put(read_pairs(counted.pairs, ranks)))
        for ranks in cut(sizes, work.memory / 8)
        if wanted[ranks.start : ranks.stop].any()
    ]
    jobs, shared = work.group(counted.baskets, np.inf), work.put(_Wanted(wanted, counts))
    done = work.map(_project_chunks, jobs, head, pairs_parts, shared, units=len(counted.baskets))
    masks = [chunk for chunks, _ in done for chunk in chunks]
    rows = merge_runs(work, take_all([runs for _, runs in done]), ROWS)
    return StoredProjections(counted.pairs, head, masks, rows)


def projection_bytes(stored: StoredProjections, counts: np.ndarray) -> np.ndarray:
    """By rank, the most that its pairs and its projection take once they are read."""
    sizes = (
        key_sizes(stored.rows, len(counts), "row_starts") * (ROW_BYTES + ITEM_BYTES)
        + key_sizes(stored.rows, len(counts), "item_starts") * ITEM_BYTES
        + key_sizes(stored.pairs, len(counts), "starts") * TRIPLE_BYTES
        + (len(stored.rows) + 1) * 16
    )
    masks = sum(chunk.size("bits") for chunk in stored.masks)
    sizes[: stored.head] += counts[: stored.head].clip(max=masks) * MASK_BYTES
    return sizes


def _project_chunks(
    work: Workspace,
    chunks: Sequence[Stored[Sets]],
    head: int,
    pairs: list[StoredRun],
    stored_wanted: Stored[_Wanted],
) -> tuple[list[Stored[Masks]], list[StoredRun]]:
    wanted, counts = stored_wanted.load()
    room = work.memory // 3 // (ROW_BYTES + 2 * ITEM_BYTES)
    rows = room + max(chunk.size("counts") for chunk in chunks)
    items = 2 * room + max(chunk.size("items") for chunk in chunks)
    out = _Output(
        allocate(rows + 1, items + 1), np.empty(len(wanted) + 1, int), np.full(len(wanted), DROPPED)
    )
    masks, runs = [], []
    for baskets in (chunk.load() for chunk in chunks):
        if head:
            masks.append(work.put(masks_of(work, baskets, head)))
        if pairs:
            found = find_occurrences(baskets, wanted.view(bool), 2)
            runs += [run for part in pairs for run in _runs_of(work, found, part, counts, out)]
        work.advance(1)
    return masks, runs


def _runs_of(
    work: Workspace, found: Occurrences, pairs: StoredRun, counts: np.ndarray, out: _Output
) -> Iterator[StoredRun]:
    """One chunk's rows for a range of ranks, in as many runs as `out` is filled."""
    ranks, partners, first = pairs.keys, pairs.record.load(), pairs.keys.start
    while first < ranks.stop:
        remaining = partners._replace(starts=partners.starts[first - ranks.start :])
        stop = _project(found, remaining, counts, first, out)
        if out.row_starts[stop]:
            run = _as_run(out.rows, out.row_starts[first : stop + 1])
            yield StoredRun(range(first, stop), work.put(run))
        first = stop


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
        rank, items_left = first + key, len(out.rows.items) - out.rows.offsets[rows]
        rows_left = len(out.rows.counts) - rows
        if rows_left <= len(found.baskets.counts) or items_left <= len(found.baskets.items):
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
