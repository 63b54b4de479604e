"""A run's scratch folder, which goes away with its last file, at exit, or in the next run."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import weakref
from pathlib import Path

_PREFIX = "streamfim-scratch-"
_CLAIM = "claimed"


class Folder:
    """A place for scratch files."""

    def __init__(self, path: Path) -> None:
        self.path = path


class ScratchFolder(Folder):
    """A private folder, locked while this object lives."""

    def __init__(self, parent: Path) -> None:
        super().__init__(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve())
        lock = os.open(self.path / f"{_CLAIM}.new", os.O_CREAT | os.O_RDWR, 0o600)
        weakref.finalize(self, _remove, self.path, lock, os.getpid())
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Named only once it is locked, so that a sweep cannot take it for a dead run's.
        (self.path / f"{_CLAIM}.new").rename(self.path / _CLAIM)


def sweep_abandoned(parent: Path) -> None:
    """Remove the scratch folders of runs that were killed, whose locks died with them."""
    for claim in parent.glob(f"{_PREFIX}*/{_CLAIM}"):
        with contextlib.suppress(OSError), claim.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(claim.parent)


def _remove(path: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's files.
        shutil.rmtree(path, ignore_errors=True)
    os.close(lock)
