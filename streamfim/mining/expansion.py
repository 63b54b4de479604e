"""All the frequent itemsets from the closed ones, without the baskets.

Going down level by level, an itemset's count is the largest among its supersets. That superset is
its closure, and if the rows are all the closed itemsets it lies inside every other row that holds
the itemset. To check this on the way, the low bits of each count carry a signature of the closure.
"""

import dataclasses
from collections import defaultdict
from typing import NamedTuple, NoReturn

import numpy as np

from streamfim.errors import InputError, TooManyResultsError
from streamfim.query.options import flag_of
from streamfim.results.table import ItemsetTable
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
from streamfim.sets.order import RESULT_ORDER
from streamfim.sets.rows import (
    ITEM_BYTES,
    ROW_BYTES,
    Parts,
    Sets,
    between,
    lengths_of,
    row_count,
    row_of,
    where,
)
from streamfim.sets.sink import store
from streamfim.sets.sort import sort_parts

# The lowest bit of a signature: the itemset is no row itself, but a subset of one.
_DERIVED = 1
# A level is seldom more than this many times the one above.
_GROWTH = 3


class _Level(NamedTuple):
    """What makes the itemsets of one length."""

    length: int
    closed: Parts
    longer: Parts
    signature_bits: int
    room: int


def expand_table(work: Workspace, closed: ItemsetTable, max_results: int) -> ItemsetTable:
    """The result that `--kind all` would have given. Refuses all but a complete closed result."""
    about, query = dict(closed.about), closed.about.get("query", {})
    if "counted" in about:
        _refuse("they were counted, not mined")
    if query and query.get("kind") != "closed":
        _refuse(f"they were mined with --kind {query.get('kind', 'all')}")
    for name in {*query, *about} & {"min_length", "max_length", "include", "limit"}:
        _refuse(f"{flag_of(name)} may have left some out")
    with work.step("expand"):
        parts = _subsets_of(work, closed.parts, max_results)
    with work.step("sort"):
        parts = sort_parts(work, parts, RESULT_ORDER)
    if not query:
        about["notes"] = ["The file does not say how it was mined, so only its rows were checked."]
    lowest = int(parts[-1].load().counts[-1]) if parts else 1
    about["min_count"] = about.get("min_count", lowest)
    about["query"] = {name: query[name] for name in query.keys() - {"kind", "top", "max_results"}}
    if "min_support" not in query:
        about["query"]["min_count"] = about["min_count"]
    about.pop("sort", None)
    return dataclasses.replace(closed, parts=parts, about=about)


def _refuse(cause: str) -> NoReturn:
    raise InputError(
        f"Cannot expand these itemsets, as {cause}. It takes all the closed ones: mine with --kind "
        "closed, and without --min-length, --max-length, --include or --limit."
    )


def _subsets_of(work: Workspace, closed: Parts, max_results: int) -> Parts:
    """Every subset of the rows, with its count, in no order."""
    highest = max((int(part.load().counts.max()) for part in closed), default=0)
    bits = 63 - max(highest.bit_length(), 1)
    by_length = defaultdict(list)
    for length, part in work.flat_map(_signed_by_length, closed, bits):
        by_length[length].append(part)
    longest = max(by_length, default=0)
    _check_size(2 ** min(longest, 99) - 1, max_results)
    found: Parts = []
    level: Parts = []
    for length in range(longest, 0, -1):
        expected = row_count(by_length[length]) + _GROWTH * row_count(level)
        size = expected * (length * ITEM_BYTES + ROW_BYTES + INDEX_BYTES_PER_ROW)
        least = work.workers if size > 8 * SMALLEST_JOB_BYTES else 1
        shares = 1 << int(max(size * 2 / work.memory, least - 1)).bit_length()
        sources = _Level(length, by_length.pop(length), level, bits, expected // shares + 32)
        level = work.flat_map(_list_share, [(share, shares) for share in range(shares)], sources)
        found += work.map(_unsigned, level, bits)
        _check_size(row_count(found), max_results)
    return found


def _check_size(at_least: float, max_results: int) -> None:
    if at_least > max_results:
        raise TooManyResultsError(
            f"These closed itemsets stand for more than {max_results:,} itemsets, which is "
            "--max-results. Raise that, or mine with a higher threshold or with --max-length."
        )


def _signed_by_length(
    work: Workspace, part: Stored[Sets], bits: int
) -> list[tuple[int, Stored[Sets]]]:
    sets = part.load()
    if not sets.counts.all():
        _refuse("some have no count")
    marks = 2 << (sets.items % max(bits - 1, 1)).astype(np.int64)
    signatures = np.bitwise_or.reduceat(marks, sets.offsets[:-1]) & (1 << bits) - 1
    sets, lengths = sets._replace(counts=sets.counts << bits | signatures), lengths_of(sets)
    return [(int(each), work.put(where(sets, lengths == each))) for each in np.unique(lengths)]


def _unsigned(work: Workspace, part: Stored[Sets], bits: int) -> Stored[Sets]:
    sets = part.load()
    return work.put(sets._replace(counts=sets.counts >> bits))


def _list_share(work: Workspace, job: tuple[int, int], level: _Level) -> Parts:
    """The itemsets of a level whose hash is `share` modulo `shares`, which is a power of two."""
    if (parts := _list_if_they_fit(work, job, level)) is not None:
        return parts
    share, shares = job
    halves = (share, 2 * shares), (share + shares, 2 * shares)
    return work.flat_map(_list_share, halves, level)


def _list_if_they_fit(work: Workspace, job: tuple[int, int], level: _Level) -> Parts | None:
    room, size = level.room, 0
    index = Index(
        np.arange(room + 1, dtype=np.uint32) * np.uint32(level.length),
        np.empty(room * level.length, np.uint32),
        np.empty(room, np.int64),
        np.zeros(slots_for(room), np.uint64),
    )
    common = np.empty(room, np.int64)
    for part in level.closed + level.longer:
        if (size := _add_subsets(index, common, size, part.load(), job)) == room:
            return None
    if (index.counts[:size] & ~common[:size] & (1 << level.signature_bits) - 1).any():
        _refuse("some are not closed, or closed ones are missing")
    return store(work, between(Sets(*index[:3]), 0, size))


@kernel
def _add_subsets(
    index: Index, common: np.ndarray, size: int, sets: Sets, job: tuple[int, int]
) -> int:
    """Enter rows of the index's length, or each subset of rows that are one longer.

    An itemset keeps the largest count, and in `common` the bits that all its sources have.
    Returns how many the index then holds, and stops when it is full.
    """
    length, (share, shares) = signed(index.offsets[1]), job
    for row in range(len(sets.counts)):
        items = row_of(sets, row)
        longer, whole = len(items) > length, hash_items(items)
        count = sets.counts[row] | _DERIVED * longer
        for left_out in range(0 if longer else length, length + 1):
            hashed = whole - hash_item(items[left_out]) if longer else whole
            if signed(hashed >> unsigned(36)) & shares - 1 != share:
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
