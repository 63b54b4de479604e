"""The minimal transversals of a family of Python sets."""

import itertools
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamfim.api.run import Run
from streamfim.errors import TooManyResultsError, UsageError
from streamfim.mining.hypergraphs.incidence import SetSystem, add_rows, words_for
from streamfim.mining.hypergraphs.transversals import Hypergraph, list_transversals
from streamfim.query.itemsets import Derivation
from streamfim.query.options import refuse_unknown
from streamfim.query.resources import Resources
from streamfim.runtime.tally import Tally
from streamfim.sets.order import Order
from streamfim.sets.recode import sort_each_row
from streamfim.sets.rows import Sets, from_lengths
from streamfim.sets.sink import Collector
from streamfim.sets.sort import sort_parts


def minimal_transversals(edges: Iterable[Iterable[Hashable]], **options: Any) -> list[frozenset]:
    """Every set that meets all the edges and has no proper subset that does, shortest first.

    The options are `max_results` and `memory`. The list itself is outside the budget.

    >>> [sorted(each) for each in minimal_transversals([{"a", "b", "c"}, {"d"}])]
    [['a', 'd'], ['b', 'd'], ['c', 'd']]
    """
    refuse_unknown(options, Derivation, Resources)
    max_results, found = Derivation.among(options).max_results, Tally()
    vertices, rows = _coded(edges)

    def watch(transversals: Sets) -> Sets:
        if found.add(len(transversals.counts)) > max_results:
            raise TooManyResultsError(
                f"There are more than {max_results:,} minimal transversals. Raise max_results."
            )
        return sort_each_row(transversals)

    with Run(None, options).working() as work:
        system = SetSystem(work, len(vertices), f"Holding {len(rows.counts):,} edges")
        system.feed(add_rows, rows, False)
        by_edge, by_vertex = system.incidence[:2]
        size = len(rows.counts)
        graph = Hypergraph(by_edge[:size], by_vertex[:, : words_for(size)].copy())
        with Collector(work, len(vertices), watch) as transversals:
            list_transversals(work, graph, transversals.sink)
        parts = sort_parts(work, transversals.parts, Order(by_count=False, by_length=True))
    return [each for part in parts for each in _decoded(part.load(), vertices)]


def _coded(edges: Iterable[Iterable[Hashable]]) -> tuple[list, Sets]:
    try:
        sets = [set(edge) for edge in edges]
    except TypeError as error:
        raise UsageError(
            f"The edges must be sets or lists of hashable vertices: {error}."
        ) from None
    distinct = set().union(*sets)
    try:
        vertices = sorted(distinct)  # type: ignore[type-var]
    except TypeError:
        vertices = sorted(distinct, key=repr)
    codes = {vertex: code for code, vertex in enumerate(vertices)}
    items = np.array([codes[vertex] for edge in sets for vertex in edge], np.uint32)
    return vertices, from_lengths(np.array([len(edge) for edge in sets], int), items, 0)


def _decoded(rows: Sets, vertices: list) -> list[frozenset]:
    named = [vertices[code] for code in rows.items.tolist()]
    return [
        frozenset(named[start:stop]) for start, stop in itertools.pairwise(rows.offsets.tolist())
    ]
