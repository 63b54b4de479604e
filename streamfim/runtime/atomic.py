"""Files that appear whole or not at all."""

import contextlib
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from streamfim.errors import OutputError

# A draft's name has its machine and its process.
_DRAFT = f".streamfim-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"


def check_writable(path: Path) -> None:
    """Refuse an output that could not be written, before the work for it is done."""
    folder = path.resolve().parent
    if path.is_dir():
        raise OutputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not folder.is_dir():
        raise OutputError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    if not _is_device(path) and not os.access(folder, os.W_OK):
        raise OutputError(f"Cannot write {path}: {folder} is read-only. Choose another folder.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write, and rename it to `path` if all goes well."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f"{_DRAFT}-{os.getpid()}-{uuid.uuid4().hex}.part")
    try:
        if _is_device(path):
            yield path
            return
        _sweep_drafts(target.parent)
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OutputError(
            f"Cannot write {path}: {cause}. Make room, or choose another place."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _sweep_drafts(folder: Path) -> None:
    """Remove what runs left here when they were killed."""
    for draft in folder.glob(f"{_DRAFT}-*-*.part"):
        with contextlib.suppress(OSError, ValueError):
            if not psutil.pid_exists(int(draft.name.split("-")[2])):
                draft.unlink()


def _is_device(path: Path) -> bool:
    """Is this something like /dev/null or a named pipe, which a rename would destroy?"""
    return path.exists() and not path.is_file()
