"""The record of where a run's time, memory and disk went."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Iterator
from typing import Any

from streamfim.runtime.machine import resident_bytes
from streamfim.runtime.scratch import Scratch

SAMPLE_SECONDS = 0.01


@dataclasses.dataclass
class Step:
    """One stage of a run. Its code fills in what applies, and the rest stays null."""

    name: str
    level: int | None = None
    counter: str | None = None
    candidates: int | None = None
    frequent: int | None = None
    seconds: float = 0.0
    peak_memory_bytes: int = 0
    bytes_read: int = 0
    spilled_bytes: int = 0
    scans: int = 0
    details: dict[str, Any] = dataclasses.field(default_factory=dict)


class Profile:
    """The steps of a run, with memory sampled while each one runs."""

    def __init__(self, scratch: Scratch) -> None:
        self.steps: list[Step] = []
        self._scratch = scratch

    @contextlib.contextmanager
    def measuring(self, step: Step) -> Iterator[None]:
        """Record a step, also when it fails."""
        self.steps.append(step)
        scratch, done = self._scratch, threading.Event()
        started, read, spilled = time.perf_counter(), scratch.bytes_read, scratch.spilled_bytes

        def sample() -> None:
            step.peak_memory_bytes = max(step.peak_memory_bytes, resident_bytes())

        def keep_sampling() -> None:
            while not done.wait(SAMPLE_SECONDS):
                sample()

        threading.Thread(target=keep_sampling, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            sample()
            step.seconds = time.perf_counter() - started
            step.bytes_read = scratch.bytes_read - read
            step.spilled_bytes = scratch.spilled_bytes - spilled

    def to_dict(self) -> dict[str, Any]:
        """The form that `--profile run.json` writes."""
        steps = [dataclasses.asdict(step) for step in self.steps]
        return {
            "scans": sum(step.scans for step in self.steps),
            "peak_memory_bytes": max((step.peak_memory_bytes for step in self.steps), default=0),
            "spilled_bytes": sum(step.spilled_bytes for step in self.steps),
            "seconds": sum(step.seconds for step in self.steps),
            "steps": [step.pop("details") | step for step in steps],
        }
