"""Narrowing a node's bitmaps before a long search below it.

They are as wide as the root's, though many baskets have dropped out and many of the rest are equal
in the few columns that are left. So they are turned into masks, merged, and turned back.
"""

import math

import numpy as np

from streamfim.counting.bitmaps import BLOCK_WORDS
from streamfim.counting.masks import (
    MASK_ITEMS,
    TILE_WORDS,
    Masks,
    copy_block,
    merge_masks,
    to_bitmaps,
    transpose,
)
from streamfim.mining.depth_first.projection import COUNT
from streamfim.mining.depth_first.stacks import AT, Node, Stacks
from streamfim.mining.limits import Goal, subsets_between
from streamfim.runtime.bits import bit_length
from streamfim.runtime.jit import helper, routine, signed, unsigned


@helper
def is_worth_condensing(node: Node, stacks: Stacks, goal: Goal) -> bool:
    """Estimate the ANDs below a node as if its columns were independent, and like the median."""
    later, (least_width, least_ands) = node.end - node.tail, stacks.condensed_from
    if node.width < least_width or node.end - node.first > MASK_ITEMS:
        return False
    if later < bit_length(least_ands):
        return False
    share = stacks.columns[node.tail + later // 2, COUNT] / node.count
    depth = min(math.log(goal.min_count[0] / node.count) / math.log(share), later)
    longest = min(int(depth) + 1, goal.max_length - node.chosen)
    return subsets_between(later, signed(2), longest) >= least_ands


@routine
def condense(node: Node, stacks: Stacks) -> Node:
    """The node with new bitmaps after its old ones, or as it was if there is no room.

    As in a projection, the baskets with only one of the columns are left out.
    """
    base, columns = node.base + node.free, stacks.columns[node.first : node.end]
    spare = stacks.words[base:]
    room = min(node.width * 64, node.count, len(spare) // 4) + BLOCK_WORDS * 64
    if len(spare) < 2 * room + TILE_WORDS:
        return node
    spare, top = spare[: -2 * room], spare[-2 * room :]
    masks = Masks(top[:room], top[room:].view(np.int64))
    size = _to_masks(node, stacks, spare[:TILE_WORDS], masks)
    if size < 0:
        return node
    size = merge_masks(masks, signed(0), size, spare)
    merged = Masks(masks.bits[:size], masks.counts[:size])
    width = to_bitmaps(merged, len(columns), stacks.class_bits, spare)
    if not 0 <= width <= node.width:
        return node
    for column in range(len(columns)):
        columns[column, AT] = (column + 1) * width
    free = (len(columns) + 1) * width
    return Node(
        node.count, node.length, node.chosen, node.first, node.tail, node.end, base, width, free
    )


@helper
def _to_masks(node: Node, stacks: Stacks, tile: np.ndarray, masks: Masks) -> int:
    """List the baskets that can matter below the node. Return how many, or -1 if too many."""
    words, size = stacks.words[node.base :], unsigned(0)
    later = ~unsigned(0) << unsigned(node.tail - node.first)
    for block in range(0, node.width, BLOCK_WORDS):
        if signed(size) + BLOCK_WORDS * 64 > len(masks.bits):
            return -1
        for column in range(node.first, node.end):
            at = stacks.columns[column, AT] + block
            copy_block(tile, (column - node.first) * BLOCK_WORDS, words, at)
        tile[(node.end - node.first) * BLOCK_WORDS :] = 0
        transpose(tile)
        for lane in range(BLOCK_WORDS):
            count = 1 << signed(words[block + lane])
            for bit in range(64):
                mask = tile[unsigned(bit * BLOCK_WORDS + lane)]
                masks.bits[size], masks.counts[size] = mask, count
                size += unsigned(mask & mask - unsigned(1) & later != 0)
    return signed(size)
