"""What the catalog says. These names are part of the format."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import astuple, replace

NULL = "null"  # In a cell of JSON that is left as text.


class File(Struct, frozen=True):
    """An immutable file, with the length and loaded type of each array in it."""

    name: str
    crc32: int
    arrays: dict[str, tuple[int, str]]


class Rows(Struct, frozen=True):
    """Some baskets. With --basket-id, also their ids and a hash of each."""

    baskets: File
    ids: File | None = None
    keys: File | None = None

    def __len__(self) -> int:
        return self.baskets.arrays["counts"][0]


class ChunkEntry(Struct, frozen=True):
    """The baskets that are `whole` here, and the `fragments` of those that span batches.

    A chunk is written again when baskets turn out to be fragments. Its `id` stays.
    """

    id: str
    whole: Rows
    fragments: Rows | None = None


class SegmentEntry(Struct, frozen=True):
    """Chunks with one vocabulary. Its counts, and `lengths`, cover only the whole baskets."""

    batch: str | None
    vocabulary: File
    chunks: list[ChunkEntry]
    lengths: Raw  # As objects, they would be most of a catalog's memory.

    @property
    def owner(self) -> str:
        """Whose the segment is, for messages."""
        return f"batch {self.batch}" if self.batch else "the baskets that span batches"


class Batch(Struct, frozen=True):
    """The bytes from `start` to `size` of one file. A dropped batch has only its description."""

    name: str
    position: int
    date: str
    live: int
    path: str
    start: int
    size: int
    digest: str
    baskets: int
    integers: int
    read_as: list[str]
    segments: list[SegmentEntry]
    names: list[File]

    def emptied(self) -> "Batch":
        """Only what is needed to know the batch's file again."""
        return replace(self, baskets=0, read_as=[], segments=[], names=[])


class Content(Struct, frozen=True):
    """Content that was added once, and is never added again."""

    digest: str
    batch: str


class Seen(Struct, frozen=True):
    """What was last found at a path. While its `stamp` is the same, it need not be read."""

    path: str
    stamp: str
    size: int
    digest: str


class SavedRows(Struct, frozen=True):
    """The stored rows of a result, with the label of each item and any name."""

    parts: list[File]
    labels: File
    integers: int
    names: File | None


class Baseline(Struct, frozen=True):
    """The last result of a query that wrote changes, and the baskets that it came from."""

    query: str
    position: int
    generation: int
    baskets: int
    rows: SavedRows
    segments: str  # JSON, which only this query's runs need to decode.


class Settings(Struct, frozen=True):
    """The catalog's one row about the store itself. `generation` counts changes to the batches."""

    id: int
    generation: int
    reading: str  # JSON.
    joined: list[SegmentEntry]


def files_in(entry: Any) -> Iterator[File]:
    """Every file that an entry, or a list of them, refers to."""
    if isinstance(entry, File):
        yield entry
    elif isinstance(entry, list | Struct):
        for each in entry if isinstance(entry, list) else astuple(entry):
            yield from files_in(each)
