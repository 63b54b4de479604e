"""Finding the baskets that span batches, and setting their rows aside as fragments.

Ids are compared by their hashes. A false match does no harm: fragments are joined by their ids.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT
from streamfim.sets.join import CountTable
from streamfim.sets.rows import Parts, Sets, concatenate, from_lengths, lengths_of, where
from streamfim.sets.sink import store
from streamfim.store.durable.entries import ChunkEntry, Rows, SegmentEntry
from streamfim.store.durable.files import Files
from streamfim.store.durable.segments import SegmentEditor, longest_in, read_rows, write_rows

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_KEY_BYTES = 8
_SIEVE_CELLS_PER_KEY, _FEWEST_CELLS = 64, 1 << 20


class _Place(NamedTuple):
    """Rows of a chunk. Those that were in the store have rank 0, and each new segment its own."""

    chunk: ChunkEntry
    rows: Rows
    owner: str
    rank: int


class _Suspects(NamedTuple):
    """Keys that a new basket may have, as pairs of words counted by their rank."""

    place: _Place
    keys: Stored[Sets]
    rows: Stored[Values]


# By chunk id, the rows that are to become fragments.
Marks = dict[str, Stored[Values]]


def find_shared(
    work: Workspace, files: Files, old: list[SegmentEntry], new: list[SegmentEntry]
) -> Marks:
    """The whole baskets whose ids are also in another segment, one of the two being new."""
    ranked = [(segment, 0) for segment in old] + list(zip(new, range(1, len(new) + 1), strict=True))
    if not new or len(ranked) < 2:
        return {}
    places = [
        _Place(chunk, rows, segment.owner, rank)
        for segment, rank in ranked
        for chunk in segment.chunks
        for rows in (chunk.whole, chunk.fragments)
        if rows
    ]
    sieve = _sieve_of(work, files, [place for place in places if place.rank])
    sizes = np.array([_KEY_BYTES * len(place.rows) for place in places])
    jobs = [places[job.start : job.stop] for job in work.divide(sizes, work.memory)]
    suspects = [each for some in work.stream_here(_sift, jobs, files, sieve) for each in some]
    keys = [each.keys for each in suspects]
    highest = CountTable(work, keys).counts_of(keys)
    shared = work.flat_map(_outranked, list(zip(keys, highest, strict=True)))
    if not shared:
        return {}
    marks = {}
    for each, found in zip(suspects, CountTable(work, shared).counts_of(keys), strict=True):
        rows = each.rows.load().values[found.load().values != ABSENT]
        if len(rows) and each.place.rows is each.place.chunk.whole:
            marks[each.place.chunk.id] = work.put(Values(rows))
    return marks


def set_aside(
    work: Workspace, files: Files, segment: SegmentEntry, marks: Marks, longest: int | None
) -> SegmentEntry:
    """Make fragments of the marked baskets, and of those that are too long, which joining drops."""
    if longest is None or longest_in(segment) <= longest:
        longest = None
        if not any(chunk.id in marks for chunk in segment.chunks):
            return segment
    editor, chunks = SegmentEditor(files, segment), []
    for chunk in segment.chunks:
        if chunk.id in marks or longest:
            baskets, ids = read_rows(files, chunk.whole, segment.owner)
            moving = lengths_of(baskets) > (longest or np.inf)
            if chunk.id in marks:
                moving[marks[chunk.id].load().values] = True
            if moving.any():
                # Where ids recur, each night would write the chunk again for a few more.
                staying = np.count_nonzero(~moving)
                moving |= 2 * staying < len(moving) + len(chunk.fragments or ())
                editor.take_out(where(baskets, moving))
                chunk = _moved(files, chunk, (baskets, ids), moving, segment.owner)
        chunks.append(chunk)
    return editor.finish(chunks)


def _moved(
    files: Files, chunk: ChunkEntry, rows: tuple[Sets, Sets], moving: np.ndarray, owner: str
) -> ChunkEntry:
    pieces = [read_rows(files, chunk.fragments, owner)] if chunk.fragments else []
    pieces.append((where(rows[0], moving), where(rows[1], moving)))
    return replace(
        chunk,
        whole=write_rows(files, where(rows[0], ~moving), where(rows[1], ~moving)),
        fragments=write_rows(files, *map(concatenate, zip(*pieces, strict=True))),
    )


def _keys_of(files: Files, place: _Place) -> np.ndarray:
    assert place.rows.keys
    return files.read(place.rows.keys, Values, place.owner).values


def _cells_of(keys: np.ndarray, sieve: np.ndarray) -> np.ndarray:
    return (keys * _SPREAD >> np.uint64(65 - len(sieve).bit_length())).view(np.int64)


def _sieve_of(work: Workspace, files: Files, places: list[_Place]) -> np.ndarray:
    """A table that is true for the new keys, and for few others."""
    wanted = _FEWEST_CELLS + sum(len(place.rows) for place in places) * _SIEVE_CELLS_PER_KEY
    cells = min(wanted, work.memory // 4)
    sieve = np.zeros(1 << max(cells, 1).bit_length(), bool)
    for place in places:
        sieve[_cells_of(_keys_of(files, place), sieve)] = True
    return sieve


def _sift(
    work: Workspace, places: list[_Place], files: Files, sieve: np.ndarray
) -> list[_Suspects]:
    suspects = []
    for place in places:
        keys = _keys_of(files, place)
        if len(rows := np.flatnonzero(sieve[_cells_of(keys, sieve)])):
            words = from_lengths(np.full(len(rows), 2), keys[rows].view(np.uint32), place.rank)
            suspects.append(_Suspects(place, work.put(words), work.put(Values(rows))))
    return suspects


def _outranked(work: Workspace, job: tuple[Stored[Sets], Stored[Values]]) -> Parts:
    keys = job[0].load()
    return store(work, where(keys, keys.counts < job[1].load().values))
