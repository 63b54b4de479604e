"""The results that `--changes` compares with.

A new row's earlier count can be exact only while the earlier baskets can be read, so a baseline
holds on to their files, dropped ones included. That ends when it moves on, or grows old.
"""

import msgspec
from msgspec.structs import replace

from streamfim.store.durable.catalog import Catalog
from streamfim.store.durable.entries import NULL, Baseline, SegmentEntry
from streamfim.store.durable.folder import WritableFolder
from streamfim.store.durable.saved_rows import save_rows
from streamfim.store.durable.snapshot import Snapshot
from streamfim.store.relabel import Labelled

MOST_BASELINES = 32
HELD_GENERATIONS = 100


def move_baseline(store: WritableFolder, query: str, rows: Labelled, snapshot: Snapshot) -> None:
    """Make these rows of a snapshot the query's baseline. The one longest unused may go."""
    baselines = store.catalog.baselines
    baselines[query] = Baseline(
        query=query,
        position=max((each.position for each in baselines.values()), default=0) + 1,
        generation=snapshot.generation,
        baskets=snapshot.count(snapshot.chunks),
        rows=save_rows(store.files, rows),
        segments=msgspec.json.encode(snapshot.segments).decode(),
    )
    for oldest in sorted(baselines.values(), key=lambda each: each.position)[:-MOST_BASELINES]:
        del baselines[oldest.query]
    store.commit()


def segments_of(baseline: Baseline) -> list[SegmentEntry] | None:
    """The baskets that a baseline came from, unless it has let go of them."""
    return msgspec.json.decode(baseline.segments, type=list[SegmentEntry] | None)


def release_old_baselines(catalog: Catalog) -> None:
    """Let go of the baskets of queries that no longer run. Their rows stay."""
    for query, baseline in catalog.baselines.items():
        if catalog.settings.generation - baseline.generation > HELD_GENERATIONS:
            catalog.baselines[query] = replace(baseline, segments=NULL)
