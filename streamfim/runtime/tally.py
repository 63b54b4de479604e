"""A running total that tasks share."""

import threading


class Tally:
    """On a cluster a task adds to a copy, and what it added is brought back when it ends."""

    _lock = threading.RLock()  # A finalizer may add while this thread does.

    def __init__(self, total: float = 0) -> None:
        self.total = total

    def add(self, amount: float) -> float:
        """Return the new total."""
        with self._lock:
            self.total += amount
            return self.total
