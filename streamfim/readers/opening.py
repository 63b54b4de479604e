"""From what the user named to a `Source`."""

import glob
import os
from pathlib import Path
from typing import Any

from streamfim.errors import InputError
from streamfim.query.reading import Reading
from streamfim.readers.iterables import open_iterable
from streamfim.readers.lines import STANDARD_INPUT, is_plain, line_pieces
from streamfim.readers.source import Source
from streamfim.runtime.coordinator import Coordinator


def open_source(work: Coordinator, source: Any, reading: Reading) -> Source:
    """Open a path, a list of paths, or an iterable of baskets."""
    paths = paths_of(source)
    if not paths:
        return open_iterable(work, source)
    notes: list[str] = []
    pieces = (piece for path in paths for piece in line_pieces(work, path, reading, notes))
    plain = all(is_plain(path, reading) for path in paths)
    return Source(pieces, plain * sum(path.stat().st_size for path in paths if plain), notes=notes)


def paths_of(source: Any) -> list[Path]:
    """The files that a source names, or none if it is no path and no list of them."""
    names = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    return [path for name in names for path in _matches(Path(name))]


def _matches(path: Path) -> list[Path]:
    if path == STANDARD_INPUT or path.exists():
        return [path]
    if matches := sorted(map(Path, glob.glob(str(path)))):  # noqa: PTH207
        return matches
    raise InputError(f"There is no file {path}. Check the name and the current folder.")
