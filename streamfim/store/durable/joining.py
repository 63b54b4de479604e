"""Joining fragments into whole baskets, by reading them as one table of ids and items."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from streamfim.query.reading import Reading
from streamfim.readers.source import block_bytes
from streamfim.runtime.arrays import cut, to_arrow
from streamfim.runtime.coordinator import Coordinator
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets, between, lengths_of
from streamfim.store.durable.entries import SegmentEntry
from streamfim.store.durable.files import Files
from streamfim.store.durable.segments import read_rows, strings_of
from streamfim.store.ingest import ingest
from streamfim.store.segments import Ids, Segment
from streamfim.store.vocabulary import Vocabulary

_SCHEMA = pa.schema([("id", pa.large_string()), ("item", pa.large_string())])


def join_fragments(
    work: Coordinator,
    files: Files,
    segments: list[SegmentEntry],
    longest: int | None,
    keep_ids: bool = False,
) -> list[Segment]:
    """One basket for each id among the fragments, unless it has more than `longest` items."""
    holding = [each for each in segments if any(chunk.fragments for chunk in each.chunks)]
    if not holding:
        return []
    batches = (batch for each in holding for batch in _table_of(files, each, block_bytes(work)))
    reading = Reading(layout="long", basket_id=("id",), item="item", max_basket_size=longest)
    joined = ingest(work, pa.RecordBatchReader.from_batches(_SCHEMA, batches), reading, keep_ids)
    return [each._replace(ids=work.map(_from_digits, each.ids)) for each in joined.segments]


def _from_digits(work: Workspace, ids: Stored[Ids]) -> Stored[Ids]:
    offsets, digits = ids.load()
    text = np.frombuffer(bytearray.fromhex(digits.tobytes().decode()), np.uint8)
    return work.put(Ids(offsets // 2, text))


def _table_of(files: Files, segment: SegmentEntry, limit: int) -> Iterator[pa.RecordBatch]:
    vocabulary = files.read(segment.vocabulary, Vocabulary, segment.owner)
    labels = strings_of(vocabulary.offsets, vocabulary.text)
    label_bytes = len(vocabulary.text) // max(1, len(labels)) + 16
    for fragments in [chunk.fragments for chunk in segment.chunks if chunk.fragments]:
        baskets, ids = read_rows(files, fragments, segment.owner)
        # An id of several columns is not UTF-8.
        digits = ids.items.astype(np.uint8).tobytes().hex().encode()
        texts = strings_of(2 * ids.offsets, digits)
        sizes = (lengths_of(baskets) + 1.0) * (2 * lengths_of(ids) + label_bytes)
        for rows in cut(sizes, limit):
            yield from _rows_of(
                between(baskets, rows.start, rows.stop), texts[rows.start :], labels
            )


def _rows_of(baskets: Sets, ids: pa.Array, labels: pa.Array) -> Iterator[pa.RecordBatch]:
    lengths = lengths_of(baskets)
    owners, empty = np.repeat(np.arange(len(lengths)), lengths), np.flatnonzero(lengths == 0)
    for rows, items in [
        (owners, labels.take(to_arrow(baskets.items))),
        (empty, pa.nulls(len(empty), pa.large_string())),
    ]:
        if len(rows):
            yield pa.record_batch([ids.take(to_arrow(rows)), items], _SCHEMA)
