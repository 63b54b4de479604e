"""Projecting again a projection that is cut from masks and is too large to search.

It stays masks, so one scan ranks its items and counts their pairs, many times as fast as in rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import BLOCK_WORDS, WEIGHT_CLASSES, allocate_words
from streamfim.counting.head import Partners, cut_projections
from streamfim.counting.masks import MASK_ITEMS, Masks, to_bitmaps
from streamfim.counting.projections import StoredProjections
from streamfim.counting.triples import Triples
from streamfim.runtime.arrays import starts_of
from streamfim.runtime.bits import and_count
from streamfim.runtime.jit import kernel, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.runs import StoredRun


class Masked(NamedTuple):
    """The baskets that have one rank. Their item `c` is its `c`-th partner."""

    chunks: Sequence[Stored[Masks]]
    rank: int
    partners: Partners


def project_again(
    work: Workspace, baskets: Masked, items: np.ndarray, min_count: int
) -> StoredProjections:
    """The projections of these items, the most frequent first."""
    jobs, masks = work.group(baskets.chunks, work.memory / 8), []
    counts = np.zeros((len(items), len(items)), np.int64)
    ranks = baskets.partners.pairs.partners[items]
    for chunk, pairs in work.stream(_scan, jobs, baskets.rank, baskets.partners, ranks):
        masks.append(chunk)
        counts += pairs
    frequent = counts >= min_count
    partners = np.nonzero(frequent)[1].astype(np.uint32)
    triples = work.put(Triples(starts_of(frequent.sum(axis=1)), partners, counts[frequent]))
    return StoredProjections([StoredRun(range(len(items)), triples)], len(items), masks)


def _scan(
    work: Workspace,
    chunks: Sequence[Stored[Masks]],
    rank: int,
    partners: Partners,
    ranks: np.ndarray,
) -> tuple[Stored[Masks], np.ndarray]:
    """The masks with bit `ranks[i]` moved to `i`, and the count of each item with each before."""
    room = sum(chunk.size("bits") for chunk in chunks)
    cut = cut_projections(work, chunks, range(rank, rank + 1), partners, room)
    assert cut is not None, "there is room for all the masks"
    masks, pairs = cut.masks, np.zeros((len(ranks), len(ranks)), np.int64)
    moved = np.zeros(MASK_ITEMS, np.uint64)
    moved[ranks] = np.uint64(1) << np.arange(len(ranks), dtype=np.uint64)
    by_byte = moved.reshape(8, 8) @ (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.uint64)
    width = int(np.bitwise_count(masks.counts).sum()) // 64 + WEIGHT_CLASSES + BLOCK_WORDS
    words = allocate_words(width * (len(ranks) + 1 + MASK_ITEMS))
    _move_and_count(masks, by_byte, np.empty(WEIGHT_CLASSES, np.int64), words, pairs)
    long_enough = np.bitwise_count(masks.bits) >= 3
    return work.put(Masks(masks.bits[long_enough], masks.counts[long_enough])), pairs


@kernel
def _move_and_count(
    masks: Masks, by_byte: np.ndarray, class_bits: np.ndarray, words: np.ndarray, pairs: np.ndarray
) -> None:
    for row in range(len(masks.bits)):
        mask = unsigned(0)
        for byte in range(8):
            mask |= by_byte[byte, masks.bits[row] >> unsigned(8 * byte) & unsigned(255)]
        masks.bits[row] = mask
    width = to_bitmaps(masks, len(pairs), class_bits, words)
    spare = (len(pairs) + 1) * width
    for item in range(len(pairs)):
        for other in range(item):
            left, right = (item + 1) * width, (other + 1) * width
            pairs[item, other] = and_count(words, spare, left, right, width)
