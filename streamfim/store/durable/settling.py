"""After the batches have changed: making each basket id stand for one basket again."""

from msgspec.structs import replace

from streamfim.query.reading import Reading
from streamfim.runtime.coordinator import Coordinator
from streamfim.store.durable.entries import SegmentEntry, files_in
from streamfim.store.durable.files import DamagedFileError
from streamfim.store.durable.folder import StoreFolder
from streamfim.store.durable.segments import keep_segments
from streamfim.store.durable.spanning import find_shared, set_aside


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
        settled = [set_aside(work, store.files, each, marks, longest) for each in batch.segments]
        if settled != batch.segments:
            catalog.batches[batch.name] = replace(batch, segments=settled)
    if _fragments_in(catalog.segments) != _fragments_in(before) or not _is_joined_sound(store):
        from streamfim.store.durable.joining import join_fragments  # Which loads the readers.

        joined = join_fragments(work, store.files, catalog.segments, longest)
        catalog.update(joined=keep_segments(work, store.files, joined, None))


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
