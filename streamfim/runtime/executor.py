"""What runs tasks, and the thread pool that does so on one machine."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from streamfim.runtime.workspace import Workspace


class Call(NamedTuple):
    """A task, and all that it takes but for its job."""

    task: Callable
    work: Workspace
    shared: tuple

    def run(self, job: Any) -> "Done":
        started = time.perf_counter()
        result = self.task(self.work, job, *self.shared)
        return Done(result, time.perf_counter() - started)


class Done(NamedTuple):
    """What a task returned, and how long it ran."""

    result: Any
    seconds: float


class Window(NamedTuple):
    """How many tasks may run at once, and how many may be started and not yet taken."""

    running: int
    untaken: float = math.inf


class Executor:
    """Threads, or a cluster, for the length of one public call."""

    def results(
        self, call: Call, jobs: Iterable, window: Window, ended: Callable[[float], None]
    ) -> Iterator:
        """Yield the results in order. `ended` is told the seconds of each task."""
        start = self._starter(call)
        pending: deque[Future] = deque()
        running: set[Future] = set()
        results: dict[Future, Any] = {}

        def finish_any() -> None:
            for future, done in self._wait_for_any(running).items():
                running.remove(future)
                results[future] = done.result
                ended(done.seconds)

        def take_first() -> Any:
            while pending[0] in running:
                finish_any()
            return results.pop(pending.popleft())

        for job in jobs:
            while len(running) >= window.running:
                finish_any()
            pending.append(start(job))
            running.add(pending[-1])
            while pending and (len(pending) > window.untaken or pending[0] not in running):
                yield take_first()
        while pending:
            yield take_first()

    def close(self) -> None:
        """Wait for the tasks to end. Those of a run that failed have been told to stop."""
        raise NotImplementedError

    def _starter(self, call: Call) -> Callable[[Any], Future]:
        """A function that starts the task for one job."""
        raise NotImplementedError

    def _wait_for_any(self, running: set[Future]) -> dict[Future, Done]:
        """Wait for at least one of the tasks to end. If one failed, raise its error."""
        raise NotImplementedError


class Threads(Executor):
    """Kernels release the GIL, so threads use every core, and share one copy of the libraries."""

    def __init__(self, most: int) -> None:
        self._pool = ThreadPoolExecutor(most, "streamfim")

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _starter(self, call: Call) -> Callable[[Any], Future]:
        return lambda job: self._pool.submit(call.run, job)

    def _wait_for_any(self, running: set[Future]) -> dict[Future, Done]:
        return {each: each.result() for each in wait(running, return_when=FIRST_COMPLETED).done}
