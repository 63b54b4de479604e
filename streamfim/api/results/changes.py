"""`--changes`: comparing a result with a file, or with the query's last run on the store."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path

from streamfim.api.run import Run
from streamfim.counting.labelled import carry_counts, count_labelled
from streamfim.errors import InputError, UsageError
from streamfim.query.changes import Changes
from streamfim.query.output import Output
from streamfim.results.comparing import Recount, Side, compare
from streamfim.results.loading.tables import load_table
from streamfim.results.table import Table
from streamfim.results.writing.output import write
from streamfim.sets.rows import Parts
from streamfim.store.durable.baselines import move_baseline, segments_of
from streamfim.store.durable.entries import Baseline
from streamfim.store.durable.files import DamagedFileError
from streamfim.store.durable.folder import reading, writing
from streamfim.store.durable.saved_rows import load_rows
from streamfim.store.durable.snapshot import Snapshot
from streamfim.store.relabel import Labelled, compacted

# Options that change no row.
_IRRELEVANT = ("max_results", "measure")


@contextlib.contextmanager
def comparing(run: Run, table: Table, asked: Changes) -> Iterator[None]:
    """Write the differences. Once the caller has written the result, make it the baseline.

    The differences come first, as the result may replace the file that it is compared with.
    """
    work, snapshot, baseline = run.work, run.snapshot, None
    if table.kind == "recommendations" or (snapshot and "query" not in table.about):
        raise UsageError("Only the results of `mine` and `rules` are compared. Leave out changes.")
    if asked.against or not snapshot:
        _write(run, *_against_file(run, table, asked), asked)
    else:
        with reading(snapshot.path, run.resources) as store:
            if baseline := store.catalog.baselines.get(_query_of(table)):
                _write(run, *_against_baseline(run, table, snapshot, baseline), asked)
        if not baseline:
            run.summary.append("This query has not written changes before, so there are none yet.")
            nothing = Side(dataclasses.replace(table, parts=[]), _unknown)
            _write(run, nothing, nothing, asked)
    yield
    if snapshot and not (baseline and baseline.generation == snapshot.generation):
        with (
            work.step("save baseline"),
            writing(snapshot.path, run.resources, work.scratch) as store,
        ):
            rows = compacted(work, Labelled(table.parts, table.labels, table.names))
            move_baseline(store, _query_of(table), rows, snapshot)


def _write(run: Run, now: Side, before: Side, asked: Changes) -> None:
    with run.work.step("compare"):
        changes = compare(run.work, now, before, asked.min_change)
    write(run.work, changes, Output(output=asked.changes))
    tally = ", ".join(f"{rows:,} {name}" for name, rows in changes.about["changes"].items())
    run.summary.append(f"Changes: {tally}. Wrote {asked.changes}.")


def _against_file(run: Run, table: Table, asked: Changes) -> tuple[Side, Side]:
    assert isinstance(asked.against, Path)
    earlier = load_table(run.work, asked.against, table.kind)
    if earlier.kind != table.kind:
        raise InputError(
            f"{asked.against} holds {earlier.kind}, and this result has {table.kind}. Give "
            f"--against a file of {table.kind}."
        )
    if len(earlier) and not earlier.baskets:
        raise InputError(
            f"{asked.against} does not show how many baskets it came from, so no support can be "
            "compared. Give --against a result with exact supports, such as Parquet or CSV."
        )
    if "limit" in earlier.about:
        raise InputError(
            f"{asked.against} was written with --limit, so the rows that it lacks would seem new. "
            "Give --against a whole result."
        )
    return Side(table, _from_baskets(run)), Side(earlier, _unknown)


def _against_baseline(
    run: Run, table: Table, snapshot: Snapshot, baseline: Baseline
) -> tuple[Side, Side]:
    rows = load_rows(run.work, snapshot.files, baseline.rows, "a baseline of --changes")
    earlier = dataclasses.replace(table, baskets=baseline.baskets, **rows._asdict())
    if (segments := segments_of(baseline)) is None:
        run.summary.append(
            "The last run is too old for the earlier counts of new rows to be known."
        )
        return Side(table, _from_baskets(run)), Side(earlier, _unknown)
    then = dataclasses.replace(snapshot, segments=segments)

    def carried(source: Snapshot, target: Snapshot, otherwise: Recount) -> Recount:
        def recount(itemsets: Labelled) -> Parts | None:
            try:
                return carry_counts(run.work, itemsets, source, target, count_labelled)
            except DamagedFileError as error:
                run.summary.append(f"{error.finding} Some earlier counts may be left empty.")
                return otherwise(itemsets)

        return recount

    return (
        Side(table, carried(then, snapshot, _from_baskets(run))),
        Side(earlier, carried(snapshot, then, _unknown)),
    )


def _from_baskets(run: Run) -> Recount:
    def recount(itemsets: Labelled) -> Parts | None:
        return count_labelled(run.work, run.baskets, itemsets) if run.baskets else None

    return recount


def _unknown(itemsets: Labelled) -> None:
    return None


def _query_of(table: Table) -> str:
    """What makes two runs the same query. It is a key in the catalog, and so part of the format."""
    options = {**table.about["query"], **table.about.get("rule_query", {})}
    given = {
        name: sorted(set(value)) if isinstance(value, list | tuple) else value
        for name, value in options.items()
        if name not in _IRRELEVANT
    }
    return json.dumps({"result": table.kind, **given}, sort_keys=True)
