"""A store's folder during a turn. New files are flushed and committed before old ones go."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from streamfim.errors import InputError, OutputError, StoreError
from streamfim.query.resources import Resources
from streamfim.query.stores import CATALOG, DATA, LOCK, is_store
from streamfim.runtime.scratch import Scratch
from streamfim.store.durable.catalog import Catalog, unreadable
from streamfim.store.durable.entries import File, files_in
from streamfim.store.durable.files import Files, sync_path
from streamfim.store.durable.locks import leased_names, turn

CACHE = "cache.json"


class StoreFolder:
    """The catalog, its files, and a cache that the catalog knows nothing of."""

    def __init__(self, path: Path, scratch: Scratch | None) -> None:
        self.path = path
        self.files = Files(path / DATA, scratch)

    @cached_property
    def catalog(self) -> Catalog:
        """Read on first use."""
        catalog = Catalog(self.path / CATALOG)
        if not catalog.exists and any(self.files.folder.glob("*.arrow")):
            raise unreadable(catalog.path, "it is missing or empty")
        return catalog

    def read_cache(self) -> Any:
        """The cached entry as JSON values, or None if it is missing or damaged."""
        return read_sealed(self.path / CACHE).get("entry")

    def cached_files(self) -> list[File]:
        """The files that the cached entry refers to."""
        return msgspec.convert(read_sealed(self.path / CACHE).get("files", []), list[File])


class WritableFolder(StoreFolder):
    """A store during a turn that no other run shares."""

    def __init__(self, path: Path, scratch: Scratch) -> None:
        super().__init__(path, scratch)
        self._committed = self.catalog.file_names()
        self._in_doubt: set[str] = set()

    def commit(self) -> None:
        """Make the catalog's changes the store's."""
        names = self.catalog.file_names()
        if names - self._committed:
            self.files.sync(names - self._committed)
        # A commit that is interrupted may or may not have happened, so both sets of files stay.
        self._in_doubt = names
        self.catalog.commit()
        self._committed = names

    def sweep(self) -> None:
        """Delete the files that nothing refers to: dropped ones, and those of runs that failed."""
        cached = {file.name for file in self.cached_files()}
        leased = leased_names(self.path)
        self.files.remove_all_but(self._committed | self._in_doubt | cached | leased)

    def write_cache(self, entry: Any) -> None:
        """Replace the cached entry. Its files stay for as long as it does."""
        write_sealed(self.path / CACHE, {"entry": entry, "files": list(files_in(entry))})


@contextlib.contextmanager
def reading(
    path: Path, resources: Resources, scratch: Scratch | None = None
) -> Iterator[StoreFolder]:
    """Open a store, in a turn that other readers share."""
    _require_store(path)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(turn(path, resources, exclusive=False))
        except OSError as error:
            raise StoreError(f"Cannot open {path}: {error.strerror}. Check its access.") from error
        yield StoreFolder(path, scratch)


@contextlib.contextmanager
def writing(path: Path, resources: Resources, scratch: Scratch) -> Iterator[WritableFolder]:
    """Open a store alone. What is not committed by the end is undone."""
    _require_store(path)
    with _reporting_failure(path), turn(path, resources, exclusive=True):
        store = WritableFolder(path, scratch)
        store.files.folder.mkdir(exist_ok=True)
        if not store.catalog.exists:
            # Before any file, so that files without a catalog always mean that it was lost.
            store.commit()
            sync_path(path.absolute().parent)
        store.sweep()
        try:
            yield store
        finally:
            store.sweep()


def create(path: Path) -> None:
    """Make a store of a folder that is empty or does not exist."""
    with _reporting_failure(path):
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not any(path.iterdir()):
            (path / LOCK).touch()


def read_sealed(path: Path) -> dict[str, Any]:
    """What `write_sealed` wrote, or nothing if that is missing or damaged."""
    with contextlib.suppress(OSError, ValueError):
        checksum, text = path.read_bytes().split(b"\n")
        if int(checksum) == zlib.crc32(text):
            return json.loads(text)
    return {}


def write_sealed(path: Path, value: dict[str, Any]) -> None:
    """Replace a file by JSON under its checksum, which makes flushing it needless."""
    text = json.dumps(value, default=msgspec.to_builtins).encode()
    draft = path.with_suffix(".new")
    draft.write_bytes(b"%d\n%s" % (zlib.crc32(text), text))
    draft.replace(path)


def _require_store(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no store {path}. `streamfim add {path} FILE` makes one.")
    if not is_store(path):
        raise InputError(
            f"{path} is not a store. Name the store first: one that `streamfim add` made, or for "
            "a new one a folder that is empty or does not exist."
        )


@contextlib.contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OutputError(
            f"Cannot write to {path}: {cause}. The store is whole. Make room or check its access, "
            "and run this again."
        ) from error
