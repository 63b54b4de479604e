"""What runs on a Dask worker: a task on some jobs in turn, within a budget of its own."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from distributed import get_worker

from streamfim.runtime.budget import Budget
from streamfim.runtime.cluster.packing import Parcel, pack
from streamfim.runtime.executor import Call
from streamfim.runtime.folder import Folder
from streamfim.runtime.scratch import Scratch
from streamfim.runtime.tally import Tally
from streamfim.runtime.workspace import Workspace

_CHECK_SECONDS = 0.2


class Terms(NamedTuple):
    """What a task may use. It goes on while `lease`, a file in the scratch folder, exists."""

    lease: Path
    limit: int
    spare: int
    allowance: int
    progress_topic: str | None
    trash: tuple[str, ...] = ()  # Files to remove first, which would be serial work elsewhere.


class Report(NamedTuple):
    """The `Done` of each job, whose new files now belong to the coordinator, and the figures."""

    result: Parcel
    tallied: list[float]
    bytes_read: int
    spilled_bytes: int


def run_task(terms: Terms, task: Callable, jobs: Parcel, shared: Parcel) -> Report:
    """Files get fresh names, so a second run of the same task disturbs nothing."""
    remove_files(terms.trash)
    folder = Folder(terms.lease.parent)
    scratch = Scratch(Budget(terms.limit, terms.limit - terms.spare), folder.path.parent, folder)
    advanced = Tally()
    work = Workspace(scratch, terms.allowance, np.zeros(1, np.uint8), advanced.add)
    (own, own_tallies), (rest, tallies) = jobs.open(scratch.borrow), shared.open(scratch.borrow)
    try:
        with _keeping_in_touch(terms, work, advanced):
            done = [Call(task, work, rest).run(job) for job in own]
        packed = pack(done)
        result = packed.parcel()
        for record in packed.records:
            record.disown()
    finally:
        for record in scratch.records():
            record.discard()
    totals = zip(own_tallies + tallies, jobs.totals + shared.totals, strict=True)
    tallied = [tally.total - before for tally, before in totals]
    return Report(result, tallied, scratch.bytes_read, scratch.spilled_bytes)


def remove_files(paths: Iterable[str]) -> None:
    """Remove scratch files that are of no more use."""
    for path in paths:
        Path(path).unlink(missing_ok=True)


def first_out_of_reach(folder: Path, sources: list[Path]) -> Path | None:
    """The scratch folder if this worker cannot write there, or a source that it cannot read."""
    if not os.access(folder, os.W_OK | os.X_OK):
        return folder
    return next((path for path in sources if not os.access(path, os.R_OK)), None)


@contextlib.contextmanager
def _keeping_in_touch(terms: Terms, work: Workspace, advanced: Tally) -> Iterator[None]:
    """Pass on progress, and stop the task with its run: Dask cannot cancel one that has begun."""
    worker, ended = get_worker(), threading.Event()

    def check() -> None:
        work.stop[0] = not terms.lease.exists()
        if terms.progress_topic and (units := advanced.total):
            advanced.add(-units)
            worker.log_event(terms.progress_topic, float(units))

    def keep_checking() -> None:
        while not ended.wait(_CHECK_SECONDS):
            check()
        check()

    check()
    work.check_stop()
    threading.Thread(target=keep_checking, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
