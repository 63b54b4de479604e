"""What earlier runs on a store have counted, and how that is cached there."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from streamfim.errors import StoreError
from streamfim.runtime.workspace import Workspace
from streamfim.store.durable.entries import SavedRows
from streamfim.store.durable.folder import StoreFolder, WritableFolder
from streamfim.store.durable.saved_rows import load_rows, save_rows
from streamfim.store.relabel import Labelled

_VERSION = 2


class UnprovenError(Exception):
    """The known counts cannot give the result. The text says why, after "as"."""


@dataclass(frozen=True)
class Layer:
    """In these chunks together, no unknown itemset of known items has a count above `bound`."""

    chunks: list[str]
    bound: int


@dataclass(frozen=True)
class Coverage:
    """The chunks that were counted, by id, and the itemsets that the layers' bounds hold for.

    The first layer is the full run's, which kept the itemsets that reached `support`.
    """

    versions: dict[str, str]
    layers: list[Layer]
    max_length: int | None
    support: float

    @property
    def bound(self) -> int:
        """The highest count that an unknown itemset of known items can have."""
        return sum(layer.bound for layer in self.layers)


class Known(NamedTuple):
    """Some items by rank, and itemsets of them with exact counts, in the form of `Candidates`.

    Single items need no rows, as a store has their counts.
    """

    rows: Labelled
    coverage: Coverage


@dataclass(frozen=True)
class Crowding:
    """A query had too many itemsets to keep, at this generation of the store."""

    query: str
    generation: int


class Cache(NamedTuple):
    """One for each store."""

    known: Known | None = None
    crowding: Crowding | None = None


class _Entry(msgspec.Struct):
    version: int
    crowding: Crowding | None
    coverage: Coverage | None
    rows: SavedRows | None


def read_cache(work: Workspace, store: StoreFolder) -> Cache:
    """Copy the cache to the run's scratch. One that is damaged, or another release's, is empty."""
    saved = store.read_cache()
    if not saved or saved["version"] != _VERSION:
        return Cache()
    entry, known = msgspec.convert(saved, _Entry), None
    if entry.rows and entry.coverage:
        with contextlib.suppress(StoreError):
            known = Known(load_rows(work, store.files, entry.rows, "the cache"), entry.coverage)
    return Cache(known, entry.crowding)


def write_cache(store: WritableFolder, cache: Cache) -> None:
    """Replace the store's cache."""
    known = cache.known
    rows = save_rows(store.files, known.rows) if known else None
    store.write_cache(_Entry(_VERSION, cache.crowding, known.coverage if known else None, rows))
