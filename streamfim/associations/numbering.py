"""Baskets as recommending takes them: in the rules' codes, and each counted by its number.

Baskets with ids come in no fixed order, so they are sorted by id. Shorter ids go first, which puts
numbers in their natural order.
"""

import numpy as np

from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.order import BY_ITEMS
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Parts,
    Sets,
    between,
    from_lengths,
    interleave,
    lengths_of,
    singletons,
    take,
)
from streamfim.sets.sink import part_bytes, store
from streamfim.sets.sort import sort_parts
from streamfim.store.baskets import Baskets, Chunk

# For sorting, one row holds the length of an id, its bytes, and the basket's items.
_LENGTH, _ID, _ITEMS = range(3)
_FIELDS = 3


def numbered_baskets(work: Workspace, baskets: Baskets, codes: np.ndarray) -> tuple[Parts, Parts]:
    """The baskets in other codes, and their ids as rows of bytes, if they have any."""
    stored_codes = work.put(Values(codes), narrow=False)
    if not any(chunk.ids for chunk in baskets.chunks):
        firsts = _first_numbers([chunk.baskets for chunk in baskets.chunks])
        jobs = list(zip(baskets.chunks, firsts, strict=True))
        return work.flat_map(_number, jobs, stored_codes), []
    rows = sort_parts(work, work.flat_map(_behind_ids, baskets.chunks, stored_codes), BY_ITEMS)
    parted = work.map(_part_from_ids, list(zip(rows, _first_numbers(rows), strict=True)))
    return [part for part, _ in parted], [ids for _, ids in parted]


def _first_numbers(parts: Parts) -> list[int]:
    return starts_of(np.array([part.size("counts") for part in parts]))[:-1].tolist()


def _number(work: Workspace, job: tuple[Chunk, int], codes: Stored[Values]) -> Parts:
    baskets = job[0].load(codes.load().values, 0)
    return store(work, baskets._replace(counts=job[1] + np.arange(len(baskets.counts))))


def _behind_ids(work: Workspace, chunk: Chunk, codes: Stored[Values]) -> Parts:
    assert chunk.ids is not None
    baskets, (offsets, text) = chunk.load(codes.load().values, 0), chunk.ids.load()
    lengths, parts = np.diff(offsets).astype(np.int64), []
    sizes = (lengths + lengths_of(baskets)) * ITEM_BYTES + _FIELDS * ROW_BYTES
    for piece in cut(sizes, part_bytes(work)):
        own = lengths[piece.start : piece.stop]
        fields = [
            singletons(own),
            from_lengths(own, text[offsets[piece.start] : offsets[piece.stop]]),
            between(baskets, piece.start, piece.stop),
        ]
        joined = interleave(fields)
        parts.append(work.put(from_lengths(np.diff(joined.offsets[::_FIELDS]), joined.items)))
    return parts


def _part_from_ids(
    work: Workspace, job: tuple[Stored[Sets], int]
) -> tuple[Stored[Sets], Stored[Sets]]:
    rows = job[0].load()
    own = rows.items[rows.offsets[:-1]]
    lengths = np.column_stack([np.ones_like(own), own, lengths_of(rows) - own - 1]).ravel()
    fields = from_lengths(lengths, rows.items, job[1] + np.arange(len(lengths)) // _FIELDS)
    baskets, ids = (
        take(fields, np.arange(field, len(lengths), _FIELDS)) for field in (_ITEMS, _ID)
    )
    return work.put(baskets), work.put(ids)
