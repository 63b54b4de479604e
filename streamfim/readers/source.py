"""What a reader hands to the ingest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pyarrow as pa

from streamfim.readers.cells.coding import Coder
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets

_LARGEST_BLOCK_BYTES = 4 << 20


class Coded(NamedTuple):
    """Baskets. With `ids` they are rows to be grouped, and a count of 0 marks one left out."""

    rows: Sets
    ids: pa.Array | None = None


class Piece(Protocol):
    """A part of the input that one task reads. It holds paths or stored records, and pickles."""

    @property
    def size(self) -> int:
        """About how many bytes it has to work through."""

    def read(self, work: Workspace, coder: Coder) -> Iterator[Coded]:
        """Yield what the coder gives, and `work.advance` by the bytes of file that it took.

        The coder may start afresh after each chunk, so no code is good across a `yield`.
        """


class Opened(NamedTuple):
    """One file or object, and words for how it is read."""

    pieces: Iterable[Piece]
    read_as: str


@dataclass
class Source:
    """An opened input. `read_as` is final once the pieces have been taken.

    `size` is the bytes of its files. If it `is_plain`, the sizes of the pieces add up to that.
    """

    pieces: Iterable[Piece]
    size: int = 0
    is_plain: bool = False
    read_as: list[str] = field(default_factory=list)


def block_bytes(work: Workspace) -> int:
    """How much input becomes one chunk. Text of new labels takes some 20 times its size to code."""
    return max(1, min(work.memory // 24, _LARGEST_BLOCK_BYTES))
