"""A store's baskets at one moment, which later changes to the store leave as they are."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from streamfim.runtime.coordinator import Coordinator
from streamfim.store.baskets import Baskets, unite
from streamfim.store.durable.entries import ChunkEntry, SegmentEntry
from streamfim.store.durable.files import Files
from streamfim.store.durable.folder import StoreFolder
from streamfim.store.durable.locks import Lease
from streamfim.store.durable.segments import open_part


@dataclass(frozen=True)
class Snapshot:
    """Segments of the store at `path`."""

    path: Path
    files: Files
    generation: int
    segments: list[SegmentEntry]
    # If given, the ids of the only chunks that count.
    chosen: Collection[str] | None = None

    @cached_property
    def chunks(self) -> dict[str, ChunkEntry]:
        """By id."""
        chunks = (chunk for segment in self.segments for chunk in segment.chunks)
        return {each.id: each for each in chunks if self.chosen is None or each.id in self.chosen}

    @property
    def digest(self) -> str:
        """Text that is the same only for the same baskets."""
        return hashlib.sha256(" ".join(self.versions.values()).encode()).hexdigest()

    def only(self, ids: Collection[str]) -> "Snapshot":
        """Those of these chunks that the snapshot has."""
        return dataclasses.replace(self, chosen=ids)

    @cached_property
    def versions(self) -> dict[str, str]:
        """By chunk id, the name of the file of its baskets. Equal names mean equal baskets."""
        return {key: chunk.whole.baskets.name for key, chunk in self.chunks.items()}

    def count(self, ids: Collection[str]) -> int:
        """The number of baskets in these chunks."""
        return sum(len(self.chunks[key].whole) for key in ids)

    def differing_from(self, other: "Snapshot") -> list[str]:
        """The ids of the chunks that the other snapshot lacks, or has in another version."""
        return [key for key, name in self.versions.items() if other.versions.get(key) != name]

    @contextlib.contextmanager
    def baskets_in(self, work: Coordinator, ids: Collection[str]) -> Iterator[Baskets]:
        """The baskets of only these chunks, with labels as text, beside those of the run."""
        ids = set(ids)
        segments = [
            open_part(work, self.files, segment, ids)
            for segment in self.segments
            if any(chunk.id in ids for chunk in segment.chunks)
        ]
        reserved = work.budget.reserved
        reserved["the run's labels"] = reserved.pop("labels", 0)
        try:
            yield unite(work, segments, False, [])
        finally:
            reserved["labels"] = reserved.pop("the run's labels")


def snapshot_of(store: StoreFolder) -> Snapshot:
    """The store as its catalog stands, good for this turn."""
    generation = store.catalog.settings.generation
    return Snapshot(store.path.absolute(), store.files, generation, store.catalog.segments)


def leased_snapshot(store: StoreFolder) -> Snapshot:
    """A snapshot whose files stay while it, or any baskets from it, are in use."""
    # Where no lease can be written, a file that goes gives an error, and still no wrong answer.
    with contextlib.suppress(OSError):
        store.files.lease = Lease(store.path, store.catalog.file_names(baselines=False))
    return snapshot_of(store)
