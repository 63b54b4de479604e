"""`--non-redundant`: drop a rule if one with part of its antecedent is at least as confident.

Only rules with the same consequent are rivals, so the rules are partitioned by it. In the order of
a result a rival comes earlier, and if it is dropped itself then its own rival serves. So within a
partition the first rules that fit an index judge themselves and all later ones, and so on.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfim.associations.subsets import Trie, build_trie, mark, next_inside, rarest_first
from streamfim.results.rule_table import (
    ANTECEDENT,
    CONSEQUENT,
    ROWS_PER_RULE,
    confidences_of,
    rules_where,
    sides_of,
    store_rules,
)
from streamfim.runtime.arrays import cut, starts_of
from streamfim.runtime.jit import kernel, signed
from streamfim.runtime.scratch import Stored, Values
from streamfim.runtime.workspace import Workspace
from streamfim.sets.index import ABSENT, Index, find, find_rows, hash_items, hashes_of, index_rows
from streamfim.sets.rows import (
    Parts,
    Sets,
    from_lengths,
    lengths_of,
    load_all,
    loaded_bytes,
    row_count,
    row_of,
)
from streamfim.sets.runs import StoredRun, gather, group_by_key

# Indexing rules holds this many times their size.
_INDEXING_FACTOR = 6
_PARTITIONS_PER_WORKER = 8


class _Judged(NamedTuple):
    """Rules as a search takes them. A consequent is known by its first row among the rivals'."""

    antecedents: Sets
    consequents: np.ndarray
    confidences: np.ndarray


class _Rivals(NamedTuple):
    """A trie of antecedents, with a root for each of the `pairs` of a consequent and a first item.

    By node, it has the length and the confidence of the rule that ends there.
    """

    pairs: Index
    trie: Trie
    lengths: np.ndarray
    confidences: np.ndarray


def non_redundant(work: Workspace, rules: Parts, item_count: int) -> Parts:
    """The rules that have no such rival, in their order."""
    size = loaded_bytes(rules)
    shared = min(size >> 20, work.workers * _PARTITIONS_PER_WORKER)
    partitions = max(1, shared, math.ceil(2 * _INDEXING_FACTOR * size / work.memory))
    groups = work.group(rules, work.memory / _INDEXING_FACTOR, jobs_each=1)
    firsts = starts_of(np.array([row_count(group) for group in groups])) // ROWS_PER_RULE
    work.require(firsts[-1] // 4, f"Pruning {firsts[-1]:,} rules")
    jobs = list(zip(groups, firsts.tolist(), strict=False))
    runs = work.map(_scatter, jobs, partitions)
    kept = np.zeros(firsts[-1] // 8 + 1, np.uint8)
    for stored in work.flat_map(_judge_partition, range(partitions), runs, item_count):
        numbers = stored.load().values
        np.bitwise_or.at(kept, numbers >> 3, (128 >> (numbers & 7)).astype(np.uint8))
    return work.flat_map(_keep_marked, jobs, work.put(Values(kept)))


def _scatter(work: Workspace, job: tuple[Sequence[Stored[Sets]], int], keys: int) -> StoredRun:
    """Key rules by their consequent. Its count is not needed, and makes way for their number."""
    rules = load_all(job[0])
    counts = rules.counts.copy()
    counts[CONSEQUENT::ROWS_PER_RULE] = job[1] + np.arange(len(counts) // ROWS_PER_RULE)
    partitions = (hashes_of(rules)[CONSEQUENT::ROWS_PER_RULE] >> 40) * keys >> 24
    partitions = np.repeat(partitions.astype(np.uint32), ROWS_PER_RULE)
    run, _ = group_by_key(rules._replace(counts=counts), partitions, keys)
    return StoredRun(range(keys), work.put(run))


def _judge_partition(
    work: Workspace, key: int, runs: list[StoredRun], item_count: int
) -> list[Stored[Values]]:
    """The numbers of the partition's rules that stay."""
    pieces = (gather([run], range(key, key + 1)).sets for run in runs)
    waiting, kept = [work.put(piece) for piece in pieces if len(piece.counts)], []
    while waiting:
        sizes = np.array([part.loaded_bytes for part in waiting])
        taken = len(cut(sizes, work.memory / _INDEXING_FACTOR)[0])
        first = load_all(waiting[:taken])
        index, consequents = index_rows(sides_of(first, CONSEQUENT))
        rivals = _rivals_among(judged := _as_judged(first, consequents))
        numbers = first.counts[CONSEQUENT::ROWS_PER_RULE]
        kept.append(work.put(Values(numbers[_spared(judged, rivals, item_count)])))
        later, waiting = waiting[taken:], []
        for rules in (part.load() for part in later):
            judged = _as_judged(rules, find_rows(index, sides_of(rules, CONSEQUENT)))
            waiting += store_rules(work, rules_where(rules, _spared(judged, rivals, item_count)))
    return kept


def _keep_marked(
    work: Workspace, job: tuple[Sequence[Stored[Sets]], int], kept: Stored[Values]
) -> Parts:
    rules, first = load_all(job[0]), job[1]
    size = len(rules.counts) // ROWS_PER_RULE
    marks = np.unpackbits(kept.read("values", first // 8, (first + size) // 8 + 1))
    return store_rules(work, rules_where(rules, marks[first % 8 :][:size].view(bool)))


def _as_judged(rules: Sets, consequents: np.ndarray) -> _Judged:
    return _Judged(
        sides_of(rules, ANTECEDENT), consequents.astype(np.uint32), confidences_of(rules)
    )


def _rivals_among(rules: _Judged) -> _Rivals:
    paths = rarest_first(rules.antecedents)
    starts = paths.offsets[:-1]
    pairs = np.column_stack([rules.consequents, paths.items[starts]]).ravel()
    index, paths.items[starts] = index_rows(from_lengths(np.full(len(starts), 2), pairs))
    trie, nodes = build_trie(paths, len(starts))
    # A node at which no rule ends has a confidence that beats none.
    lengths, confidences = np.zeros(len(trie.items), np.uint32), np.full(len(trie.items), -1.0)
    lengths[nodes], confidences[nodes] = lengths_of(paths), rules.confidences
    return _Rivals(index, trie, lengths, confidences)


def _spared(rules: _Judged, rivals: _Rivals, item_count: int) -> np.ndarray:
    """By rule, whether none of these is its rival."""
    spared = np.empty(len(rules.consequents), bool)
    _find_rivals(rules, rivals, np.zeros(item_count, bool), np.empty(2, np.uint32), spared)
    return spared


@kernel
def _find_rivals(
    rules: _Judged, rivals: _Rivals, present: np.ndarray, pair: np.ndarray, spared: np.ndarray
) -> None:
    for rule in range(len(spared)):
        items, beaten = row_of(rules.antecedents, rule), False
        mark(present, items, True)
        for position in range(len(items)):
            pair[0], pair[1] = rules.consequents[rule], items[position]
            root = find(rivals.pairs, pair, hash_items(pair))
            node = 0 if root == ABSENT else signed(rivals.trie.roots[root])
            stop = signed(rivals.trie.ends[node])
            while node < stop and not beaten:
                shorter = rivals.lengths[node] < len(items)
                beaten = shorter and rivals.confidences[node] >= rules.confidences[rule]
                node = next_inside(rivals.trie, present, node + 1, stop)
            if beaten:
                break
        spared[rule] = not beaten
        mark(present, items, False)
