"""Between a run's segments and a store's."""

import itertools
import uuid
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from streamfim.readers.cells.cleaning import end_to_end
from streamfim.runtime.arrays import cut
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.jit import kernel, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Sets, between, lengths_of
from streamfim.store.durable.entries import ChunkEntry, Rows, SegmentEntry
from streamfim.store.durable.files import Files
from streamfim.store.segments import Ids, Segment, add_tallies
from streamfim.store.vocabulary import Vocabulary, merge_vocabularies

# So that a run with little memory can read what one with plenty wrote.
_LARGEST_CHUNK_BYTES = 4 << 20


class _Source(NamedTuple):
    """A chunk of a run, and any new code for each of its codes."""

    baskets: Stored[Sets]
    ids: Stored[Ids] | None
    codes: Stored[Values] | None


def keep_segments(
    work: Coordinator, files: Files, segments: Sequence[Segment], batch: str | None
) -> list[SegmentEntry]:
    """Write segments to a store's files: as one if they fit, as every run merges vocabularies."""
    if len(segments) > 1:
        labels, counts, codes = merge_vocabularies(work, [each.vocabulary for each in segments])
        work.reserve("labels", 0, "")
        if labels.nbytes + counts.nbytes <= work.memory // 8:
            vocabulary = Vocabulary(*end_to_end(labels), counts)
            return [_keep(work, files, vocabulary, list(zip(segments, codes, strict=True)), batch)]
        del labels, counts
    return [_keep(work, files, each.vocabulary.load(), [(each, None)], batch) for each in segments]


def open_segment(files: Files, entry: SegmentEntry) -> Segment:
    """A segment's whole baskets. Nothing is read until it is used."""
    filled = [chunk.whole for chunk in entry.chunks if len(chunk.whole)]
    return Segment(
        files.open(entry.vocabulary, Vocabulary, entry.owner),
        [files.open(rows.baskets, Sets, entry.owner) for rows in filled],
        _tally_of(entry.lengths),
        [files.open(rows.ids, Ids, entry.owner) for rows in filled if rows.ids],
    )


def longest_in(entry: SegmentEntry) -> int:
    """The number of items in a segment's longest whole basket."""
    return len(_tally_of(entry.lengths)) - 1


def open_part(work: Workspace, files: Files, entry: SegmentEntry, ids: Collection[str]) -> Segment:
    """Only those of a segment's chunks that have these ids."""
    chosen = [chunk for chunk in entry.chunks if chunk.id in ids]
    segment = open_segment(files, replace(entry, chunks=chosen))
    if len(chosen) == len(entry.chunks):
        return segment
    vocabulary, lengths = segment.vocabulary.load(), np.zeros_like(segment.baskets_by_length)
    vocabulary = vocabulary._replace(counts=np.zeros_like(vocabulary.counts))
    for chunk in segment.chunks:
        _add_baskets(chunk.load(), 1, vocabulary, lengths)
    return Segment(work.put(vocabulary), segment.chunks, lengths, [])


class SegmentEditor:
    """Writes a segment again, with some of its baskets turned into fragments."""

    def __init__(self, files: Files, entry: SegmentEntry) -> None:
        self._files, self._entry = files, entry
        vocabulary = files.read(entry.vocabulary, Vocabulary, entry.owner)
        self._vocabulary = vocabulary._replace(counts=vocabulary.counts.copy())
        self._lengths = _tally_of(entry.lengths)

    def take_out(self, baskets: Sets) -> None:
        """Stop counting these baskets."""
        _add_baskets(baskets, -1, self._vocabulary, self._lengths)

    def finish(self, chunks: list[ChunkEntry]) -> SegmentEntry:
        """The segment with these chunks."""
        vocabulary = self._files.write(self._vocabulary)
        return SegmentEntry(self._entry.batch, vocabulary, chunks, _pairs_of(self._lengths))


def write_rows(files: Files, baskets: Sets, ids: Sets | None) -> Rows:
    """Write baskets and any ids, which are rows of bytes."""
    if ids is None:
        return Rows(files.write(baskets))
    keys = np.empty(len(ids.counts), np.uint64)
    _hash_ids(ids, keys)
    text = Ids(ids.offsets, ids.items.astype(np.uint8))
    return Rows(files.write(baskets), files.write(text), files.write(Values(keys)))


def read_rows(files: Files, rows: Rows, owner: str) -> tuple[Sets, Sets]:
    """Baskets that have ids, and those as rows of bytes."""
    assert rows.ids
    return files.read(rows.baskets, Sets, owner), _as_rows(files.read(rows.ids, Ids, owner))


def _keep(
    work: Workspace,
    files: Files,
    vocabulary: Vocabulary,
    segments: list[tuple[Segment, Stored[Values] | None]],
    batch: str | None,
) -> SegmentEntry:
    sources = [
        _Source(baskets, ids, codes)
        for segment, codes in segments
        for baskets, ids in itertools.zip_longest(segment.chunks, segment.ids)
    ]
    chunks = [chunk for some in work.stream_here(_keep_chunk, sources, files) for chunk in some]
    lengths = add_tallies([segment.baskets_by_length for segment, _ in segments])
    return SegmentEntry(batch, files.write(vocabulary), chunks, _pairs_of(lengths))


def _keep_chunk(work: Workspace, source: _Source, files: Files) -> list[ChunkEntry]:
    baskets, ids = source.baskets.load(), source.ids.load() if source.ids else None
    if source.codes:
        baskets = baskets._replace(items=source.codes.load().values.take(baskets.items))
    id_lengths = np.diff(ids.offsets) if ids else 0
    sizes = (lengths_of(baskets) + id_lengths).astype(np.int64) * ITEM_BYTES + ROW_BYTES
    chunks = []
    for rows in cut(sizes, _LARGEST_CHUNK_BYTES):
        own_ids = _as_rows(Ids(ids.offsets[rows.start : rows.stop + 1], ids.text)) if ids else None
        whole = write_rows(files, between(baskets, rows.start, rows.stop), own_ids)
        chunks.append(ChunkEntry(uuid.uuid4().hex, whole))
    return chunks


def _as_rows(ids: Ids) -> Sets:
    offsets, text = ids.offsets - ids.offsets[0], ids.text[ids.offsets[0] : ids.offsets[-1]]
    ones = np.ones(len(offsets) - 1, np.int64)
    return Sets(offsets.astype(np.uint32), text.astype(np.uint32), ones)


def _add_baskets(baskets: Sets, sign: int, vocabulary: Vocabulary, lengths: np.ndarray) -> None:
    np.add.at(vocabulary.counts, baskets.items, sign)
    np.add.at(lengths, lengths_of(baskets), sign)


def _pairs_of(tally: np.ndarray) -> msgspec.Raw:
    lengths = np.flatnonzero(tally)
    return msgspec.Raw(msgspec.json.encode(np.column_stack([lengths, tally[lengths]]).tolist()))


def _tally_of(pairs: msgspec.Raw) -> np.ndarray:
    lengths, baskets = np.array(msgspec.json.decode(pairs), np.int64).reshape(-1, 2).T
    tally = np.zeros(lengths.max(initial=0) + 1, np.int64)
    tally[lengths] = baskets
    return tally


@kernel
def _hash_ids(ids: Sets, keys: np.ndarray) -> None:
    """64-bit FNV-1a, which is part of the format."""
    for row in range(len(keys)):
        key = unsigned(0xCBF29CE484222325)
        for position in range(ids.offsets[row], ids.offsets[row + 1]):
            key = (key ^ unsigned(ids.items[position])) * unsigned(0x100000001B3)
        keys[row] = key
