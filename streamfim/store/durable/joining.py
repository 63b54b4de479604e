"""Joining fragments into whole baskets, by ingesting them as rows with ids."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.query.reading import Reading
from streamfim.readers.cells.coding import Coder
from streamfim.readers.source import Coded, Source, block_bytes
from streamfim.runtime.arrays import as_texts, cut, to_arrow
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import ITEM_BYTES, ROW_BYTES, Sets, between, lengths_of
from streamfim.store.durable.entries import File, Rows, SegmentEntry
from streamfim.store.durable.files import Files
from streamfim.store.ingesting.ingest import ingest
from streamfim.store.segments import Ids, Segment
from streamfim.store.vocabulary import Vocabulary


class _Fragments(NamedTuple):
    """Those of one chunk, as a piece of input."""

    files: Files
    rows: Rows
    vocabulary: File
    owner: str

    @property
    def size(self) -> int:
        return ITEM_BYTES * self.rows.baskets.arrays["items"][0] + ROW_BYTES * len(self.rows)

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        assert self.rows.ids
        labels = as_texts(*self.files.read(self.vocabulary, Vocabulary, self.owner)[:2])
        baskets = self.files.read(self.rows.baskets, Sets, self.owner)
        ids = self.files.read(self.rows.ids, Ids, self.owner)
        sizes = np.diff(ids.offsets) + lengths_of(baskets) * float(ITEM_BYTES) + ROW_BYTES
        texts = as_texts(*ids, pa.large_binary())  # An id of several columns is not UTF-8.
        for block in cut(sizes, block_bytes(work)):
            rows = between(baskets, block.start, block.stop)
            used = np.bincount(rows.items, minlength=len(labels)) > 0
            codes = np.empty(len(labels), np.uint32)
            codes[used] = coder.code(labels.filter(to_arrow(used)))
            coded = coder.rows(rows._replace(items=codes.take(rows.items)), lambda clean: clean)
            yield Coded(coded, texts[block.start : block.stop])


def join_fragments(
    work: Coordinator,
    files: Files,
    segments: list[SegmentEntry],
    longest: int | None,
    keep_ids: bool = False,
) -> list[Segment]:
    """One basket for each id among the fragments, unless it has more than `longest` items."""
    pieces = [
        _Fragments(files, chunk.fragments, segment.vocabulary, segment.owner)
        for segment in segments
        for chunk in segment.chunks
        if chunk.fragments
    ]
    reading = Reading(max_basket_size=longest)
    return ingest(work, [], reading, keep_ids, adapt=lambda nothing: Source(pieces)).segments
