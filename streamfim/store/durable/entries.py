"""What the catalog says. These names are part of the format."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class File:
    """An immutable file, with the length and loaded type of each array in it."""

    name: str
    crc32: int
    arrays: dict[str, list]


@dataclass(frozen=True)
class Rows:
    """Some baskets. With --basket-id, also their ids and a hash of each."""

    baskets: File
    ids: File | None = None
    keys: File | None = None

    def __len__(self) -> int:
        return self.baskets.arrays["counts"][0]


@dataclass(frozen=True)
class ChunkEntry:
    """The baskets that are `whole` here, and the `fragments` of those that span batches.

    A chunk is written again when baskets turn out to be fragments. Its `id` stays.
    """

    id: str
    whole: Rows
    fragments: Rows | None = None


@dataclass(frozen=True)
class SegmentEntry:
    """Chunks with one vocabulary. Its counts, and `lengths`, cover only the whole baskets."""

    batch: str | None
    vocabulary: File
    chunks: list[ChunkEntry]
    lengths: list[list[int]]

    @property
    def owner(self) -> str:
        """Whose the segment is, for messages."""
        return f"batch {self.batch}" if self.batch else "the baskets that span batches"


@dataclass(frozen=True)
class Batch:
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
        return dataclasses.replace(self, baskets=0, read_as=[], segments=[], names=[])


@dataclass(frozen=True)
class Content:
    """Content that was added once, and is never added again."""

    digest: str
    batch: str


@dataclass(frozen=True)
class Seen:
    """What was last found at a path. While its `stamp` is the same, it need not be read."""

    path: str
    stamp: str
    size: int
    digest: str


@dataclass(frozen=True)
class SavedRows:
    """The stored rows of a result, with the label of each item and any name."""

    parts: list[File]
    labels: File
    integers: int
    names: File | None


@dataclass(frozen=True)
class Baseline:
    """The last result of a query that wrote changes, and the baskets that it came from."""

    query: str
    position: int
    generation: int
    baskets: int
    rows: SavedRows
    segments: list[SegmentEntry] | None


@dataclass(frozen=True)
class Settings:
    """The catalog's one row about the store itself. `generation` counts changes to the batches."""

    id: int
    generation: int
    reading: dict[str, Any] | None
    joined: list[SegmentEntry]


def files_in(entry: Any) -> Iterator[File]:
    """Every file that an entry, or a list of them, refers to."""
    if isinstance(entry, File):
        yield entry
    elif isinstance(entry, list):
        for each in entry:
            yield from files_in(each)
    elif entry is not None:
        for name in _nested_fields(entry.__class__):
            yield from files_in(getattr(entry, name))


def from_json(kind: Any, value: Any) -> Any:
    """Rebuild entries from what `json.dumps(entry, default=vars)` wrote."""
    entry = _entry_in(kind)
    if value is None or entry is None:
        return value
    if isinstance(value, list):
        return [from_json(entry, each) for each in value]
    nested = _nested_fields(entry).items()
    return entry(**value | {name: from_json(each, value[name]) for name, each in nested})


def fields_of(kind: Any) -> dict[str, Any]:
    """The type of each field of an entry."""
    return kind.__annotations__


@functools.cache
def _entry_in(kind: Any) -> Any:
    """The class of the entries in a type such as `list[File] | None`, if there are any."""
    if dataclasses.is_dataclass(kind):
        return kind
    return _entry_in(kind.__args__[0]) if hasattr(kind, "__args__") else None


@functools.cache
def _nested_fields(kind: Any) -> dict[str, Any]:
    return {name: entry for name, each in fields_of(kind).items() if (entry := _entry_in(each))}
