"""Finding the baskets whose ids are in more than one segment.

Ids are compared by their hashes. A false match does no harm: fragments are joined by their ids.
"""

import math
from typing import NamedTuple

import numpy as np

from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import SPREAD
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.runs import StoredRun, read_keys
from streamfim.store.durable.entries import Rows, SegmentEntry
from streamfim.store.durable.files import Files

_HALF = np.uint64(32)
_SIEVE_CELLS_PER_HASH, _FEWEST_CELLS = 64, 1 << 20
# What a hash takes in a file, and while it is sorted.
_HASH_BYTES, _SORTING_BYTES = 8, 48

# By chunk id, the whole baskets that are to become fragments.
Marks = dict[str, Stored[Values]]


class _Place(NamedTuple):
    """A chunk's whole baskets, or its fragments, which need no mark and so name no chunk."""

    rows: Rows
    owner: str
    chunk: str | None


class _Suspects(NamedTuple):
    """The rows of one place that a new basket may match. Partition `p` starts at `starts[p]`."""

    starts: np.ndarray
    hashes: np.ndarray
    rows: np.ndarray


class _Matches(NamedTuple):
    """The rows of one partition that match another. Those of run `r` start at `starts[r]`."""

    starts: np.ndarray
    rows: np.ndarray


def find_shared(
    work: Workspace, files: Files, old: list[SegmentEntry], new: list[SegmentEntry]
) -> Marks:
    """The whole baskets whose ids are also in another segment, one of the two being new."""
    if not new or len(old + new) < 2:
        return {}
    places = _places_in(old + new)
    sizes = np.array([len(place.rows) for place in places], np.int64)
    partitions = math.ceil(sizes.sum() * _SORTING_BYTES / work.memory)
    jobs = [places[job.start : job.stop] for job in work.divide(sizes * _HASH_BYTES, work.memory)]
    sifted = work.stream_here(_sift, jobs, files, _sieve_of(work, files, new), partitions)
    suspects = [each for some in sifted for each in some]
    matches = work.map(_repeated, range(partitions), [run for _, run in suspects])
    matching = [StoredRun(range(len(suspects)), each) for each in matches if each.size("rows")]
    marks = {}
    for run, (chunk, _) in enumerate(suspects):
        if chunk and matching:
            _, rows = read_keys(matching, range(run, run + 1), "starts", rows=np.uint32)
            if len(rows):
                marks[chunk] = work.put(Values(rows))
    return marks


def _places_in(segments: list[SegmentEntry]) -> list[_Place]:
    return [
        _Place(rows, segment.owner, name)
        for segment in segments
        for chunk in segment.chunks
        for rows, name in [(chunk.whole, chunk.id), (chunk.fragments, None)]
        if rows
    ]


def _hashes_in(files: Files, place: _Place) -> np.ndarray:
    assert place.rows.keys
    return files.read(place.rows.keys, Values, place.owner).values * SPREAD


def _bucket_of(hashes: np.ndarray, buckets: int) -> np.ndarray:
    return ((hashes >> _HALF) * np.uint64(buckets) >> _HALF).view(np.int64)


def _sieve_of(work: Workspace, files: Files, segments: list[SegmentEntry]) -> np.ndarray:
    """A table that is true for the hashes of these segments, and for few others."""
    places = _places_in(segments)
    wanted = _FEWEST_CELLS + sum(len(place.rows) for place in places) * _SIEVE_CELLS_PER_HASH
    sieve = np.zeros(min(wanted, 1 + work.memory // 2), bool)
    for place in places:
        sieve[_bucket_of(_hashes_in(files, place), len(sieve))] = True
    return sieve


def _sift(
    work: Workspace, places: list[_Place], files: Files, sieve: np.ndarray, partitions: int
) -> list[tuple[str | None, StoredRun]]:
    runs = []
    for place in places:
        hashes = _hashes_in(files, place)
        if len(rows := np.flatnonzero(sieve[_bucket_of(hashes, len(sieve))])):
            rows = rows[np.argsort(hashes[rows])]
            sizes = np.bincount(_bucket_of(hashes[rows], partitions), minlength=partitions)
            record = work.put(_Suspects(starts_of(sizes), hashes[rows], rows))
            runs.append((place.chunk, StoredRun(range(partitions), record)))
    return runs


def _repeated(work: Workspace, partition: int, runs: list[StoredRun]) -> Stored[_Matches]:
    """No id is twice in one segment, so a hash that repeats is in two."""
    keys = range(partition, partition + 1)
    starts, hashes, rows = read_keys(runs, keys, "starts", hashes=np.uint64, rows=np.uint32)
    order = np.argsort(hashes)
    pairs = np.flatnonzero(np.diff(hashes[order]) == 0)
    repeats = np.zeros(len(hashes), bool)
    repeats[order[pairs]] = repeats[order[pairs + 1]] = True
    return work.put(_Matches(starts_of(repeats)[np.append(0, starts[:, 1])], rows[repeats]))
