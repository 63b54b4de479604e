"""A store: baskets on disk that grow and shrink batch by batch."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamfim.api.run import Run, store_among
from streamfim.api.stores.reading import adopt_catalog, as_saved, described, span_of
from streamfim.errors import InputError, UsageError
from streamfim.query import values
from streamfim.query.options import refuse_unknown
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.query.stores import Adding, Dropping
from streamfim.query.wording import counted
from streamfim.store.durable.baselines import release_old_baselines
from streamfim.store.durable.checking import check_files
from streamfim.store.durable.checkpoints import discard_checkpoints
from streamfim.store.durable.dropping import drop_batches
from streamfim.store.durable.entries import NULL
from streamfim.store.durable.folder import StoreFolder, create, reading, writing
from streamfim.store.durable.snapshot import snapshot_of


@dataclasses.dataclass(frozen=True)
class Report:
    """The names of the batches that a call touched, and what the command prints of it.

    >>> _ = open("week.csv", "w").write("milk,bread\\nmilk\\n")
    >>> report = Store("week.fim").add("week.csv")
    >>> report.added, report.summary[0]
    (['week.csv'], 'Added week.csv: 2 baskets.')
    """

    summary: list[str]
    added: list[str] = dataclasses.field(default_factory=list)
    grown: list[str] = dataclasses.field(default_factory=list)
    replaced: list[str] = dataclasses.field(default_factory=list)
    skipped: list[str] = dataclasses.field(default_factory=list)
    dropped: list[str] = dataclasses.field(default_factory=list)


class Store:
    """A folder of batches, which any call takes as its source. The first `add` creates it.

    >>> _ = open("monday.csv", "w").write("milk,bread\\nmilk\\n")
    >>> store = Store("shop.fim")
    >>> store.add("monday.csv").added
    ['monday.csv']
    >>> len(streamfim.mine(store, min_count=1))
    3
    """

    def __init__(self, path: Any) -> None:
        self.path = values.path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def batches(self) -> list[dict[str, Any]]:
        """The name, date, baskets and path of each live batch, the oldest first.

        >>> _ = open("2024-03-31.csv", "w").write("milk,bread\\nmilk\\n")
        >>> _ = Store("days.fim").add("2024-03-31.csv")
        >>> [(batch["date"], batch["baskets"]) for batch in Store("days.fim").batches]
        [('2024-03-31', 2)]
        """
        with reading(self.path, Resources()) as store:
            return [described(batch) for batch in store.catalog.live]

    def add(self, *files: Any, **options: Any) -> Report:
        """Add what is new in these files, folders or globs: all of it or, on a failure, none.

        The options are `replace`, `name` and `date`, and those of `mine` for reading and resources.

        >>> _ = open("sales.csv", "w").write("milk,bread\\nmilk\\n")
        >>> Store("sales.fim").add("sales.csv").added, Store("sales.fim").add("sales.csv").added
        (['sales.csv'], [])
        """
        from streamfim.store.durable.adding import Adder
        from streamfim.store.durable.outcomes import ACTIONS, told

        refuse_unknown(options, Adding, Reading, Resources)
        adding = Adding.among(options)
        run = Run(files[0] if len(files) == 1 else files, options)
        if not run.inputs:
            raise UsageError("A batch is one file. Write these baskets to one, such as Parquet.")
        if adding.name and len(run.inputs) > 1:
            raise UsageError(f"--name names one batch, and {len(run.inputs):,} files were given.")
        if other := store_among(run.inputs):
            raise UsageError(f"{other} is a store, and only files can be added.")
        if folder := next(filter(Path.is_dir, run.inputs), None):
            raise InputError(f"The folder {folder} has no data files to add. Check the export.")
        create(self.path)
        with _changing(run, self.path) as store, run.work.step("ingest", level=1, scans=1):
            if store.catalog.settings.reading == NULL:
                store.catalog.update(reading=as_saved(run.reading))
            adder = Adder(run.work, store, adding, run.reading)
            outcomes = [adder.add(path) for path in run.inputs]
        return Report(
            [*told(outcomes), *run.summary],
            **{action: [o.batch for o in outcomes if o.action == action] for action in ACTIONS},
        )

    def drop(self, **options: Any) -> Report:
        """Drop the batches that `keep_days`, `keep_last` or `batch` picks, and free their space.

        >>> _ = open("old.csv", "w").write("milk,bread\\nmilk\\n")
        >>> _ = Store("window.fim").add("old.csv")
        >>> Store("window.fim").drop(batch="old.csv").dropped
        ['old.csv']
        """
        refuse_unknown(options, Dropping, Resources)
        dropping, run = Dropping.among(options), Run(None, options)
        with _changing(run, self.path) as store:
            dropped = drop_batches(store.catalog, dropping)
        return Report(
            [f"Dropped {span_of(dropped)}.", *run.summary], dropped=[each.name for each in dropped]
        )

    def check(self, **options: Any) -> Report:
        """Read every file. A damaged one raises `StoreError`, with its batch and the repair.

        >>> _ = open("sound.csv", "w").write("milk,bread\\nmilk\\n")
        >>> _ = Store("sound.fim").add("sound.csv", date="2024-03-31")
        >>> Store("sound.fim").check().summary
        ['sound.fim is sound: 1 batch of 2024-03-31, in 2 files.']
        """
        refuse_unknown(options, Resources)
        run = Run(None, options)
        with run.working() as work, reading(self.path, run.resources, work.scratch) as store:
            with work.step("check"):
                files = counted(check_files(work, store), "file")
            return Report([f"{self.path} is sound: {span_of(store.catalog.live)}, in {files}."])


@contextlib.contextmanager
def _changing(run: Run, path: Path) -> Iterator[StoreFolder]:
    """Let the caller change the batches in the catalog, then settle the rest and commit."""
    with run.working() as work, writing(path, run.resources, work.scratch) as store:
        catalog, before = store.catalog, snapshot_of(store)
        adopt_catalog(run, catalog)
        yield store
        # An `add` or `drop` that changes nothing still repairs the joined baskets.
        unsettled = catalog.segments != before.segments or catalog.settings.joined
        if run.reading.basket_id and unsettled:
            from streamfim.store.durable.settling import settle_ids

            with work.step("join baskets"):
                settle_ids(work, store, before.segments, run.reading)
        if changed := catalog.segments != before.segments:
            catalog.update(generation=catalog.settings.generation + 1)
            release_old_baselines(catalog)
        with work.step("commit"):
            store.commit()
        after = snapshot_of(store)
        if changed:
            discard_checkpoints(path)
        if before.differing_from(after) and store.read_cache():
            from streamfim.mining.incremental.updating import carry_over

            with work.step("update counts"):
                carry_over(work, store, before, after)
    baskets = counted(after.count(after.chunks), "basket")
    run.summary.append(f"{path} holds {baskets} in {span_of(catalog.live)}.")
