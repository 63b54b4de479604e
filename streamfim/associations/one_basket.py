"""One basket in the rules' codes, without the readers, whose start takes milliseconds."""

import bisect
import contextlib

import numpy as np
import pyarrow as pa

from streamfim.readers.cells.cleaning import Cleaner, strings
from streamfim.runtime.workspace import Workspace
from streamfim.sets.recode import DROPPED
from streamfim.sets.rows import Parts, from_lengths


def plain_labels(items: list) -> list[str] | None:
    """The distinct labels of a basket, if it is so plain that it needs no reader."""
    if not all(type(item) is int or (type(item) is str and item.isprintable()) for item in items):
        return None
    return sorted({*Cleaner()(strings(map(str, items))).to_pylist()} - {""})


def sorted_positions(known: pa.Array, labels: list[str]) -> np.ndarray:
    """`positions_in` for a few labels among sorted ones, which reads only some of those."""
    codes, are_numbers = np.full(len(labels), DROPPED), pa.types.is_integer(known.type)
    for number, label in enumerate(labels):
        with contextlib.suppress(ValueError, IndexError):
            sought = int(label) if are_numbers else label
            place = bisect.bisect_left(known, sought, key=lambda each: each.as_py())
            codes[number] = place if str(known[place].as_py()) == label else DROPPED
    return codes


def stored_basket(work: Workspace, codes: np.ndarray) -> Parts:
    """The basket of these distinct codes, less those that are dropped."""
    items = codes[codes != DROPPED]
    return [work.put(from_lengths(np.array([len(items)]), items, 0), narrow=False)]
