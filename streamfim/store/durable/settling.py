"""After the batches have changed: making each basket id stand for one basket again."""

import numpy as np
from msgspec.structs import replace

from streamfim.query.reading import Reading
from streamfim.runtime.coordinator import Coordinator
from streamfim.sets.rows import Sets, concatenate, lengths_of, where
from streamfim.store.durable.entries import ChunkEntry, SegmentEntry, files_in
from streamfim.store.durable.files import DamagedFileError, Files
from streamfim.store.durable.folder import StoreFolder
from streamfim.store.durable.segments import (
    SegmentEditor,
    keep_segments,
    longest_in,
    read_rows,
    write_rows,
)
from streamfim.store.durable.shared_ids import Marks, find_shared


def settle_ids(
    work: Coordinator, store: StoreFolder, before: list[SegmentEntry], reading: Reading
) -> None:
    """Set aside the new fragments, and join all fragments afresh if any came or went."""
    catalog, longest = store.catalog, reading.max_basket_size
    known = {segment.vocabulary.name for segment in before}
    segments = [segment for batch in catalog.live for segment in batch.segments]
    old = [segment for segment in segments if segment.vocabulary.name in known]
    new = [segment for segment in segments if segment.vocabulary.name not in known]
    marks = find_shared(work, store.files, old, new)
    for batch in catalog.live:
        settled = [_set_aside(store.files, each, marks, longest) for each in batch.segments]
        if settled != batch.segments:
            catalog.batches[batch.name] = replace(batch, segments=settled)
    if _fragments_in(catalog.segments) != _fragments_in(before) or not _is_joined_sound(store):
        from streamfim.store.durable.joining import join_fragments  # Which loads the readers.

        joined = join_fragments(work, store.files, catalog.segments, longest)
        catalog.update(joined=keep_segments(work, store.files, joined, None))


def _set_aside(
    files: Files, segment: SegmentEntry, marks: Marks, longest: int | None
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


def _fragments_in(segments: list[SegmentEntry]) -> set[str]:
    chunks = (chunk for segment in segments for chunk in segment.chunks)
    return {chunk.fragments.baskets.name for chunk in chunks if chunk.fragments}


def _is_joined_sound(store: StoreFolder) -> bool:
    try:
        for file in files_in(store.catalog.settings.joined):
            store.files.verify(file, "")
    except DamagedFileError:
        return False
    return True
