"""What a reader hands to the ingest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from streamfim.readers.coding import Coder
from streamfim.runtime.workspace import Workspace
from streamfim.sets.rows import Sets

_LARGEST_BLOCK_BYTES = 4 << 20


class Piece(Protocol):
    """A part of the input that one task reads. It holds paths or stored records, and pickles."""

    def read(self, work: Workspace, coder: Coder) -> Iterator[Sets]:
        """Yield chunks from `coder.baskets`, and `work.advance` by the bytes of input they took.

        The coder may start afresh after each chunk, so no code is good across a `yield`.
        """


@dataclass
class Source:
    """An opened input. The fields after `pieces` are final once those have been taken."""

    pieces: Iterable[Piece]
    size: int = 0
    integers: bool = False
    notes: list[str] = field(default_factory=list)


def block_bytes(work: Workspace) -> int:
    """How much input becomes one chunk. Text of new labels takes some 20 times its size to code."""
    return max(1, min(work.memory // 24, _LARGEST_BLOCK_BYTES))
