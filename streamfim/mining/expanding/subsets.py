"""The subsets of closed itemsets, level by level from the longest.

An itemset's count is the largest among its supersets. That superset is its closure, and if the rows
are all the closed itemsets it lies inside every other row that holds the itemset. To check this on
the way, the low bits of each count carry a signature of the closure.

A level is made in shares. An itemset's share is the XOR of a code for each of its items, and as
there are few codes, a share needs only a few shares of the level above.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamfim.runtime.jit import kernel, signed, unsigned
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import SMALLEST_JOB_BYTES, Workspace
from streamfim.sets.index import (
    INDEX_BYTES_PER_ROW,
    Index,
    hash_item,
    hash_items,
    insert,
    slots_for,
)
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Parts,
    Sets,
    between,
    lengths_of,
    load_all,
    row_count,
    row_of,
    where,
)
from streamfim.sets.runs import StoredRun, gather, group_by_key
from streamfim.sets.sink import store

# The lowest bit of a signature: the itemset is no row itself, but a subset of one.
_DERIVED = 1
_CLASSES = 16
_CODES = np.array([1 << bit for bit in range(10)] + [0x3FF, 0x155, 0x2AA, 0x0F3, 0x33C, 0x1C7])
_MOST_SHARES = 1 << 10


class NotClosedError(Exception):
    """The rows are not all the closed itemsets of any baskets."""


class _Level(NamedTuple):
    """What makes the itemsets of one length: closed ones and the level above, both by share."""

    length: int
    shares: int
    closed: list[StoredRun]
    longer: list[Parts]
    signature_bits: int
    room: int


class _Piece(NamedTuple):
    """The itemsets of a share whose hash is `piece` modulo `pieces`, which is a power of two."""

    share: int
    piece: int = 0
    pieces: int = 1


def levels_below(work: Workspace, closed: Parts, highest_count: int) -> Iterator[Parts]:
    """Yield the subsets of each length, with their counts."""
    bits = 63 - max(highest_count.bit_length(), 1)
    by_length = defaultdict(list)
    for length, part in work.flat_map(_signed_by_length, closed, bits):
        by_length[length].append(part)
    longer: list[Parts] = [[]]
    sizes = [1, 0]
    for length in range(max(by_length, default=0), 0, -1):
        # Levels grow ever more slowly. A share that outgrows this guess is made in pieces.
        growth = min(sizes[-1] / max(sizes[-2], 1), length + 1)
        expected = int(row_count(by_length[length]) + 1.25 * growth * sizes[-1])
        size = expected * (length * ITEM_BYTES + ROW_BYTES + INDEX_BYTES_PER_ROW)
        least = work.workers if size > 8 * SMALLEST_JOB_BYTES else 1
        needed = 1 << int(max(size * 2 / work.memory, least - 1)).bit_length()
        shares = min(needed, _MOST_SHARES)
        groups = work.group(by_length.pop(length), work.memory / 6, jobs_each=1)
        own = work.map(_by_share, groups, shares)
        level = _Level(length, shares, own, longer, bits, expected // needed + 32)
        longer = work.map(_list_piece, list(map(_Piece, range(shares))), level)
        del own, level
        parts = [part for share in longer for part in share]
        sizes.append(row_count(parts))
        yield work.map(_unsigned, parts, bits)


def _signed_by_length(
    work: Workspace, part: Stored[Sets], bits: int
) -> list[tuple[int, Stored[Sets]]]:
    sets = part.load()
    marks = 2 << (sets.items % max(bits - 1, 1)).astype(np.int64)
    signatures = np.bitwise_or.reduceat(marks, sets.offsets[:-1]) & (1 << bits) - 1
    sets, lengths = sets._replace(counts=sets.counts << bits | signatures), lengths_of(sets)
    return [(int(each), work.put(where(sets, lengths == each))) for each in np.unique(lengths)]


def _unsigned(work: Workspace, part: Stored[Sets], bits: int) -> Stored[Sets]:
    sets = part.load()
    return work.put(sets._replace(counts=sets.counts >> bits))


def _by_share(work: Workspace, parts: Parts, shares: int) -> StoredRun:
    sets = load_all(parts)
    codes = (_CODES % shares).astype(np.uint16)[sets.items % _CLASSES]
    run, _ = group_by_key(sets, np.bitwise_xor.reduceat(codes, sets.offsets[:-1]), shares)
    return StoredRun(range(shares), work.put(run))


def _list_piece(work: Workspace, job: _Piece, level: _Level) -> Parts:
    if (parts := _list_if_they_fit(work, job, level)) is not None:
        return parts
    share, piece, pieces = job
    halves = _Piece(share, piece, 2 * pieces), _Piece(share, piece + pieces, 2 * pieces)
    return work.flat_map(_list_piece, halves, level)


def _sources(share: int, level: _Level) -> Iterator[Sets]:
    for run in level.closed:
        yield gather([run], range(share, share + 1)).sets
    modulus = min(level.shares, len(level.longer))
    for remainder in np.unique((_CODES ^ share) % modulus):
        for parts in level.longer[remainder::modulus]:
            yield from (part.load() for part in parts)


def _list_if_they_fit(work: Workspace, job: _Piece, level: _Level) -> Parts | None:
    room, size, codes = level.room, 0, _CODES % level.shares
    index = Index(
        np.arange(room + 1, dtype=np.uint32) * np.uint32(level.length),
        np.empty(room * level.length, np.uint32),
        np.empty(room, np.int64),
        np.zeros(slots_for(room), np.uint64),
    )
    common = np.empty(room, np.int64)
    for sets in _sources(job.share, level):
        if (size := _add_subsets(index, common, size, sets, job, codes)) == room:
            return None
    if (index.counts[:size] & ~common[:size] & (1 << level.signature_bits) - 1).any():
        raise NotClosedError
    return store(work, between(Sets(*index[:3]), 0, size))


@kernel
def _add_subsets(
    index: Index, common: np.ndarray, size: int, sets: Sets, job: _Piece, codes: np.ndarray
) -> int:
    """Enter rows of the index's length, or each subset of rows that are one longer.

    An itemset keeps the largest count, and in `common` the bits that all its sources have.
    Returns how many the index then holds, and stops when it is full.
    """
    length = signed(index.offsets[1])
    for row in range(len(sets.counts)):
        items, surplus = row_of(sets, row), job.share
        longer, whole = len(items) > length, hash_items(items)
        count = sets.counts[row] | _DERIVED * longer
        for item in items:
            surplus ^= codes[item % _CLASSES]
        for left_out in range(0 if longer else length, length + 1):
            if longer and codes[items[left_out] % _CLASSES] != surplus:
                continue
            hashed = whole - hash_item(items[left_out]) if longer else whole
            if signed(hashed >> unsigned(36)) & job.pieces - 1 != job.piece:
                continue
            subset = index.items[size * length :]
            for position in range(length):
                subset[position] = items[position + (position >= left_out)]
            index.counts[size] = common[size] = count
            first = insert(index, size, hashed)
            index.counts[first] = max(index.counts[first], count)
            common[first] &= count
            size += first == size
            if size == len(common):
                return size
    return size
