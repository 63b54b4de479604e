"""Baskets from any Python iterable, which is read once."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cleaning import Cleaner
from streamfim.readers.coding import Coder
from streamfim.readers.source import Coded, Opened, block_bytes
from streamfim.runtime.arrays import to_numpy
from streamfim.runtime.scratch import Stored
from streamfim.runtime.workspace import Workspace
from streamfim.sets.labels import Texts, texts_of
from streamfim.sets.rows import Sets


class _Lists(NamedTuple):
    offsets: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


@dataclass(frozen=True)
class ListsPiece:
    """Some baskets, as indices into their labels."""

    lists: Stored[_Lists]
    integers: bool
    cleaner: Cleaner

    @property
    def size(self) -> int:
        return self.lists.loaded_bytes

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        offsets, indices, *texts = self.lists.load()
        items = coder.table.code(Texts(*texts))[indices]
        raw = Sets(offsets.astype(np.uint32), items, np.ones(len(offsets) - 1, np.int64))
        coder.only_numbers &= self.integers
        yield Coded(coder.baskets(raw, self.cleaner, keep_empty=True))


def open_iterable(work: Workspace, baskets: Iterable, cleaner: Cleaner) -> Opened:
    """Read an iterable of iterables of items."""

    def pieces() -> Iterator[ListsPiece]:
        remaining = iter(baskets)
        while batch := [list(b) for b in itertools.islice(remaining, block_bytes(work) // 256 + 1)]:
            try:
                lists = pa.array(batch, from_pandas=True)
            except (pa.ArrowException, OverflowError) as error:
                raise InputError(f"The items must be all text or all integers: {error}") from error
            integers = lists.type.value_type in (pa.int64(), pa.null())
            coded = lists.values.dictionary_encode(null_encoding="encode")
            labels = coded.dictionary.cast(pa.string()).fill_null("")
            record = _Lists(to_numpy(lists.offsets), to_numpy(coded.indices), *texts_of(labels))
            yield ListsPiece(work.put(record), integers, cleaner)

    return Opened(pieces(), "baskets from Python")
