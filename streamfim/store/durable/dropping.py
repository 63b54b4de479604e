"""Choosing the batches to drop."""

import datetime
import difflib
from pathlib import Path

from msgspec.structs import replace

from streamfim.errors import InputError
from streamfim.query.stores import Dropping, storable
from streamfim.store.durable.catalog import Catalog
from streamfim.store.durable.entries import Batch


def drop_batches(catalog: Catalog, dropping: Dropping) -> list[Batch]:
    """Mark the live batches that any option picks as dropped, and return them as they were."""
    named = {_find(catalog, name).name for name in dropping.batch}
    live = catalog.live

    def is_picked(place: int, batch: Batch) -> bool:
        age = datetime.date.fromisoformat(live[-1].date) - datetime.date.fromisoformat(batch.date)
        too_old = dropping.keep_days is not None and age.days >= dropping.keep_days
        too_many = dropping.keep_last is not None and len(live) - place > dropping.keep_last
        return too_old or too_many or batch.name in named

    picked = [batch for place, batch in enumerate(live) if is_picked(place, batch)]
    for batch in picked:
        catalog.batches[batch.name] = replace(batch.emptied(), live=0)
    return picked


def _find(catalog: Catalog, name: str) -> Batch:
    """The batch with this name, or else the only one with this path or file name."""
    if name in catalog.batches:
        return catalog.batches[name]
    path, batches = storable(Path(name).resolve()), catalog.batches.values()
    found = [batch for batch in batches if batch.path == path] or [
        batch for batch in batches if name in (Path(batch.path).name, Path(batch.path).stem)
    ]
    if len(found) == 1:
        return found[0]
    names = [batch.name for batch in found[:3]] or difflib.get_close_matches(name, catalog.batches)
    advice = f"Did you mean {' or '.join(names)}?" if names else "`streamfim info` lists them."
    raise InputError(f"{catalog.path.parent} has no batch named {name}. {advice}")
