"""The files that a source names, and what their names and first bytes say they are."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamfim.errors import InputError
from streamfim.query.stores import is_store

STANDARD_INPUT = Path("-")
SIGNATURE_BYTES = 512

_COMPRESSED_SUFFIXES = {".gz", ".bz2", ".zst", ".zstd"}
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".basket"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "JSON Lines"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "Arrow"),
    **dict.fromkeys([".db", ".sqlite", ".sqlite3"], "SQLite"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
_FORMAT_OF_SIGNATURE = {
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"SQLite format 3\0": "SQLite",
}
_NO_DATA = re.compile(r"(?i)[._]|~\$|(readme|license)(\.|[^.]*(\.txt|\.md)?$)")


def paths_of(source: Any) -> list[Path]:
    """The files that a source names, or none if it is no path and no list of them."""
    return [file for path in _named(source) for file in _files_in(path)[0]]


def passed_over(source: Any) -> list[Path]:
    """The files in a source's folders whose suffix is not one of data."""
    return [file for path in _named(source) for file in _files_in(path)[1]]


def suffix_of(path: Path) -> str:
    """The suffix in lower case, under that of a compression."""
    compressed = path.suffix.lower() in _COMPRESSED_SUFFIXES
    return (Path(path.stem) if compressed else path).suffix.lower()


def format_of(path: Path) -> str:
    """The name of a file's format. What a pipe holds must be text, as it cannot be read twice."""
    by_name = _FORMAT_OF_SUFFIX.get(suffix_of(path), "text")
    if path == STANDARD_INPUT or not path.is_file():
        return by_name if by_name == "JSON Lines" else "text"
    with path.open("rb") as file:
        return signed_format(file.read(SIGNATURE_BYTES)) or by_name


def is_named_as_plain_text(path: Path) -> bool:
    """Is its suffix that of lines that are not compressed?"""
    return _FORMAT_OF_SUFFIX.get(path.suffix.lower()) in ("text", "JSON Lines")


def is_text(path: Path) -> bool:
    """Is this a file of lines, so that a part of it can be read?"""
    with reading_file(path):
        return format_of(path) in ("text", "JSON Lines")


def signed_format(head: bytes) -> str | None:
    """The format whose signature a file starts with."""
    return next((name for s, name in _FORMAT_OF_SIGNATURE.items() if head.startswith(s)), None)


def name_of(path: Path) -> str:
    """What messages call a file."""
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextlib.contextmanager
def reading_file(name: Path | str, *damage: type[Exception]) -> Iterator[None]:
    """Turn a failure to read, and the exceptions that a library has for damage, into a message."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} is not in that encoding: {error}. Check --encoding.") from error
    except (OSError, pa.ArrowException, *damage) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {name}: {cause}.") from error
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause}. If it is damaged or cut short, export it again."
        ) from error


def _named(source: Any) -> list[Path]:
    names = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    return [path for name in names for path in _matches(os.path.expanduser(name))]  # noqa: PTH111


def _matches(name: str) -> list[Path]:
    if name == "-" or os.path.exists(name):  # noqa: PTH110 (Path's raises for a long name)
        return [Path(name)]
    if matches := [Path(match) for match in sorted(glob.glob(name, recursive=True))]:  # noqa: PTH207
        # `**` matches folders and also what they hold.
        parents = {parent for match in matches for parent in match.parents}
        return [match for match in matches if match not in parents]
    raise InputError(f"There is no file {name}. Check the name and the current folder.")


def _files_in(path: Path) -> tuple[list[Path], list[Path]]:
    """A folder's data files at any depth, or the path itself if it has none. Also its others."""
    if path == STANDARD_INPUT or not path.is_dir() or is_store(path):
        return [path], []

    def fail(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    files = []
    for folder, folders, names in os.walk(path, onerror=fail):
        folders[:] = [
            name for name in folders if name[0] not in "._" and not is_store(Path(folder, name))
        ]
        files += [Path(folder, name) for name in names if not _NO_DATA.match(name)]
    files.sort(key=lambda file: file.parts)
    data = {file for file in files if suffix_of(file) in _FORMAT_OF_SUFFIX}
    data = data or {file for file in files if not suffix_of(file)}
    return [file for file in files if file in data] or [path], [f for f in files if f not in data]
