"""What a stage works with: its share of the memory, scratch space, and a way to run tasks."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from streamfim.runtime import budget
from streamfim.runtime.arrays import cut
from streamfim.runtime.profile import Step
from streamfim.runtime.scratch import Record, Scratch, Stored

Job = TypeVar("Job")
Result = TypeVar("Result")

# Handing a task to a thread costs about as much as working through this many bytes.
SMALLEST_JOB_BYTES = 128 * 1024


class StoppedError(Exception):
    """Ends a task whose run has failed or was interrupted. The user sees the first cause."""


def unseen(units: float) -> None:
    """The `advance` of a task whose progress is not shown."""


class Workspace:
    """The workspace of one task. Its own tasks run in turn, so that any stage can nest in another.

    A task is a module-level function `task(work, job, *shared)`. It takes and returns handles on
    stored records, never large arrays, and running it twice must do no harm.
    """

    workers = 1

    def __init__(
        self,
        scratch: Scratch,
        allowance: int,
        stop: np.ndarray,
        advance: Callable[[float], object] = unseen,
    ) -> None:
        self.scratch = scratch
        self.stop = stop
        self.advance = advance
        self._allowance = allowance

    @property
    def allowance(self) -> int:
        """The most bytes that one task may hold."""
        return self._allowance

    @property
    def memory(self) -> int:
        """The bytes by which a task sizes its buffers. Work must go on however few they are."""
        return min(self.allowance, budget.LARGEST_TASK_BYTES)

    def require(self, size: int, purpose: str, advice: str = "") -> None:
        """Refuse, naming the budget needed, unless one task may hold `size` bytes."""
        if size > self.allowance:
            ledger = self.scratch.budget
            missing = ledger.spare * (size / self.allowance - 1)
            raise ledger.refusal(missing, purpose, advice)

    def put(self, record: Record, narrow: bool = True) -> Stored[Record]:
        """Keep a record, in memory or on disk."""
        self.check_stop()
        return self.scratch.put(record, narrow)

    def check_stop(self) -> None:
        """Give up if the run has ended."""
        if self.stop[0]:
            raise StoppedError

    @contextlib.contextmanager
    def step(self, name: str, **figures: Any) -> Iterator[Step]:
        """Mark a stage for the profile. Those inside another stage are not recorded."""
        yield Step(name, **figures)

    def resumable(self, name: str, step: Callable[[], Result]) -> Result:
        """Run a step whose result a later run on the same store may take over."""
        return step()

    def stream(
        self,
        task: Callable[..., Result],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> Iterator[Result]:
        """Run a task for each job, and yield the results in order as they come.

        Progress counts jobs, unless the tasks will themselves `advance` by `units` in all.
        """
        silent = Workspace(self.scratch, self.allowance, self.stop)
        for job in jobs:
            self.check_stop()
            yield task(silent, job, *shared)

    def stream_here(
        self, task: Callable[..., Result], jobs: Iterable[Job], *shared: Any
    ) -> Iterator[Result]:
        """`stream`, for tasks that must run in this process because they take or give much.

        They run only a few ahead of the use of their results.
        """
        return self.stream(task, jobs, *shared)

    def map(
        self,
        task: Callable[..., Result],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> list[Result]:
        """Run a task for each job, and return the results in order."""
        return list(self.stream(task, jobs, *shared, units=units))

    def flat_map(
        self,
        task: Callable[..., Iterable[Result]],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> list[Result]:
        """Run a task that returns a list for each job, and join the lists in order."""
        return [each for result in self.map(task, jobs, *shared, units=units) for each in result]

    def divide(self, sizes: np.ndarray, limit: float, jobs_each: int = 4) -> list[range]:
        """Cut work of these sizes in bytes into jobs within `limit`, enough to share out evenly."""
        even = sizes.sum() / (self.workers * jobs_each) if self.workers > 1 else limit
        return cut(sizes, min(limit, max(even, SMALLEST_JOB_BYTES)))

    def group(
        self, records: Sequence[Stored[Record]], limit: float, jobs_each: int = 4
    ) -> list[Sequence[Stored[Record]]]:
        """Gather consecutive records into jobs that load at most `limit` bytes, or one record."""
        sizes = np.array([record.loaded_bytes for record in records])
        return [records[job.start : job.stop] for job in self.divide(sizes, limit, jobs_each)]
