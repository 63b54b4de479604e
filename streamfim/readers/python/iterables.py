"""Baskets from any Python iterable, which is read once."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.cells.cleaning import BadCellError, Cleaner, end_to_end, strings
from streamfim.readers.cells.coding import Coder
from streamfim.readers.cells.objects import flat_lists, is_nothing, text_of_object
from streamfim.readers.source import Coded, Opened, block_bytes
from streamfim.runtime.arrays import starts_of, to_arrow, to_numpy
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, texts_of
from streamfim.sets.rows import Sets

_BYTES_PER_ITEM = 8
_TELLING_BASKETS = 50
_PLAIN = (list, tuple, set, frozenset)


class _Lists(NamedTuple):
    """Lists of numbers, or if there is a text, of the stretches of it that lie between them."""

    offsets: np.ndarray
    numbers: np.ndarray
    text: np.ndarray


@dataclass(frozen=True)
class ListsPiece:
    """Some baskets. With `labels`, their numbers are positions in that."""

    lists: Stored[_Lists]
    has_text: bool
    only_numbers: bool
    cleaner: Cleaner
    labels: pa.Array | None = None

    @property
    def size(self) -> int:
        """About how many bytes it has to work through."""
        return self.lists.loaded_bytes

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        """Yield the baskets."""
        offsets, numbers, text = self.lists.load()
        if self.has_text:
            items = coder.table.code(Texts(text, numbers[:-1], numbers[1:]))
        elif self.labels is not None:
            items = coder.table.code(texts_of(self.labels))[numbers]
        else:
            items = coder.code(to_arrow(numbers))
        coder.only_numbers &= self.only_numbers
        raw = Sets(offsets.astype(np.uint32), items, np.ones(len(offsets) - 1, np.int64))
        try:
            yield Coded(coder.baskets(raw, self.cleaner, keep_empty=True))
        except BadCellError as error:
            raise InputError(f"The item {error.args[0][:40]!r} is not UTF-8. Decode it.") from None


def put_numbers(work: Workspace, offsets: np.ndarray, numbers: np.ndarray) -> Stored[_Lists]:
    """Keep lists of numbers for a `ListsPiece`."""
    return work.put(_Lists(offsets, numbers, np.empty(0, np.uint8)), narrow=False)


def items_per_block(work: Workspace) -> int:
    """How many items make a piece."""
    return block_bytes(work) // _BYTES_PER_ITEM + 1


def open_iterable(work: Workspace, baskets: Iterable, reading: Reading) -> Opened:
    """Read an iterable of iterables of items."""
    room, cleaner = items_per_block(work), Cleaner.of(reading)

    def pieces() -> Iterator[ListsPiece]:
        for batch in _batches(baskets, room, reading.item_separator):
            _refuse_flags(batch[:_TELLING_BASKETS])
            first = 0
            while first < len(batch):
                if flat := flat_lists(batch, first, room):
                    offsets, items, only_numbers = *flat, pa.types.is_integer(flat[1].type)
                else:
                    offsets, items, only_numbers = _as_text(batch, first, room)
                if has_text := not pa.types.is_integer(items.type):
                    lists = work.put(_Lists(offsets, *end_to_end(items)), narrow=False)
                else:
                    lists = put_numbers(work, offsets, to_numpy(items))
                yield ListsPiece(lists, has_text, only_numbers, cleaner)
                first += len(offsets) - 1

    return Opened(pieces(), "baskets from Python")


def _batches(baskets: Iterable, room: int, separator: str | None) -> Iterator[list[list]]:
    if type(baskets) is list and set(map(type, baskets)) == {list}:
        yield baskets
        return
    batch, size = [], 0
    # Each basket is copied as it comes, since its source may use it again.
    for basket in baskets:
        batch.append([*basket] if type(basket) in _PLAIN else _as_list(basket, separator))
        if (size := size + len(batch[-1]) + 1) >= room:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _as_list(basket: Any, separator: str | None) -> list:
    if isinstance(basket, str) and separator:
        return basket.split(separator)
    if isinstance(basket, np.ndarray) and basket.ndim == 1:
        return basket.tolist()
    if isinstance(basket, Iterable) and not isinstance(basket, str | bytes | Mapping):
        if not hasattr(basket, "columns"):
            return list(basket)
    elif is_nothing(basket):
        return []
    advice = (
        "Split it, or give item_separator."
        if isinstance(basket, str)
        else "Put its items in a list."
    )
    raise InputError(f"A basket must be a list or set of items, not {basket!r:.40}. {advice}")


def _refuse_flags(baskets: list[list]) -> None:
    """Refuse one-hot rows: a first one of booleans, or several of one length with only 0 and 1."""
    first = baskets[0]
    is_table = len(baskets) > 2 and all(len(basket) == len(first) > 2 for basket in baskets)
    cells = itertools.chain.from_iterable(baskets)
    has_digits = is_table and all(type(cell) in (int, float) and cell in (0, 1) for cell in cells)
    if has_digits or (first and all(isinstance(item, bool | np.bool_) for item in first)):
        raise InputError(
            f"The baskets hold {'1 and 0' if has_digits else 'True and False'}, not items. Give "
            "one-hot rows as a data frame, or as a NumPy array."
        )


def _as_text(batch: list[list], first: int, room: int) -> tuple[np.ndarray, pa.Array, bool]:
    """The offsets and items of the next lists, and whether those are all numbers or nothing."""
    sizes = np.cumsum([len(basket) + 1 for basket in batch[first : first + room]])
    baskets = batch[first : first + 1 + np.searchsorted(sizes, room)]
    items = list(itertools.chain.from_iterable(baskets))
    try:
        texts = [item if type(item) is str else text_of_object(item) for item in items]
    except TypeError as error:
        raise InputError(f"In these baskets, {error}. Use text or integers.") from None
    only_numbers = all(isinstance(item, numbers.Number) or is_nothing(item) for item in items)
    return starts_of(np.array(list(map(len, baskets)))), strings(texts), only_numbers
