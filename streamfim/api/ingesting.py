"""Reading files or Python objects into baskets, and saying how it was read."""

from typing import Any

from streamfim.api.run import Run
from streamfim.errors import InputError
from streamfim.query.wording import counted
from streamfim.readers.opening import open_source
from streamfim.store.baskets import Baskets, unite
from streamfim.store.ingest import ingest


def ingest_source(run: Run, source: Any) -> Baskets:
    """Read the source, once."""
    with run.work.step("ingest", level=1, scans=1) as step:
        opened = open_source(run.work, source, run.reading)
        baskets = unite(run.work, ingest(run.work, opened), opened.integers)
        step.candidates = len(baskets.labels)
    if run.inputs and not baskets.count:
        names = ", ".join(map(str, run.inputs[:3]))
        raise InputError(f"There are no baskets in {names}. Check that it is the right file.")
    run.read_as = list(dict.fromkeys(opened.notes))
    run.summary.append(
        f"Read {counted(baskets.count, 'basket')} with "
        f"{counted(len(baskets.labels), 'distinct item')}: {'; '.join(run.read_as)}."
    )
    return baskets
