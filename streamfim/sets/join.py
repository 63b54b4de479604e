"""Looking up the counts of sets in a table of any size, by a hash join, partitioned if need be."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import (
    ABSENT,
    INDEX_BYTES_PER_ROW,
    Index,
    find_rows,
    hashes_of,
    index_rows,
)
from streamfim.sets.merge import merge_runs
from streamfim.sets.rows import Parts, Sets, load_all, loaded_bytes, row_count
from streamfim.sets.runs import ROWS, StoredRun, gather, group_by_key, read_keys


class _Scattered(NamedTuple):
    """Consecutive parts as one run keyed by hash, and what it takes to undo that."""

    run: StoredRun
    old_rows: Stored[Values]
    part_rows: list[int]


class _Answers(NamedTuple):
    """What one partition found for some runs. The `r`-th run's start at `starts[r]`."""

    starts: np.ndarray
    counts: np.ndarray


class CountTable:
    """Sets with their counts, ready for look-ups. Of equal sets, the largest count is kept."""

    def __init__(self, work: Workspace, parts: Parts) -> None:
        size = 2 * loaded_bytes(parts) + INDEX_BYTES_PER_ROW * row_count(parts)
        self._work = work
        self._partitions = math.ceil(size / (work.memory / 2))
        if self._partitions > 1:
            self._runs = merge_runs(work, [each.run for each in self._scatter(parts)], ROWS)
        else:
            [self._whole] = work.map(_index_whole, [parts])

    def counts_of(self, parts: Parts) -> list[Stored[Values]]:
        """For each part, the count of each of its rows in the table, or `ABSENT`."""
        if self._partitions <= 1:
            jobs = self._work.group(parts, np.inf, jobs_each=1)
            return self._work.flat_map(_look_up_in_whole, jobs, self._whole)
        asked = self._scatter(parts)
        runs = [scattered.run for scattered in asked]
        answers = self._work.flat_map(_answer_partition, range(self._partitions), self._runs, runs)
        return self._work.flat_map(_restore_order, list(enumerate(asked)), answers)

    def _scatter(self, parts: Parts) -> list[_Scattered]:
        groups = self._work.group(parts, self._work.memory / 6, jobs_each=1)
        return self._work.map(_scatter_by_hash, groups, self._partitions)


def _indexed(known: Sets) -> Index:
    """The first of equal rows has their largest count, and `ABSENT` is its own count."""
    index, firsts = index_rows(known)
    counts = np.append(known.counts, ABSENT)
    np.maximum.at(counts, firsts, known.counts)
    return index._replace(counts=counts)


def _index_whole(work: Workspace, parts: Parts) -> Stored[Index]:
    return work.put(_indexed(load_all(parts)), narrow=False)


def _look_up_in_whole(work: Workspace, parts: Parts, whole: Stored[Index]) -> list[Stored[Values]]:
    index = whole.load()
    return [work.put(Values(index.counts[find_rows(index, part.load())])) for part in parts]


def _scatter_by_hash(work: Workspace, parts: Sequence[Stored[Sets]], partitions: int) -> _Scattered:
    sets = load_all(parts)
    # The index picks its slots by the low bits.
    keys = ((hashes_of(sets) >> 40) * partitions >> 24).astype(np.uint32)
    run, old_rows = group_by_key(sets, keys, partitions)
    return _Scattered(
        StoredRun(range(partitions), work.put(run)),
        work.put(Values(old_rows)),
        [part.size("counts") for part in parts],
    )


def _answer_partition(
    work: Workspace, partition: int, table: list[StoredRun], asked: list[StoredRun]
) -> list[StoredRun]:
    """Look up one partition of every run. Store the answers in bounded pieces, keyed by run."""
    keys = range(partition, partition + 1)
    index, pieces = _indexed(gather(table, keys).sets), []
    found, size = [], 0
    for stop, run in enumerate(asked, 1):
        found.append(index.counts[find_rows(index, gather([run], keys).sets)])
        if (size := size + found[-1].nbytes) > work.memory // 16 or stop == len(asked):
            answers = _Answers(starts_of(np.array([*map(len, found)])), np.concatenate(found))
            pieces.append(StoredRun(range(stop - len(found), stop), work.put(answers)))
            found, size = [], 0
    return pieces


def _restore_order(
    work: Workspace, job: tuple[int, _Scattered], answers: list[StoredRun]
) -> list[Stored[Values]]:
    number, scattered = job
    _, found = read_keys(answers, range(number, number + 1), "starts", counts=np.int64)
    counts = np.empty(scattered.old_rows.size("values"), np.int64)
    counts[scattered.old_rows.load().values] = found
    pieces = np.split(counts, np.cumsum(scattered.part_rows)[:-1])
    return [work.put(Values(piece)) for piece in pieces]
