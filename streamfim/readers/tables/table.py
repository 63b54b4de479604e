"""What every format offers to every layout: named columns, in bounded blocks of rows."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from streamfim.errors import InputError
from streamfim.readers.cells.cleaning import BadCellError
from streamfim.runtime.workspace import Workspace

SAMPLE_ROWS, SAMPLE_CELLS = 400, 20_000
# What pandas and R call the row numbers that they save.
INDEX_NAMES = ("", "Unnamed: 0")


class Cells(NamedTuple):
    """Cells of one type. `locate` gives the rows and the columns of those at some positions."""

    values: pa.Array
    locate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Rows(Protocol):
    """A block of rows. Cells of a text file are bytes, and others keep their type."""

    def __len__(self) -> int: ...

    def column(self, number: int) -> pa.Array:
        """The cells of one column."""

    def cells(self, skipped: Collection[int], blanks: Collection[bytes] = ()) -> Iterator[Cells]:
        """The cells of all the other columns, perhaps without empty ones and such short texts."""

    def place(self, row: int) -> str:
        """Where a row is, for a message."""

    def explain(self, error: BadCellError) -> InputError:
        """The message for a cell that cannot be cleaned."""


class Part(Protocol):
    """Rows that one task reads. It pickles."""

    @property
    def size(self) -> int:
        """About how many bytes it has to work through."""

    def rows(self, work: Workspace) -> Iterator[Rows]:
        """Read them."""


@dataclass(frozen=True)
class Table:
    """An opened table.

    `sample` reads the first rows as text. `parts` takes the numbers of the columns that will be
    used, or None for all. Columns in `indexes` only number the rows, unless an option names them.
    Only a text has a `separator`. One that `is_ragged` is known to hold baskets. `sequels` takes
    from a queue the next files that only have more rows of this table, which need no opening.
    """

    name: str
    form: str
    columns: list[str]
    sample: Callable[[], list[list[str]]]
    parts: Callable[[Sequence[int] | None], Iterable[Part]]
    lists: Collection[int] = ()
    indexes: Collection[int] = ()
    separator: str | None = None
    numbers_as_names: bool = False
    is_ragged: bool = False
    sequels: Callable[[deque[Path]], Iterable[Part]] | None = None


def flat_column(rows: Rows, number: int) -> pa.Array:
    """A column that an option needs to hold single values."""
    if pa.types.is_nested((column := rows.column(number)).type):
        raise InputError(
            f"{rows.place(0)}: column {number + 1} holds {column.type}, where a single value is "
            "needed. Name another column."
        )
    return column


def is_list(kind: pa.DataType) -> bool:
    """Is this any of Arrow's types of lists?"""
    return pa.types.is_nested(kind) and hasattr(kind, "value_field")
