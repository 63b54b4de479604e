"""What the machine, or the container, offers this process."""

import contextlib
import ctypes
import functools
import math
import os
import tempfile
from pathlib import Path

import psutil
import pyarrow as pa

_CGROUP = Path("/sys/fs/cgroup")
_process = functools.cache(psutil.Process)
_LIBC = ctypes.CDLL(None)
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for them.


def resident_bytes() -> int:
    """The memory that this process holds now."""
    return _process(os.getpid()).memory_info().rss


def free_bytes() -> int:
    """The memory that is free, within the container's limit."""
    free = psutil.virtual_memory().available
    for limit_file, stat_file, used in [
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
    ]:
        for folder in _cgroup_folders():
            with contextlib.suppress(OSError, ValueError, KeyError):
                limit = int((folder / limit_file).read_text())
                stats = dict(map(str.split, (folder / stat_file).read_text().splitlines()))
                free = min(free, limit - int(stats[used]))
    return free


def core_count() -> int:
    """The cores that this process may use, within the container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for folder in _cgroup_folders():
        with contextlib.suppress(OSError, ValueError):
            quota, period = (folder / "cpu.max").read_text().split()
            cores = min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1


def default_temp_dir() -> Path:
    """The system's temp folder, unless that is RAM, where spilling would save nothing."""
    folder = Path(tempfile.gettempdir()).resolve()
    mounts = [each for each in psutil.disk_partitions(all=True) if folder.is_relative_to(each[1])]
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    in_ram = innermost is not None and innermost.fstype in ("tmpfs", "ramfs")
    return Path("/var/tmp") if in_ram and os.access("/var/tmp", os.W_OK) else folder


def return_freed_memory() -> None:
    """Hand back to the system what the allocators have kept for reuse."""
    pa.default_memory_pool().release_unused()
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def keep_freed_memory(keep: bool) -> None:
    """Suspend, or restore, the setting by which Dask's workers return all that they free at once.

    With it, every buffer is faulted in afresh, and tasks take a third longer.
    """
    if (setting := os.environ.get("MALLOC_TRIM_THRESHOLD_")) and hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_TRIM_THRESHOLD, 64 << 20 if keep else int(setting))
        _LIBC.mallopt(_MMAP_THRESHOLD, 32 << 20 if keep else 128 << 10)


def _cgroup_folders() -> list[Path]:
    """This process's control group and those above it, any of which may set a limit."""
    with contextlib.suppress(OSError, IndexError):
        own = Path(Path("/proc/self/cgroup").read_text().split("0::/")[1].strip())
        return [_CGROUP / folder for folder in (own, *own.parents)]
    return [_CGROUP]
