"""The record of where a run's time, memory and disk went."""

import contextlib
import dataclasses
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from streamfim.query import resources as settings
from streamfim.runtime.machine import resident_bytes
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.timeline import Gauge, Sample, Timeline

SAMPLE_SECONDS = 0.025


@dataclasses.dataclass
class Step:
    """One stage of a run. Its code fills in what applies, and the rest stays null."""

    name: str
    level: int | None = None
    counter: str | None = None
    candidates: int | None = None
    frequent: int | None = None
    start_seconds: float = 0.0
    seconds: float = 0.0
    peak_memory_bytes: int = 0
    bytes_read: int = 0
    spilled_bytes: int = 0
    record_bytes: int = 0
    scans: int = 0
    details: dict[str, Any] = dataclasses.field(default_factory=dict)


class Profile:
    """The steps of a run, and its memory over time. The clock stands still between calls."""

    def __init__(self, scratch: Scratch) -> None:
        self.steps: list[Step] = []
        self._scratch = scratch
        self._timeline = Timeline()
        self._peaks: Counter[str] = Counter()
        self._reserved_peaks: Counter[str] = Counter()
        self._error: str | None = None
        self._seconds = 0.0
        self._origin: float | None = None
        self._step: Step | None = None
        self._lock = threading.Lock()
        self._baseline = 0 if settings.limit_covers_process else resident_bytes()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Surround one public call: run the clock, sample the memory, and note a failure."""
        if self._origin is not None:
            yield
            return
        self._origin, self._error = time.perf_counter() - self._seconds, None
        self._gauge = Gauge()
        done = threading.Event()
        try:
            self._sample()
            threading.Thread(target=self._sample_until, args=[done], daemon=True).start()
            yield
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | SystemExit)
            self._error = "Interrupted." if stopped else str(error) or type(error).__name__
            raise
        finally:
            done.set()
            self._sample()
            with self._lock:
                self._origin = None

    @contextlib.contextmanager
    def measuring(self, step: Step) -> Iterator[None]:
        """Record a step, also when it fails."""
        with self.watching():
            scratch = self._scratch
            read, spilled = scratch.bytes_read, scratch.spilled_bytes
            step.start_seconds = self._clock()
            self.steps.append(step)
            self._step = step
            try:
                yield
            finally:
                step.seconds = self._sample() - step.start_seconds
                self._step = None
                step.bytes_read += scratch.bytes_read - read
                step.spilled_bytes += scratch.spilled_bytes - spilled
                step.record_bytes = scratch.stored_bytes()

    def to_dict(self) -> dict[str, Any]:
        """The form that `--profile run.json` writes."""
        steps, budget = [dataclasses.asdict(step) for step in self.steps], self._scratch.budget
        with self._lock:
            samples, peaks = self._timeline.samples.copy(), self._peaks.copy()
            reserved = dict(self._reserved_peaks)
        return {
            "scans": sum(step.scans for step in self.steps),
            "peak_memory_bytes": peaks["resident"],
            "spilled_bytes": self._scratch.spilled_bytes,
            "bytes_read": self._scratch.bytes_read,
            "seconds": self._seconds,
            "error": self._error,
            "budget": {
                "limit_bytes": budget.limit,
                "baseline_bytes": self._baseline,
                "floor_bytes": budget.floor,
                "reserved_bytes": reserved,
                "held_bytes": peaks["held"],
                "task_bytes": peaks["tasks"],
            },
            "steps": [step.pop("details") | step for step in steps],
            "samples": [
                sample._asdict() | {"task_bytes": self._task_bytes(sample)} for sample in samples
            ],
        }

    def _clock(self) -> float:
        return self._seconds if self._origin is None else time.perf_counter() - self._origin

    def _sample_until(self, done: threading.Event) -> None:
        # A long run keeps only so many samples, and the system notes a peak between them.
        while not done.wait(max(SAMPLE_SECONDS, self._seconds / 200)):
            self._sample()

    def _sample(self) -> float:
        """Take a sample, and return the time on the run's clock."""
        scratch, budget = self._scratch, self._scratch.budget
        with self._lock:
            if self._origin is None:
                return self._seconds
            self._seconds = seconds = self._clock()
            resident, held = self._gauge.read(seconds), budget.held
            reserved = dict(budget.reserved)
            sample = Sample(
                seconds, resident, held, reserved, scratch.bytes_read, scratch.spilled_bytes
            )
            self._timeline.add(sample)
            _raise_to(self._peaks, resident=resident, held=held, tasks=self._task_bytes(sample))
            _raise_to(self._reserved_peaks, **reserved)
            if step := self._step:
                step.peak_memory_bytes = max(step.peak_memory_bytes, resident)
            return seconds

    def _task_bytes(self, sample: Sample) -> int:
        """What the ledger does not list: the tasks' buffers, and what the allocators keep."""
        fixed = self._baseline + self._scratch.budget.floor
        listed = fixed + sample.held_bytes + sum(sample.reserved_bytes.values())
        return max(0, sample.resident_bytes - listed)


def _raise_to(peaks: Counter[str], /, **sizes: int) -> None:
    for name, size in sizes.items():
        peaks[name] = max(peaks[name], size)
