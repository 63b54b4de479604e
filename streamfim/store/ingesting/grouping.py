"""The second step of an ingest, where one is needed: baskets from rows, and items from levels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.readers.cells.cleaning import end_to_end
from streamfim.readers.cells.coding import LeftOut, make_sets
from streamfim.readers.source import block_bytes
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import LabelTable, Texts
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, Sets, concatenate, lengths_of, split, where
from streamfim.sets.runs import key_sizes, overlap
from streamfim.store.ingesting.id_joins import CodedRuns, consolidated, read_baskets
from streamfim.store.ingesting.id_runs import RunWriter
from streamfim.store.ingesting.scanning import Scanned
from streamfim.store.segments import Ids, Segment, add_tallies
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


class _Keys(NamedTuple):
    keys: range
    key_count: int
    portions: int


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
            _Keys(keys, len(sizes), math.ceil(size / max(1, limit)))
            for keys in work.divide(sizes, limit, 1)
            if (size := sizes[keys].sum())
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


def _group_keys(work: Workspace, job: _Keys, sources: list[CodedRuns], target: Target) -> _Built:
    """Rows that are too many to hold come in portions, each joined with the baskets so far."""
    same = np.append(np.arange(target.item_count, dtype=np.uint32), DROPPED)
    sources = [
        CodedRuns([run for run in runs if overlap(run.keys, job.keys)], items)
        for runs, items in sources
    ]
    every = [CodedRuns([run], items) for runs, items in sources for run in runs]
    portions = [every[n :: job.portions] for n in range(min(job.portions, len(every)))]
    *earlier, last = portions if job.portions > 1 else [sources]
    so_far: list[CodedRuns] = []
    for portion in earlier:
        rows, ids = read_baskets(so_far + portion, job.keys, target.item_count)
        writer = RunWriter(work, job.key_count)
        writer.add(make_sets(rows, same, np.zeros(len(same), np.int64)), ids)
        so_far = [CodedRuns(writer.finish(), work.put(Values(same)))]
        held = sum(run.record.loaded_bytes for run in so_far[0].runs)
        work.require(_JOB_SHARE * held, "Grouping these baskets")
    rows, ids = read_baskets(so_far + last, job.keys, target.item_count)
    return _build(work, rows, same, ids if target.keep_ids else None, target)


def _taken(ids: Texts, numbers: np.ndarray) -> Ids:
    # The ids are distinct, so a table lays them end to end in this order.
    (table := LabelTable()).code(Texts(ids.data, ids.starts[numbers], ids.stops[numbers]))
    return Ids(*end_to_end(table.labels()))


def _build(
    work: Workspace, rows: Sets, codes: np.ndarray, ids: Texts | None, target: Target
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
        if ids is not None:
            chunk_ids.append(work.put(_taken(ids, numbers)))
    lengths = np.bincount(lengths_of(baskets))
    return _Built(chunks, chunk_ids, work.put(Values(counts)), lengths, left_out)
