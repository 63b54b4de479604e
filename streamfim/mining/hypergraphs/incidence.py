"""A family of sets as two bit matrices, which says quickly which of the sets hold an itemset."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamfim.runtime.bits import trailing_zeros
from streamfim.runtime.jit import helper, kernel, routine, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Parts, Sets, row_of
from streamfim.sets.sink import Collector, Sink, commit, reserve

# The count in a slot that has no set.
VACANT = -2
_USED, _FREED = range(2)


class Incidence(NamedTuple):
    """Each set has a slot: a row of `by_set`, a column of `by_item`, and a count."""

    by_set: np.ndarray
    by_item: np.ndarray
    counts: np.ndarray
    freed: np.ndarray
    sizes: np.ndarray  # How many slots were ever used, and how many of those are free again.
    items: np.ndarray  # Room for the items of one set.


class SetSystem:
    """An incidence that grows within the budget. `what` and `advice` word its refusal."""

    def __init__(self, work: Workspace, items: int, what: str, advice: str = "") -> None:
        self._work, self._items, self._what, self._advice = work, items, what, advice
        self.incidence = self._allocate(64)

    @property
    def counts(self) -> np.ndarray:
        """By slot, the count of its set."""
        return self.incidence.counts[: self.incidence.sizes[_USED]]

    def feed(self, step: Callable[..., int], rows: Sets, *arguments: Any) -> None:
        """Run a kernel that goes through rows and returns the first one it had no room for."""
        done = 0
        while (done := step(self.incidence, rows, done, *arguments)) < len(rows.counts):
            old = self.incidence
            slots = len(old.counts)
            self.incidence = new = self._allocate(2 * slots)._replace(sizes=old.sizes)
            new.by_set[:slots], new.by_item[:, : slots // 64] = old.by_set, old.by_item
            new.counts[:slots], new.freed[:slots] = old.counts, old.freed

    def rows(self, slots: np.ndarray) -> Parts:
        """The sets in these slots, with their counts."""
        with Collector(self._work, self._items) as rows:
            _list_sets(self.incidence, slots, rows.sink)
        return rows.parts

    def _allocate(self, slots: int) -> Incidence:
        words = words_for(self._items)
        # Half as much again for the moment of growing, or for what a search derives from it.
        self._work.require(3 * slots * (8 * words + 8), self._what, self._advice)
        return Incidence(
            by_set=np.zeros((slots, words), np.uint64),
            by_item=np.zeros((self._items, slots // 64), np.uint64),
            counts=np.full(slots, VACANT),
            freed=np.empty(slots, np.int64),
            sizes=np.zeros(2, np.int64),
            items=np.empty(self._items, np.uint32),
        )


def words_for(bits: int) -> int:
    """The words in a bitmap of so many bits."""
    return (bits + 63) >> 6


def bitmap_of(marks: np.ndarray) -> np.ndarray:
    """Booleans as the bits of words."""
    padded = np.pad(marks, (0, -len(marks) % 64))
    return np.packbits(padded, bitorder="little").view(np.uint64)


@helper
def bit(number: int) -> int:
    """The bit for a number within its word, which is `number >> 6`."""
    return unsigned(1) << unsigned(number & 63)


@helper
def used_words(incidence: Incidence) -> int:
    """How much of a row of `by_item` may have sets."""
    return (incidence.sizes[_USED] + 63) >> 6


@helper
def has_room(incidence: Incidence, sets: int) -> bool:
    """Can so many sets be added?"""
    return incidence.sizes[_USED] - incidence.sizes[_FREED] + sets <= len(incidence.counts)


@helper
def holders(incidence: Incidence, items: np.ndarray, word: int, among: int) -> int:
    """Those of 64 slots, given as a word, whose sets hold all the items."""
    for position in range(len(items)):
        if not among:
            break
        among &= incidence.by_item[items[position], word]
    return among


@routine
def is_held(incidence: Incidence, items: np.ndarray) -> bool:
    """Does any set hold these items, of which there is at least one?"""
    for word in range(used_words(incidence)):
        if holders(incidence, items, word, ~unsigned(0)):
            return True
    return False


@routine
def add_set(incidence: Incidence, items: np.ndarray, count: int) -> None:
    """Unchecked: there is room."""
    sizes = incidence.sizes
    if sizes[_FREED]:
        sizes[_FREED] -= 1
        slot = incidence.freed[sizes[_FREED]]
    else:
        slot = sizes[_USED]
        sizes[_USED] += 1
    incidence.counts[slot] = count
    for item in items:
        incidence.by_set[slot, item >> 6] |= bit(item)
        incidence.by_item[item, slot >> 6] |= bit(slot)


@helper
def remove_set(incidence: Incidence, slot: int) -> int:
    """Free a slot. Its items are left in `incidence.items`, and their number is returned."""
    length = _list_items(incidence, slot, incidence.items)
    for item in incidence.items[:length]:
        incidence.by_item[item, slot >> 6] &= ~bit(slot)
    incidence.by_set[slot] = 0
    incidence.counts[slot], incidence.freed[incidence.sizes[_FREED]] = VACANT, slot
    incidence.sizes[_FREED] += 1
    return length


@kernel
def add_rows(incidence: Incidence, rows: Sets, first: int, unless_held: bool) -> int:
    """Add rows as sets, for `SetSystem.feed`."""
    for row in range(first, len(rows.counts)):
        if not has_room(incidence, 1):
            return row
        if not (unless_held and is_held(incidence, row_of(rows, row))):
            add_set(incidence, row_of(rows, row), rows.counts[row])
    return len(rows.counts)


@helper
def _list_items(incidence: Incidence, slot: int, items: np.ndarray) -> int:
    length = 0
    for word in range(incidence.by_set.shape[1]):
        bits = incidence.by_set[slot, word]
        while bits:
            items[length] = word << 6 | trailing_zeros(bits)
            bits &= bits - unsigned(1)
            length += 1
    return length


@kernel
def _list_sets(incidence: Incidence, slots: np.ndarray, sink: Sink) -> None:
    for slot in slots:
        length = _list_items(incidence, slot, reserve(sink, len(incidence.items), 1))
        commit(sink, length, incidence.counts[slot])
