"""The process that the command runs in."""

import gc
import os
import signal
import sys
from typing import Any

from streamfim.cli.group import streamfim_command
from streamfim.query import resources

_UNUSED = {"pandas", "scipy", *(f"pyarrow._{name}fs" for name in ("azure", "gcs", "hd", "s3"))}


class _HideUnusedLibraries:
    """pyarrow and numba import these if they can, for 80 MB and a third of a second."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(name, name=name)


def main() -> None:
    """Run the command in a process of its own."""
    sys.meta_path.insert(0, _HideUnusedLibraries())
    # Arrow's own allocator keeps what is freed, and BLAS would start threads that nothing uses.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    resources.limit_covers_process = True
    # The libraries' objects live to the end, and sweeping them would take a fifth of a small run.
    gc.set_threshold(200_000)
    try:
        streamfim_command(prog_name="streamfim")
    finally:
        gc.freeze()
