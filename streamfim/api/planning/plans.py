"""What a run would find and cost, before it is made."""

from typing import Any

import numpy as np

from streamfim.api.planning import advice
from streamfim.api.planning.result import Plan
from streamfim.api.planning.sampling import read_sample
from streamfim.api.run import Run
from streamfim.mining.estimating.costs import costs_at
from streamfim.mining.estimating.curve import Curve, Point, counted_kind
from streamfim.mining.estimating.sample import Sample
from streamfim.mining.planner import check_pairing, without_excluded
from streamfim.query.changes import Changes
from streamfim.query.itemsets import ItemsetQuery, Method
from streamfim.query.options import refuse_unknown
from streamfim.query.output import Output
from streamfim.query.reading import Reading
from streamfim.query.resources import Resources
from streamfim.store.matching import in_case_of_labels, match_items, require_items

# With no threshold to go by, the table goes on until it has passed so many itemsets.
_MANY_ITEMSETS = 300_000


def plan(source: Any, **options: Any) -> Plan:
    """Estimate what `mine` would find and cost with these options. The threshold may be left out.

    A large source is sampled, and a small one is counted exactly.

    >>> planned = plan([["milk", "bread"], ["milk", "bread"], ["milk"]])
    >>> [(row["min_count"], row["itemsets"]) for row in planned.thresholds]
    [(3, 1), (2, 3)]
    >>> planned.suggested["min_support"], planned.pair_counter
    (0.6, 'triangular')
    """
    refuse_unknown(options, ItemsetQuery, Method, Reading, Output, Changes, Resources)
    has_threshold = any(options.get(name) is not None for name in advice.THRESHOLDS)
    query = ItemsetQuery.among(options if has_threshold else {**options, "min_count": 1})
    method = Method.among(options)
    check_pairing(query, method)
    Output.among(options)
    asked = query if has_threshold and not query.top else None
    # A sample is too little work to send to a cluster.
    run = Run(source, {**options, "cluster": None})
    with run.working() as work:
        sample = read_sample(run, source, asked)
        sample, included = _choose_items(sample, in_case_of_labels(query, run.reading))
        curve = Curve(work, sample, query, included)
        planned = _explore(curve, sample.total, query, asked)
        points = sorted({*curve.points.values(), *filter(None, [planned])}, key=lambda p: -p[1])
        suggested = advice.suggest(points, query)
        planned = planned or suggested or curve.last_point()
        trial = curve.trial_for(planned.min_count)
        # A result that is too large is refused before it is stored.
        stored = planned._replace(itemsets=0) if planned.itemsets > query.max_results else planned
        costs = costs_at(work, sample, stored, trial, method.pair_counter)
    return Plan(
        read_as=run.read_as,
        baskets=sample.total,
        items=sample.items,
        read_share=sample.seen_share,
        sample_share=sample.share,
        kind=counted_kind(query),
        thresholds=[point._asdict() for point in advice.worth_showing(points, planned, suggested)],
        planned=planned._asdict(),
        suggested=suggested._asdict() if suggested else None,
        command=advice.command_for(source, options, suggested) if suggested else None,
        frequent_items=costs.frequent_items,
        pair_counter=costs.pairs.counter,
        density=costs.pairs.density,
        triangular_bytes=costs.pairs.triangular_bytes,
        triples_bytes=costs.pairs.triples_bytes,
        triangular_rows=costs.pairs.dense_rows,
        memory_bytes=costs.memory_bytes,
        memory_limit_bytes=work.budget.limit,
        scratch_bytes=costs.scratch_bytes,
        warnings=[
            *advice.about_results(planned, query, costs),
            *advice.about_resources(work, sample, costs),
        ],
    )


def _choose_items(sample: Sample, query: ItemsetQuery) -> tuple[Sample, np.ndarray | None]:
    """The sample without the excluded items, and by item whether it is included."""
    labels = sample.seen.labels
    if sample.seen_share == 1:  # A sample may lack an item that the source has.
        require_items(labels, query.include, "--include")
    included = match_items(labels, query.include)[0] if query.include else None
    baskets, seen = without_excluded(sample.baskets, query), without_excluded(sample.seen, query)
    return sample._replace(baskets=baskets, seen=seen), included


def _explore(
    curve: Curve, baskets: int, query: ItemsetQuery, asked: ItemsetQuery | None
) -> Point | None:
    """Fill in the curve, and return the point that the query leads to."""
    if asked is None:
        curve.descend(max(query.top, advice.EASY_ITEMSETS) if query.top else _MANY_ITEMSETS)
        if not query.top:
            return None
        enough = [point for point in curve.points.values() if point.itemsets >= query.top]
        return max(enough, default=None) or curve.last_point()
    min_count = asked.min_count_in(baskets)
    curve.ask(min_count, asked.min_support or min_count / max(baskets, 1))
    curve.descend(advice.EASY_ITEMSETS if min_count in curve.points else _MANY_ITEMSETS)
    return curve.point_at(min_count)
