"""Reading some keys of the id runs, and joining their rows into baskets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.runtime.jit import helper, kernel, signed, unsigned
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Sets, allocate, between
from streamfim.sets.runs import Layout, StoredRun, read_keys
from streamfim.store.ingesting.id_runs import HEAD_WORDS, IdRun, id_hash, items_of

_LAYOUT = Layout(IdRun, {"starts": {"words": np.uint32}})
_SMALLEST_READ_BYTES = 128 << 10


class CodedRuns(NamedTuple):
    """Runs, and the item that each of their codes stands for, or `DROPPED`."""

    runs: list[StoredRun]
    items: Stored[Values]


def consolidated(work: Workspace, sources: list[CodedRuns], item_count: int) -> list[CodedRuns]:
    """The same rows, in fewer runs if reading a little of each would be mostly overhead."""
    if sum(len(source.runs) for source in sources) <= max(16, work.memory // _SMALLEST_READ_BYTES):
        return sources
    from streamfim.sets.merge import merge_runs

    # Each run is let go as it is taken, so that its file goes too.
    jobs = ((runs.pop(), items) for runs, items in sources for _ in range(len(runs)))
    merged = merge_runs(work, work.map(_with_items, jobs), _LAYOUT)
    return [CodedRuns(merged, work.put(Values(np.arange(item_count, dtype=np.uint32))))]


def _with_items(work: Workspace, job: tuple[StoredRun, Stored[Values]]) -> StoredRun:
    (keys, record), items = job
    starts, words = read_keys([StoredRun(keys, record)], keys, "starts", words=np.uint32)
    _translate(words, items.load().values, int(DROPPED))
    return StoredRun(keys, work.put(IdRun(starts[0], words), narrow=False))


def read_baskets(sources: Sequence[CodedRuns], keys: range, none: int) -> tuple[Sets, Texts]:
    """Join the rows of these keys by id. Items may repeat, and a dropped one is `none`.

    A basket's count says whether any of its rows passed the filters. Each run has some of the keys.
    """
    every = [run for source in sources for run in source.runs]
    starts, words = read_keys(every, keys, "starts", words=np.uint32)
    first, counts = 0, np.zeros(2, np.int64)
    for runs, items in (source for source in sources if source.runs):
        own = words[starts[first, 0] : starts[first + len(runs) - 1, -1]]
        counts += _translate(own, items.load().values, none)
        first += len(runs)
    row_count, item_count = counts.tolist()
    baskets = allocate(row_count, item_count)
    ids = Texts(words.view(np.uint8), *np.empty((2, row_count), np.uint32))
    most = int(np.diff(starts.sum(axis=0)).max()) // (HEAD_WORDS + 1)
    slots, rows = np.zeros(2 << most.bit_length(), np.uint32), np.empty((most, 2), np.uint32)
    count = _join(words, starts, (slots, rows), baskets, ids)
    return between(baskets, 0, count), Texts(ids.data, ids.starts[:count], ids.stops[:count])


@kernel
def _translate(words: np.ndarray, items: np.ndarray, none: int) -> tuple[int, int]:
    """Replace each code by its item, and return the numbers of rows and of items."""
    head, rows, item_count = unsigned(0), 0, 0
    while head < len(words):
        start, head = items_of(words, head)
        for position in range(start, head):
            code = words[position]
            words[position] = none if code == DROPPED else min(items[code], none)
        rows, item_count = rows + 1, item_count + signed(head - start)
    return rows, item_count


@helper
def _has_id(words: np.ndarray, head: int, ids: Texts, basket: int) -> bool:
    own, other = head + unsigned(HEAD_WORDS), unsigned(ids.starts[basket] // 4)
    if ids.stops[basket] - ids.starts[basket] != words[head]:
        return False
    for step in range(unsigned((words[head] + 3) // 4)):
        if words[own + step] != words[other + step]:
            return False
    return True


@kernel
def _join(words: np.ndarray, starts: np.ndarray, space: tuple, baskets: Sets, ids: Texts) -> int:
    """Return the number of baskets. One key's ids are few, so their table stays in the cache."""
    (slots, rows), count, end = space, 0, 0
    for key in range(starts.shape[1] - 1):
        # A slot holds a basket's number plus 1. Those of earlier keys count as free.
        first, row_count = count, 0
        for run in range(len(starts)):
            head = unsigned(starts[run, key])
            while head < unsigned(starts[run, key + 1]):
                start = 4 * (signed(head) + HEAD_WORDS)
                slot = signed(id_hash(ids.data, start, start + words[head]) >> unsigned(24))
                slot &= len(slots) - 1
                while slots[slot] > first and not _has_id(words, head, ids, slots[slot] - 1):
                    slot = slot + 1 & len(slots) - 1
                if slots[slot] <= first:
                    ids.starts[count], ids.stops[count] = start, start + words[head]
                    baskets.offsets[count + 1] = baskets.counts[count] = 0
                    count += 1
                    slots[slot] = count
                basket, tail = slots[slot], words[head + unsigned(1)]
                baskets.offsets[basket] += tail // 2
                baskets.counts[basket - 1] |= tail & 1
                rows[row_count, 0], rows[row_count, 1] = head, basket
                row_count += 1
                head = items_of(words, head)[1]
        # From its size to its start. Placing its items then moves that to its end.
        for number in range(first + 1, count + 1):
            baskets.offsets[number], end = end, end + baskets.offsets[number]
        for row in range(row_count):
            source, stop = items_of(words, unsigned(rows[row, 0]))
            for position in range(source, stop):
                baskets.items[baskets.offsets[rows[row, 1]]] = words[position]
                baskets.offsets[rows[row, 1]] += 1
    return count
