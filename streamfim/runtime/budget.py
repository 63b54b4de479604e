"""The one memory budget, and how it is divided.

    limit = floor + reservations + held records + workers * task memory + slack

The floor is the interpreter and its libraries. Reservations are the few things that cannot spill,
such as the labels. Held records would be scratch files, but stay in memory while there is room.
"""

import threading
from collections import Counter

from streamfim.errors import MemoryLimitError
from streamfim.query.wording import format_size

MB = 2**20

# Libraries that load after the budget is drawn up: kernels, Arrow's readers and writers.
LATE_LIBRARY_BYTES = 52 * MB
# What compiling leaves resident, in a run whose kernels are not cached yet: once, and by function.
COMPILER_BYTES = 40 * MB
COMPILED_FUNCTION_BYTES = 1 * MB
# Of what floor and reservations leave: the part for held records, and the part for tasks. The
# rest is slack for what the allocators keep.
HELD_SHARE = 0.35
TASK_SHARE = 0.55
# Below the first, fewer threads run. Above the second, larger buffers would be no faster.
SMALLEST_TASK_BYTES = 12 * MB
LARGEST_TASK_BYTES = 512 * MB
_SMALLEST_SPARE = int(SMALLEST_TASK_BYTES / TASK_SHARE)


class Budget:
    """A ledger of the bytes that a run may keep resident."""

    def __init__(self, limit: int, floor: int) -> None:
        self.limit = limit
        self.floor = floor
        self.reserved: Counter[str] = Counter()
        self.held = 0
        self._lock = threading.RLock()  # A finalizer may release while this thread holds.
        self.require(0, "Starting")

    @property
    def spare(self) -> int:
        """What the floor and the reservations leave."""
        return max(self.limit - self.floor - self.reserved.total(), _SMALLEST_SPARE)

    @property
    def reservable(self) -> int:
        """The most that can still be reserved, leaving room for one small task."""
        # A first run must not refuse what later ones can do.
        reserved = self.reserved.total() - self.reserved["compiler"]
        return self.limit - self.floor - reserved - _SMALLEST_SPARE

    @property
    def held_limit(self) -> int:
        """The most that held records may take."""
        return int(self.spare * HELD_SHARE)

    def workers(self, threads: int) -> int:
        """How many tasks may run at once."""
        return max(1, min(threads, int(self.spare * TASK_SHARE) // SMALLEST_TASK_BYTES))

    def task_bytes(self, workers: int) -> int:
        """What each of so many tasks may use."""
        return int(self.spare * TASK_SHARE) // workers

    def require(self, size: int, purpose: str) -> None:
        """Refuse, naming the budget needed, unless `size` more bytes can be reserved."""
        if size > self.reservable:
            raise self.refusal(size - self.reservable, purpose)

    def refusal(self, missing: float, purpose: str, advice: str = "") -> MemoryLimitError:
        """The error for a budget that is `missing` bytes too small."""
        # The floor is measured, and differs a little from run to run.
        needed = format_size(self.limit + missing + 4 * MB)
        return MemoryLimitError(
            f"{purpose} needs more memory than the {format_size(self.limit)} allowed. "
            f"Use --memory {needed} or more{advice and ', or '}{advice}."
        )

    def make_room_for_compiler(self) -> None:
        """Put aside what compiling one more function takes, up to half of what there is."""
        before = self.reserved["compiler"]
        wanted = max(before, COMPILER_BYTES) + COMPILED_FUNCTION_BYTES
        self.reserved["compiler"] = max(before, min(wanted, (self.spare + before) // 2))

    def hold(self, size: int) -> bool:
        """Take room for a record, if there is any."""
        with self._lock:
            fits = self.held + size <= self.held_limit
            self.held += size * fits
            return fits

    def release(self, size: int) -> None:
        """Give back the room of a held record."""
        with self._lock:
            self.held -= size
