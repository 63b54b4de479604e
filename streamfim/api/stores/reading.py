"""A store as a source."""

import json
from pathlib import Path
from typing import Any

from streamfim.api.run import Run
from streamfim.errors import UsageError
from streamfim.query.options import flag_of
from streamfim.query.reading import Reading
from streamfim.query.wording import counted
from streamfim.store.baskets import Baskets, unite
from streamfim.store.durable.catalog import Catalog
from streamfim.store.durable.entries import Batch
from streamfim.store.durable.folder import reading
from streamfim.store.durable.segments import open_segment
from streamfim.store.durable.snapshot import Snapshot, leased_snapshot
from streamfim.store.ingesting.lookalikes import lookalike_notices
from streamfim.store.vocabulary import Vocabulary

# What the first files showed by themselves, a later one may leave unclear.
_DESCRIPTIVE = ("layout", "header", "no_header", "separator", "encoding", "table", "decimal")


def open_store(run: Run, path: Path, keep_ids: bool) -> Baskets:
    """The store's baskets as they are now. Only the labels are read, and no chunk."""
    with run.work.step("open store", level=1) as step:
        with reading(path, run.resources, run.work.scratch) as store:
            adopt_catalog(run, store.catalog)
            run.snapshot, batches = leased_snapshot(store), store.catalog.live
        baskets = _united(run, run.snapshot, batches, keep_ids)
        step.candidates = len(baskets.labels)
    run.batches = [described(batch) for batch in batches]
    run.read_as = list(dict.fromkeys(note for batch in batches for note in batch.read_as))
    run.summary.append(
        f"{path} holds {counted(baskets.count, 'basket')} with "
        f"{counted(len(baskets.labels), 'distinct item')}, in {span_of(batches)}."
    )
    run.summary += lookalike_notices(baskets.labels)
    return baskets


def _united(run: Run, snapshot: Snapshot, batches: list[Batch], keep_ids: bool) -> Baskets:
    files = snapshot.files
    segments = [
        open_segment(files, each) for each in snapshot.segments if each.batch or not keep_ids
    ]
    if keep_ids:  # The baskets that span batches are kept without their ids.
        from streamfim.store.durable.joining import join_fragments

        longest = run.reading.max_basket_size
        segments += join_fragments(run.work, files, snapshot.segments, longest, keep_ids)
    names = [files.open(file, Vocabulary, f"batch {b.name}") for b in batches for file in b.names]
    typed = [batch.integers for batch in batches if batch.baskets]
    return unite(run.work, segments, bool(typed) and all(typed), names)


def adopt_catalog(run: Run, catalog: Catalog) -> None:
    """Give the run the store's reading options, and room for its list of batches."""
    run.reading = _reading_of(catalog, run.reading)
    run.work.reserve("catalog", catalog.nbytes, f"Listing {len(catalog.batches):,} batches")


def _reading_of(catalog: Catalog, given: Reading) -> Reading:
    """The options that the first `add` saved, and any given ones that only describe a file."""
    saved, options = json.loads(catalog.settings.reading), json.loads(as_saved(given))
    if saved is None:
        return Reading(**options)
    for name, value in options.items():
        if saved.get(name, value if name in _DESCRIPTIVE else None) != value:
            flag = flag_of(name)
            was = f"with {flag} {saved[name]}" if name in saved else f"without {flag}"
            raise UsageError(
                f"{catalog.path.parent} reads its files {was}, as its first `add` did. Leave "
                f"{flag} out, or add the files to a new store."
            )
    return Reading(**saved | options)


def as_saved(options: Reading) -> str:
    """Options as JSON that means the same in any folder."""
    if not isinstance(options.lookup, Path | None):
        raise UsageError("A store reads its lookup table at each `add`. Give it as a file.")
    return json.dumps(options.given(), default=lambda path: str(path.resolve()))


def described(batch: Batch) -> dict[str, Any]:
    """What users are told of a batch."""
    return {"name": batch.name, "date": batch.date, "baskets": batch.baskets, "path": batch.path}


def span_of(batches: list[Batch]) -> str:
    """Spell how many batches there are, and their dates."""
    if not batches:
        return "no batches"
    first, last = batches[0].date, batches[-1].date
    dates = f"of {first}" if first == last else f"from {first} to {last}"
    return f"{len(batches):,} batch{'es' * (len(batches) > 1)} {dates}"
