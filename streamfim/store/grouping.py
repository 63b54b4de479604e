"""The second step of an ingest, where one is needed: baskets from rows, and items from levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.readers.cleaning import end_to_end
from streamfim.readers.coding import LeftOut, make_sets
from streamfim.readers.source import block_bytes
from streamfim.runtime.arrays import to_arrow
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import LabelTable
from streamfim.sets.rows import Parts, Sets, concatenate, lengths_of, split, where
from streamfim.sets.runs import group_by_key, key_sizes, overlap
from streamfim.store.id_runs import CodedRuns, consolidated, read_rows
from streamfim.store.segments import Ids, Scanned, Segment, add_tallies
from streamfim.store.vocabulary import Vocabulary

# Rows take some times their stored size to group. Small jobs also stay in the processor's cache.
_JOB_SHARE, _LARGEST_JOB_BYTES = 4, 32 << 20


class Target(NamedTuple):
    """What the baskets are to be: over so many items, no larger than a size, with ids or not."""

    item_count: int
    max_size: int | None
    keep_ids: bool


class _Built(NamedTuple):
    chunks: Parts
    ids: list[Stored[Ids]]
    item_counts: Stored[Values]
    baskets_by_length: np.ndarray
    left_out: LeftOut


def rebuild(
    work: Workspace,
    scanned: list[Scanned],
    codes: list[Stored[Values]],
    labels: Stored[Vocabulary],
    target: Target,
) -> tuple[Segment, LeftOut]:
    """Make one segment over `labels`, given each scanned one's codes for them."""
    pairs = list(zip(scanned, codes, strict=True))
    limit = min(work.memory // _JOB_SHARE, _LARGEST_JOB_BYTES)
    if runs := [CodedRuns(each.runs, own) for each, own in pairs if each.runs]:
        every = [run for each in runs for run in each.runs]
        sizes = 4 * key_sizes(every, len(every[0].keys), "starts")
        del every
        runs = consolidated(work, runs, target.item_count)
        jobs = [
            (keys, sizes[keys].sum() > limit)
            for keys in work.divide(sizes, limit, 1)
            if sizes[keys].any()
        ]
        results = work.stream(_group_keys, jobs, runs, target)
    else:
        groups = [
            (g, own) for each, own in pairs for g in work.group(each.segment.chunks, limit, 1)
        ]
        results = work.stream(_recode_chunks, groups, target)
    chunks, ids, lengths, left_out = [], [], add_tallies([]), LeftOut()
    counts = np.zeros(target.item_count, np.int64)
    for built in results:
        chunks += built.chunks
        ids += built.ids
        counts += built.item_counts.load().values
        lengths = add_tallies([lengths, built.baskets_by_length])
        left_out += built.left_out
    vocabulary = work.put(labels.load()._replace(counts=counts))
    return Segment(vocabulary, chunks, lengths, ids), left_out


def _recode_chunks(
    work: Workspace, job: tuple[Sequence[Stored[Sets]], Stored[Values]], target: Target
) -> _Built:
    chunks, codes = job
    baskets = concatenate([chunk.load() for chunk in chunks])
    own = Sets(baskets.offsets.copy(), baskets.items.copy(), baskets.counts)
    return _build(work, own, codes.load().values, None, target)


def _group_keys(
    work: Workspace, job: tuple[range, bool], sources: list[CodedRuns], target: Target
) -> _Built:
    """Group the rows of some keys. If they are too many to hold, merge them run by run."""
    keys, too_many = job
    sources = [
        CodedRuns([run for run in runs if overlap(run.keys, keys)], items)
        for runs, items in sources
    ]
    singly = ([CodedRuns([run], items)] for runs, items in sources for run in runs)
    same = np.arange(target.item_count, dtype=np.uint32)
    ids, rows, numbers = LabelTable(), [], []
    held = merged = 0
    for portion in singly if too_many else [sources]:
        work.check_stop()
        some, their_ids = read_rows(portion, keys)
        numbers.append(ids.code(their_ids))
        rows.append(some)
        held += their_ids.data.nbytes
        del some, their_ids
        if too_many and held > max(merged, work.memory // _JOB_SHARE):
            counts = np.zeros(len(same), np.int64)
            rows = [make_sets(_merged(rows, numbers, len(ids)), same, counts)]
            numbers = [np.arange(len(ids), dtype=np.uint32)]
            held, merged = 0, sum(array.nbytes for array in rows[0])
            work.require(6 * merged + ids.nbytes, "Grouping these baskets")
    return _build(work, _merged(rows, numbers, len(ids)), same, ids.labels(), target)


def _merged(rows: list[Sets], numbers: list[np.ndarray], count: int) -> Sets:
    """A row for each basket number, whose count says whether any of its rows passed."""
    every, baskets = concatenate(rows), np.concatenate(numbers)
    rows.clear()
    passed = np.zeros(count, np.int64)
    passed[baskets if every.counts.all() else baskets[every.counts > 0]] = 1
    run, _ = group_by_key(every, baskets, count)
    return Sets(run.item_starts, run.items, passed)


def _build(
    work: Workspace, rows: Sets, codes: np.ndarray, ids: pa.Array | None, target: Target
) -> _Built:
    counts = np.zeros(target.item_count, np.int64)
    baskets = make_sets(rows, codes, counts)
    kept = baskets.counts > 0
    left_out = LeftOut({("basket", "with no row left by --where"): int(np.count_nonzero(~kept))})
    if target.max_size and (large := lengths_of(baskets) > target.max_size).any():
        left_out["basket", f"over --max-basket-size {target.max_size}"] = int(large.sum())
        np.subtract.at(counts, where(baskets, large).items, 1)
        kept &= ~large
    baskets = where(baskets, kept)
    chunks, chunk_ids, done = [], [], np.flatnonzero(kept)
    for chunk in split(baskets, 2 * block_bytes(work)):
        chunks.append(work.put(chunk))
        numbers, done = np.split(done, [len(chunk.counts)])
        if target.keep_ids and ids is not None:
            chunk_ids.append(work.put(Ids(*end_to_end(ids.take(to_arrow(numbers))))))
    lengths = np.bincount(lengths_of(baskets))
    return _Built(chunks, chunk_ids, work.put(Values(counts)), lengths, left_out)
