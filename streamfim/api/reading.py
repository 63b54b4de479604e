"""The baskets of any source."""

from typing import Any

from streamfim.api.ingesting import ingest_source
from streamfim.api.run import Run
from streamfim.store.baskets import Baskets


def read_baskets(run: Run, source: Any) -> Baskets:
    """Read the source, once."""
    return ingest_source(run, source)
