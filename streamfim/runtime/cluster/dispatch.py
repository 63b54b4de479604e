"""Handing tasks to the workers, and taking over the files that they make."""

import contextlib
import itertools
import operator
import uuid
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from streamfim.errors import ClusterError
from streamfim.runtime.cluster.connection import Connection
from streamfim.runtime.cluster.packing import Packed, pack
from streamfim.runtime.cluster.worker import Report, Terms, remove_files, run_task
from streamfim.runtime.executor import Call, Done, Executor, Window
from streamfim.runtime.machine import keep_freed_memory
from streamfim.runtime.progress import Progress
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.workspace import unseen

_CHECK_SECONDS = 2
_STOP_SECONDS = 5
_TRASH_PER_TASK = 256
# Dask takes some milliseconds of the coordinator for each task, so short jobs go together.
_BUNDLE_SECONDS = 1.0


class Workers(Executor):
    """The cluster, for the length of one call."""

    def __init__(self, connection: Connection, scratch: Scratch, progress: Progress) -> None:
        self._connection, self._scratch = connection, scratch
        self._pool = connection.client.get_executor(pure=False)
        self._topic = uuid.uuid4().hex if progress.shown else None
        with scratch.reporting_failure():
            self._folder = scratch.folder()
            self._lease = self._folder.path / f"{uuid.uuid4().hex}.lease"
            self._lease.touch()
        # Kept until a task is received, as Dask may run it again and needs their files.
        self._arguments: dict[Future, tuple[Packed, Packed]] = {}
        with connection.reporting_failure():
            connection.client.run(keep_freed_memory, True, on_error="ignore")
        if self._topic:
            connection.client.subscribe_topic(self._topic, lambda event: progress.advance(event[1]))
        self._trash = scratch.trash = deque[str]()

    def results(
        self, call: Call, jobs: Iterable, window: Window, ended: Callable[[float], None]
    ) -> Iterator:
        left, seconds_each = iter(jobs), _BUNDLE_SECONDS

        def next_bundle() -> list:
            # They shrink towards the end, so that the workers finish together.
            most = min(_BUNDLE_SECONDS / seconds_each, operator.length_hint(left) / window.running)
            return list(itertools.islice(left, max(1, int(most))))

        def pace(mean_seconds: float) -> None:
            nonlocal seconds_each
            seconds_each = max(mean_seconds, 1e-6)

        for bundle in super().results(call, iter(next_bundle, []), window, pace):
            while bundle:
                ended(bundle[0].seconds)
                yield bundle.pop(0).result

    def _starter(self, call: Call) -> Callable[[Any], Future]:
        task, work, shared = call
        budget, topic = self._scratch.budget, None if work.advance is unseen else self._topic
        terms = Terms(self._lease, budget.limit, budget.spare, work.allowance, topic)
        parcel = (rest := pack(shared)).parcel()

        def start(bundle: list) -> Future:
            own, trash = pack(bundle), self._trash
            removed = tuple(trash.popleft() for _ in range(min(len(trash), _TRASH_PER_TASK)))
            parcels = own.parcel(), parcel._replace(totals=rest.totals())
            with self._connection.reporting_failure():
                key = f"{task.__name__.strip('_')}-{uuid.uuid4().hex}"  # As the dashboard shows it.
                future = self._pool.submit(
                    run_task, terms._replace(trash=removed), task, *parcels, key=key
                )
            self._arguments[future] = own, rest
            return future

        return start

    def _wait_for_any(self, running: set[Future]) -> dict[Future, Done]:
        while not (ended := wait(running, _CHECK_SECONDS, FIRST_COMPLETED).done):
            self._connection.count_threads()
        return {future: self._receive(future) for future in ended}

    def close(self) -> None:
        self._lease.unlink(missing_ok=True)
        self._scratch.trash = None
        remove_files(self._trash)
        for future in wait(self._arguments, _STOP_SECONDS).done:
            with contextlib.suppress(Exception):
                self._receive(future)  # Which takes over its files, and so removes them.
        with contextlib.suppress(ClusterError), self._connection.reporting_failure():
            self._connection.client.run(keep_freed_memory, False, on_error="ignore")
            if self._topic:
                self._connection.client.unsubscribe_topic(self._topic)

    def _receive(self, future: Future) -> Done:
        """What each job of a bundle gave, and their mean time."""
        own, rest = self._arguments.pop(future)
        with self._connection.reporting_failure():
            report: Report = future.result()
        lent = ChainMap(own.by_path, rest.by_path)
        bundle, _ = report.result.open(lambda at: lent.get(at.path) or self._scratch.adopt(at))
        for tally, amount in zip(own.tallies + rest.tallies, report.tallied, strict=True):
            tally.add(amount)
        self._scratch.count(report.bytes_read, report.spilled_bytes)
        return Done(bundle, sum(done.seconds for done in bundle) / len(bundle))
