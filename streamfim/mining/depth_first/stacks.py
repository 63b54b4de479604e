"""The memory of a search over bitmaps, and the nodes that lie in it."""

import math
from typing import NamedTuple

import numpy as np

from streamfim.counting.bitmaps import BLOCK_WORDS, WEIGHT_CLASSES, allocate_words
from streamfim.counting.masks import MASK_ITEMS, TILE_WORDS
from streamfim.mining.depth_first.projection import (
    COLUMN_FIELDS,
    Projections,
    allocate_path,
    most_partners,
)

# The rest of a column: where its bitmap lies, and its number among the root's partners.
AT, NUMBER = 2, 3
# A node is condensed if its bitmaps have so many words, and it promises so many ANDs.
CONDENSED_FROM = 48, 1500

_FRAME_FIELDS = 8


class Stacks(NamedTuple):
    """Each node on the way down has a frame. Its columns and words follow its parent's."""

    words: np.ndarray
    columns: np.ndarray
    frames: np.ndarray
    path: np.ndarray
    class_bits: np.ndarray
    places: np.ndarray  # By partner: its column.
    pair_counts: np.ndarray  # A triangle over the partners.
    neighbours: np.ndarray  # By column of the root: a bit for it, and for those frequent with it.
    condensed_from: tuple[int, int]


class Node(NamedTuple):
    """An itemset, whose items are the start of the path, and a column for each that extends it."""

    count: int  # type: ignore[assignment]
    length: int
    chosen: int  # The length without the perfect extensions.
    first: int  # The columns from here were passed over, and only show what is closed or maximal.
    tail: int  # Those from here may be added.
    end: int
    base: int  # Where the shifts of its bitmaps lie. Every other position is counted from there.
    width: int
    free: int


def allocate_stacks(projections: Projections, memory: int) -> Stacks:
    """Divide so many bytes among the stacks, or fewer if no search could use them."""
    widest = most_partners(projections)
    paired = min(widest, math.isqrt(memory // 4 // 3))
    # A path has a node for each partner at most, and a node a column for each.
    columns = min(memory // 8 // 32, widest**2) + widest
    baskets = int(projections.counts[projections.first])
    width = baskets // 64 + baskets.bit_length() + BLOCK_WORDS
    words = width * (columns + 16 * MASK_ITEMS) + TILE_WORDS
    return Stacks(
        words=allocate_words(min(words, memory * 5 // 8 // 8)),
        columns=np.empty((columns, COLUMN_FIELDS), np.int64),
        frames=np.empty((widest + 1, _FRAME_FIELDS), np.int64),
        path=allocate_path(projections),
        class_bits=np.empty(WEIGHT_CLASSES, np.int64),
        places=np.empty(widest, np.uint32),
        pair_counts=np.empty(paired * (paired + 1) // 2, np.uint32),
        neighbours=np.empty((paired, paired // 64 + 1), np.uint64),
        condensed_from=CONDENSED_FROM,
    )
