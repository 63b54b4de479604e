"""The workspace of the calling thread: it keeps the ledger and hands tasks to the workers."""

import contextlib
import importlib.util
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from streamfim.errors import ClusterError, OutputError
from streamfim.query import resources as settings
from streamfim.query.resources import Resources
from streamfim.runtime import machine
from streamfim.runtime.budget import LATE_LIBRARY_BYTES, MB, Budget
from streamfim.runtime.executor import Call, Executor, Threads, Window
from streamfim.runtime.folder import sweep_abandoned
from streamfim.runtime.forecast import DiskForecast
from streamfim.runtime.jit import on_compiling
from streamfim.runtime.profile import Profile, Step
from streamfim.runtime.progress import Progress
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.workspace import Job, Result, Workspace, unseen

if TYPE_CHECKING:
    from streamfim.runtime.cluster.connection import Connection

# Freed memory is returned when less than this share of the spare bytes is left below the limit.
_TRIM_BETWEEN_STEPS, _TRIM_BETWEEN_TASKS = 0.7, 0.2
# Ample room lasts this long. Asking after each task would be a tenth of a small run.
_ROOMY_SECONDS = 0.005
_IMPORT_BYTES = 224 * MB


class Coordinator(Workspace):
    """One run's budget, scratch space, workers and profile. It lives as long as its results."""

    def __init__(self, resources: Resources, sources: Sequence[Path] = ()) -> None:
        self._cluster = _connect(resources.cluster) if resources.cluster else None
        resident, owns_process = machine.resident_bytes(), settings.limit_covers_process
        limit = resources.memory or machine.free_bytes() // 2 + resident * owns_process
        # A first call from Python also pays for whatever it has to import.
        floor = resident + LATE_LIBRARY_BYTES if owns_process else min(limit // 2, _IMPORT_BYTES)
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
        self.checkpoints: Callable[[str, Callable], Any] | None = None
        self._resident_limit = limit if owns_process else resident + limit
        self._most_threads = resources.threads or machine.core_count()
        self._executors: dict[Connection | None, Executor] | None = None
        self._in_step, self._roomy_until = False, 0.0
        self._task_seconds: list[float] = []
        if self._cluster:
            self._cluster.check_shared(scratch, sources)

    @property
    def workers(self) -> int:  # type: ignore[override]
        """How many tasks run at once."""
        return self._cluster.threads if self._cluster else self._threads

    @property
    def allowance(self) -> int:
        return self.budget.task_bytes(self._threads)

    @property
    def _threads(self) -> int:
        return self.budget.workers(self._most_threads)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Surround one public call. If it fails, its tasks stop and its scratch files go."""
        if self._executors is not None:
            yield
            return
        earlier, self._executors = set(self.scratch.records()), {}
        try:
            with on_compiling(self._make_room_for_compiler):
                yield
        except BaseException:
            self.stop[0] = True
            raise
        finally:
            executors, self._executors = self._executors, None
            for executor in executors.values():
                executor.close()
            if self.stop[0]:
                for record in set(self.scratch.records()) - earlier:
                    record.discard()
            self.stop[0] = False

    def reserve(self, name: str, size: int, purpose: str) -> None:
        """Set the bytes put aside for something that cannot spill. Call it between tasks."""
        self.budget.require(size - self.budget.reserved[name], purpose)
        self.budget.reserved[name] = size
        self.scratch.spill_excess()
        self._trim()

    @contextlib.contextmanager
    def step(self, name: str, **figures: Any) -> Iterator[Step]:
        step = Step(name, **figures)
        if self._in_step:
            yield step
            return
        self._in_step, self._task_seconds, self.progress.title = True, [], name
        try:
            with self.profile.measuring(step):
                yield step
        finally:
            self._in_step, seconds = False, self._task_seconds
            step.details |= {
                "tasks": len(seconds),
                "task_seconds": sum(seconds),
                "longest_task_seconds": max(seconds, default=0),
            }

    def resumable(self, name: str, step: Callable[[], Result]) -> Result:
        return self.checkpoints(name, step) if self.checkpoints and not self._in_step else step()

    def stream(
        self,
        task: Callable[..., Result],
        jobs: Iterable[Job],
        *shared: Any,
        units: float | None = None,
    ) -> Iterator[Result]:
        forecast = DiskForecast(self.scratch, units or 0, self.workers)

        def advance(done: float) -> None:
            self.advance(done)
            forecast.advance(done)

        call = self._call(task, shared, unseen if units is None else advance)
        # A worker has its next task waiting, as a round trip to the scheduler takes 20 ms.
        window = Window(self.workers * (2 if self._cluster else 1))
        return self._results(self._executor(self._cluster), call, jobs, window, units)

    def stream_here(
        self, task: Callable[..., Result], jobs: Iterable[Job], *shared: Any
    ) -> Iterator[Result]:
        call, window = self._call(task, shared, unseen), Window(self._threads, self._threads)
        return self._results(self._executor(None), call, jobs, window, None)

    def _call(self, task: Callable, shared: tuple, advance: Callable[[float], object]) -> Call:
        return Call(task, Workspace(self.scratch, self.allowance, self.stop, advance), shared)

    def _results(
        self, executor: Executor, call: Call, jobs: Iterable, window: Window, units: float | None
    ) -> Iterator:
        def ended(seconds: float) -> None:
            self._task_seconds.append(seconds)
            self.advance(units is None)
            self._trim(_TRIM_BETWEEN_TASKS)

        self._trim()
        total = len(jobs) if units is None and isinstance(jobs, Sized) else units
        with self.progress.towards(total):
            yield from executor.results(call, jobs, window, ended)

    def _executor(self, cluster: "Connection | None") -> Executor:
        """A cluster's workers or else the threads, started when a call first needs them."""
        assert self._executors is not None, "tasks run only inside running()"
        if cluster not in self._executors:
            self._executors[cluster] = (
                _workers_of(cluster, self) if cluster else Threads(self._most_threads)
            )
        return self._executors[cluster]

    def _make_room_for_compiler(self) -> None:
        self.progress.say_once("Compiling kernels. That happens only on a feature's first use.")
        self.budget.make_room_for_compiler()
        self.scratch.spill_excess()

    def _trim(self, least_room: float = _TRIM_BETWEEN_STEPS) -> None:
        """Return freed memory when the limit is near. Otherwise reusing it is faster."""
        if time.monotonic() < self._roomy_until:
            return
        room = (self._resident_limit - machine.resident_bytes()) / self.budget.spare
        if room < least_room:
            machine.return_freed_memory()
        elif room >= _TRIM_BETWEEN_STEPS:
            self._roomy_until = time.monotonic() + _ROOMY_SECONDS


def _connect(cluster: Any) -> "Connection":
    if not importlib.util.find_spec("distributed"):
        raise ClusterError("--cluster needs Dask. Install streamfim with its extra: '.[cluster]'.")
    from streamfim.runtime.cluster.connection import Connection

    return Connection(cluster)


def _workers_of(cluster: "Connection", work: Coordinator) -> Executor:
    from streamfim.runtime.cluster.dispatch import Workers

    return Workers(cluster, work.scratch, work.progress)
