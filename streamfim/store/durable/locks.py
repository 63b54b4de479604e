"""Taking turns at a store, and leases on its files. Both end with their process."""

import contextlib
import fcntl
import os
import sys
import time
import uuid
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

from streamfim.errors import StoreError
from streamfim.query.resources import Resources
from streamfim.query.stores import LOCK
from streamfim.query.wording import printable

_POLL_SECONDS = 0.05
_LEASES = "leases"


def try_lock(descriptor: int, exclusive: bool = True) -> bool:
    """Take a lock, unless another holds it."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def turn(store: Path, resources: Resources, exclusive: bool) -> Iterator[None]:
    """Wait until no other run writes or, for an exclusive turn, reads."""
    lock = os.open(store / LOCK, os.O_CREAT | (os.O_RDWR if exclusive else os.O_RDONLY), 0o666)
    try:
        deadline, silent = time.monotonic() + resources.wait, resources.quiet
        while not try_lock(lock, exclusive):
            if time.monotonic() >= deadline:
                raise StoreError(
                    f"Another run was still using {store} after {resources.wait:g} seconds. Try "
                    "again later, or raise --wait."
                )
            if not silent:
                print(
                    printable(f"Waiting for another run to finish with {store}."), file=sys.stderr
                )
                silent = True
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        # Closing would not be enough while a forked child has the file open.
        fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


class Lease:
    """While this object lives, no run deletes these files. Make it during a turn."""

    def __init__(self, store: Path, names: Iterable[str]) -> None:
        path = store.absolute() / _LEASES / f"{uuid.uuid4().hex}.lease"
        path.parent.mkdir(exist_ok=True)
        lock = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
        weakref.finalize(self, _end_lease, path, lock, os.getpid())
        try_lock(lock)
        with open(lock, "w", closefd=False) as file:
            file.write("\n".join(names))


def leased_names(store: Path) -> set[str]:
    """The files that live results may still read. Leases of dead processes go."""
    names: set[str] = set()
    for path in (store / _LEASES).glob("*.lease"):
        with contextlib.suppress(FileNotFoundError), path.open() as lease:
            if try_lock(lease.fileno(), exclusive=False):
                path.unlink()
            else:
                names.update(lease.read().split())
    return names


def _end_lease(path: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:
        path.unlink(missing_ok=True)
    os.close(lock)
