"""The workspace of the calling thread: it keeps the ledger and hands tasks to the workers."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from streamfim.errors import OutputError
from streamfim.query import resources as settings
from streamfim.query.resources import Resources
from streamfim.runtime import machine
from streamfim.runtime.budget import LATE_LIBRARY_BYTES, MB, Budget
from streamfim.runtime.folder import sweep_abandoned
from streamfim.runtime.profile import Profile, Step
from streamfim.runtime.progress import Progress
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.workspace import Job, Result, Workspace

_TRIM_ABOVE = 0.7
_IMPORT_BYTES = 160 * MB


class Coordinator(Workspace):
    """One run's budget, scratch space, threads and profile. It lives as long as its results."""

    def __init__(self, resources: Resources) -> None:
        resident, owns_process = machine.resident_bytes(), settings.limit_covers_process
        limit = resources.memory or machine.free_bytes() // 2 + resident * owns_process
        # A first call from Python also pays for whatever it has to import.
        floor = resident + LATE_LIBRARY_BYTES if owns_process else min(limit // 3, _IMPORT_BYTES)
        parent = resources.temp_dir or machine.default_temp_dir()
        if not parent.is_dir():
            raise OutputError(f"There is no folder {parent}. Create it, or change --temp-dir.")
        sweep_abandoned(parent)
        self.resources = resources
        self.budget = Budget(limit, floor)
        self.progress = Progress(resources.quiet)
        scratch = Scratch(self.budget, parent)
        super().__init__(scratch, 0, np.zeros(1, np.uint8), self.progress.advance)
        self.profile = Profile(scratch)
        self._resident_limit = limit if owns_process else resident + limit
        self._threads = resources.threads or machine.core_count()
        self._pool: ThreadPoolExecutor | None = None
        self._in_step = False

    @property
    def workers(self) -> int:  # type: ignore[override]
        """How many tasks run at once."""
        return self.budget.workers(self._threads)

    @property
    def allowance(self) -> int:
        return self.budget.task_bytes(self.workers)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Surround one public call. If it fails, its tasks stop and its scratch files go."""
        if self._pool is not None:
            yield
            return
        earlier = set(self.scratch.records())
        self._pool = ThreadPoolExecutor(self.workers, "streamfim")
        try:
            yield
        except BaseException:
            self.stop[0] = True
            self._pool.shutdown(cancel_futures=True)
            for record in set(self.scratch.records()) - earlier:
                record.discard()
            raise
        finally:
            self._pool.shutdown()
            self._pool = None
            self.stop[0] = False

    def reserve(self, name: str, size: int, purpose: str) -> None:
        """Set the bytes put aside for something that cannot spill. Call it between tasks."""
        self.budget.require(size - self.budget.reserved[name], purpose)
        self.budget.reserved[name] = size
        self.scratch.spill_down_to(self.budget.held_limit)
        self._trim()

    @contextlib.contextmanager
    def step(self, name: str, **figures: Any) -> Iterator[Step]:
        step = Step(name, **figures)
        if self._in_step:
            yield step
            return
        self._in_step, self.progress.title = True, name
        try:
            with self.profile.measuring(step):
                yield step
        finally:
            self._in_step = False

    def stream(
        self,
        task: Callable[..., Result],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> Iterator[Result]:
        return self._results(task, jobs, shared, units, ahead=self.workers)

    def map(
        self,
        task: Callable[..., Result],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> list[Result]:
        return list(self._results(task, jobs, shared, units, ahead=np.inf))

    def _results(
        self, task: Callable, jobs: Iterable, shared: tuple, units: float | None, ahead: float
    ) -> Iterator:
        """Yield results in order, with `workers` tasks running and at most `ahead` waiting."""
        assert self._pool is not None, "tasks run only inside running()"
        self._trim()
        work = Workspace(self.scratch, self.allowance, self.stop)
        if units is not None:
            work.advance = self.advance
        pending: deque[Future] = deque()
        running: set[Future] = set()

        def finish_one() -> None:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(future)
                future.result()
                self.advance(units is None)

        total = len(jobs) if units is None and isinstance(jobs, Sized) else units
        with self.progress.towards(total):
            for job in jobs:
                while len(running) >= self.workers:
                    finish_one()
                pending.append(self._pool.submit(task, work, job, *shared))
                running.add(pending[-1])
                while len(pending) > ahead:
                    while pending[0] in running:
                        finish_one()
                    yield pending.popleft().result()
            while pending:
                while pending[0] in running:
                    finish_one()
                yield pending.popleft().result()

    def _trim(self) -> None:
        """Return freed memory when the limit is near. Otherwise reusing it is faster."""
        if self._resident_limit - machine.resident_bytes() < self.budget.spare * _TRIM_ABOVE:
            machine.return_freed_memory()
