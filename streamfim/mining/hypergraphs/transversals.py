"""The minimal transversals of a hypergraph, by Murakami and Uno's MMCS.

It grows a set by one vertex of an edge that the set misses. The set stays minimal while each of
its vertices has a critical edge: one that no other of them hits.
"""

from typing import NamedTuple

import numpy as np

from streamfim.mining.hypergraphs.incidence import bit, bitmap_of
from streamfim.runtime.bits import popcount, trailing_zeros
from streamfim.runtime.jit import helper, kernel, unsigned
from streamfim.runtime.workspace import Workspace
from streamfim.sets.sink import Sink, check_stop, emit


class Hypergraph(NamedTuple):
    """A bitmap of vertices for each edge, and one of edges for each vertex."""

    by_edge: np.ndarray
    by_vertex: np.ndarray


class _Stacks(NamedTuple):
    """The set, and bitmaps for each of its lengths."""

    path: np.ndarray
    untried: np.ndarray  # The vertices of the chosen edge.
    allowed: np.ndarray
    missed: np.ndarray  # Edges.
    hit_once: np.ndarray


def list_transversals(work: Workspace, graph: Hypergraph, sink: Sink, advice: str = "") -> None:
    """Write each minimal transversal as a row, with its vertices in no order."""
    edges, vertices = len(graph.by_edge), len(graph.by_vertex)
    all_vertices, all_edges = bitmap_of(np.ones(vertices, bool)), bitmap_of(np.ones(edges, bool))
    depth = min(edges, vertices) + 1
    size = 2 * depth * (all_vertices.nbytes + all_edges.nbytes)
    work.require(size, f"Listing the transversals of {edges:,} sets", advice)
    stacks = _Stacks(
        np.empty(depth, np.uint32),
        *np.zeros((2, depth, len(all_vertices)), np.uint64),
        *np.zeros((2, depth, len(all_edges)), np.uint64),
    )
    stacks.allowed[0], stacks.missed[0] = all_vertices, all_edges
    _mmcs(graph, stacks, sink)


@kernel
def _mmcs(graph: Hypergraph, stacks: _Stacks, sink: Sink) -> None:
    depth, is_new = 0, True
    while depth >= 0:
        if is_new and not _choose_edge(graph, stacks, depth):
            emit(sink, stacks.path[:depth], 0)
            vertex = -1
        else:
            vertex = _take_first(stacks.untried[depth])
        is_new = vertex >= 0 and _stays_minimal(graph, stacks, depth, vertex)
        if is_new:
            check_stop(sink)
            _add_vertex(graph, stacks, depth, vertex)
        if vertex >= 0:
            # The sets with this vertex and a later one of the edge are listed under the later.
            stacks.allowed[depth, vertex >> 6] |= bit(vertex)
        depth += 1 if is_new else -(vertex < 0)


@helper
def _choose_edge(graph: Hypergraph, stacks: _Stacks, depth: int) -> bool:
    """Branch on the missed edge with the fewest allowed vertices. False if none is missed."""
    allowed, chosen, fewest = stacks.allowed[depth], -1, len(graph.by_vertex) + 2
    for word in range(stacks.missed.shape[1]):
        missed = stacks.missed[depth, word]
        while missed and fewest > 1:
            edge, size = word << 6 | trailing_zeros(missed), 0
            missed &= missed - unsigned(1)
            for place in range(len(allowed)):
                size += popcount(graph.by_edge[edge, place] & allowed[place])
            if size < fewest:
                chosen, fewest = edge, size
    for place in range(len(allowed) if chosen >= 0 else 0):
        stacks.untried[depth, place] = graph.by_edge[chosen, place] & allowed[place]
        allowed[place] &= ~graph.by_edge[chosen, place]
    return chosen >= 0


@helper
def _take_first(vertices: np.ndarray) -> int:
    for word in range(len(vertices)):
        bits = vertices[word]
        if bits:
            vertices[word] = bits & bits - unsigned(1)
            return word << 6 | trailing_zeros(bits)
    return -1


@helper
def _stays_minimal(graph: Hypergraph, stacks: _Stacks, depth: int, vertex: int) -> bool:
    """Would each vertex of the set keep a critical edge?"""
    once, hits = stacks.hit_once[depth], graph.by_vertex[vertex]
    for member in stacks.path[:depth]:
        word = 0
        while word < len(once) and not once[word] & graph.by_vertex[member, word] & ~hits[word]:
            word += 1
        if word == len(once):
            return False
    return True


@helper
def _add_vertex(graph: Hypergraph, stacks: _Stacks, depth: int, vertex: int) -> None:
    stacks.path[depth] = vertex
    for word in range(stacks.missed.shape[1]):
        hits, missed = graph.by_vertex[vertex, word], stacks.missed[depth, word]
        stacks.missed[depth + 1, word] = missed & ~hits
        stacks.hit_once[depth + 1, word] = stacks.hit_once[depth, word] & ~hits | missed & hits
    for word in range(stacks.allowed.shape[1]):
        stacks.allowed[depth + 1, word] = stacks.allowed[depth, word]
