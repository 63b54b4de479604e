"""Reading files or Python objects into baskets, and saying how it was read."""

from collections.abc import Callable, Sequence
from typing import Any

from streamfim.api.run import Run
from streamfim.errors import InputError
from streamfim.query.wording import counted
from streamfim.readers.paths import name_of
from streamfim.readers.source import Source
from streamfim.readers.tables.columns import listed
from streamfim.store.baskets import Baskets, unite
from streamfim.store.ingesting.ingest import ingest
from streamfim.store.ingesting.lookalikes import lookalike_notices


def ingest_source(
    run: Run,
    source: Any,
    keep_ids: bool = False,
    adapt: Callable[[Source], Source] = lambda opened: opened,
) -> Baskets:
    """Read the source, once. `adapt` may change the pieces to read."""
    with run.work.step("ingest", level=1, scans=1) as step:
        found = ingest(run.work, source, run.reading, keep_ids, adapt=adapt)
        baskets = unite(run.work, found.segments, found.integers, found.names)
        step.candidates = len(baskets.labels)
        run.read_as = found.read_as
        summarize(run, baskets, found.left_out)
    if run.inputs and not baskets.count and not found.left_out:
        names = listed([name_of(path) for path in run.inputs])
        raise InputError(f"There are no baskets in {names}. Check that it is the right file.")
    return baskets


def summarize(run: Run, baskets: Baskets, left_out: Sequence[str] = ()) -> None:
    """Say what was read and how, what was left out, and which labels look alike."""
    run.summary.append(
        f"Read {counted(baskets.count, 'basket')} with "
        f"{counted(len(baskets.labels), 'distinct item')}: {'; '.join(run.read_as)}."
    )
    if left_out:
        run.summary.append(f"Left out {'; '.join(left_out)}.")
    run.summary += lookalike_notices(baskets.labels)
