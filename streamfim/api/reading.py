"""The baskets of any source."""

from typing import Any

from streamfim.api.run import Run, store_among
from streamfim.store.baskets import Baskets
from streamfim.store.ingesting.lookalikes import refuse_respelled_numbers


def read_baskets(run: Run, source: Any, keep_ids: bool = False) -> Baskets:
    """Read the source, once, or open it if it is a store."""
    if path := store_among(run.inputs):
        from streamfim.api.stores.reading import open_store

        baskets = open_store(run, path, keep_ids)
    else:
        from streamfim.api.ingesting import ingest_source

        baskets = ingest_source(run, source, keep_ids)
    if run.reading.decimal != "comma":
        refuse_respelled_numbers(baskets.labels, path)
    return baskets
