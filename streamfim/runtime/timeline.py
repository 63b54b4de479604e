"""Memory over time, in a bounded number of samples however long the run is."""

import resource
import sys
from typing import NamedTuple

from streamfim.runtime.machine import resident_bytes

MOST_SAMPLES = 1000
# Asking for the resident size at every step would slow a run of a few milliseconds.
_FRESH_SECONDS = 0.008


class Sample(NamedTuple):
    """One moment: the process's memory, what the ledger held, and the disk totals so far."""

    seconds: float
    resident_bytes: int
    held_bytes: int
    reserved_bytes: dict[str, int]
    bytes_read: int
    spilled_bytes: int


class Timeline:
    """Keeps the highest sample of each interval, and doubles the interval whenever it is full."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._interval = 0.001

    def add(self, sample: Sample) -> None:
        """Take a sample that is later than all the others."""
        self._keep(sample)
        while len(self.samples) > MOST_SAMPLES:
            self._interval *= 2
            samples, self.samples = self.samples, []
            for each in samples:
                self._keep(each)

    def _keep(self, sample: Sample) -> None:
        last = self.samples[-1] if self.samples else None
        if last is None or sample.seconds // self._interval > last.seconds // self._interval:
            self.samples.append(sample)
        elif sample.resident_bytes >= last.resident_bytes:
            self.samples[-1] = sample


class Gauge:
    """Reads the resident memory, without missing a new peak between two readings."""

    def __init__(self) -> None:
        self._mark = _high_water_mark()
        self._resident, self._read_at = 0, -_FRESH_SECONDS

    def read(self, seconds: float) -> int:
        """The resident bytes now, or the process's peak if it set one since the last reading."""
        if seconds - self._read_at >= _FRESH_SECONDS:
            self._resident, self._read_at = resident_bytes(), seconds
        # An old mark says nothing: it may be from before the run, or from the parent process.
        before, self._mark = self._mark, _high_water_mark()
        return max(self._resident, self._mark if self._mark > before else 0)


def _high_water_mark() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
