"""What the public calls share: a coordinator, their inputs, and what to tell the user."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamfim.errors import UsageError
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.stores import CATALOG, is_store
from streamfim.readers.paths import paths_of
from streamfim.results.pages.profile import write_profile
from streamfim.runtime.atomic import check_writable
from streamfim.runtime.coordinator import Coordinator

if TYPE_CHECKING:
    from streamfim.store.baskets import Baskets
    from streamfim.store.durable.snapshot import Snapshot


def store_among(inputs: list[Path]) -> Path | None:
    """The store that a source names, which must then be all that it names."""
    stores = [path for path in inputs if is_store(path)]
    if stores and len(inputs) > 1:
        raise UsageError(f"{stores[0]} is a store, and is read alone. Add the other files to it.")
    return stores[0] if stores else None


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    """Refuse paths that cannot be written, or that would overwrite an input or each other."""
    paths = [path for path in outputs if path]
    for path in paths:
        check_writable(path)
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise UsageError(f"{path} is an input, and would be overwritten. Choose another name.")
        for folder in path.resolve().parents[:2]:
            if (folder / CATALOG).is_file() and is_store(folder):
                raise UsageError(f"{path} is inside the store {folder}. Write it somewhere else.")
        if path.is_char_device():
            continue
        if sum(path.resolve() == other.resolve() for other in paths) > 1:
            raise UsageError(f"{path} is named for two outputs. Give each a file of its own.")


class Run:
    """One call on a source, and the later calls on its results."""

    def __init__(self, source: Any, options: Mapping[str, Any]) -> None:
        self.reading = Reading.among(options)
        self.resources = Resources.among(options)
        self.inputs = paths_of(source)
        self.read_as: list[str] = []
        self.summary: list[str] = []
        self.batches: list[dict[str, Any]] | None = None  # Only a store has them.
        self.snapshot: Snapshot | None = None
        self.baskets: Baskets | None = None  # Those that were mined, for --against.
        self.check_output(None)

    @functools.cached_property
    def work(self) -> Coordinator:
        """The coordinator, which starts with the first call that needs one."""
        return Coordinator(self.resources, self.inputs)

    @contextlib.contextmanager
    def working(self) -> Iterator[Coordinator]:
        """Surround one call. The profile is written when it ends, also if it fails."""
        work = self.work
        try:
            with work.profile.watching(), work.running():
                yield work
        finally:
            if self.resources.profile:
                write_profile(work.profile.to_dict(), self.resources.profile)

    def check_output(self, path: Path | None) -> None:
        """Refuse a path for a result that cannot be written, or that holds something else."""
        lookup = self.reading.lookup  # That of a store is read only by `add`, and may be gone.
        lookups = [lookup] if self.snapshot and lookup else paths_of(lookup)
        check_outputs([path, self.resources.profile], self.inputs + lookups)
