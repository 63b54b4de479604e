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
from streamfim.sets.index import find_rows, hashes_of, index_rows
from streamfim.sets.rows import Parts, Sets, lengths_of, load_all, loaded_bytes, row_count, row_of
from streamfim.sets.runs import StoredRun, gather, group_by_key

# Indexing rules holds this many times their size.
_INDEXING_FACTOR = 6
_PARTITIONS_PER_WORKER = 8


class _Judged(NamedTuple):
    """Rules as a search takes them. `roots` has a node for each item of their antecedents."""

    antecedents: Sets
    roots: np.ndarray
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
        rivals = _Rivals(first, item_count)
        kept.append(work.put(Values(first.counts[CONSEQUENT::ROWS_PER_RULE][rivals.spare(first)])))
        later = (part.load() for part in waiting[taken:])
        spared = (rules_where(rules, rivals.spare(rules)) for rules in later)
        waiting = [work.put(rules) for rules in spared if len(rules.counts)]
    return kept


def _keep_marked(
    work: Workspace, job: tuple[Sequence[Stored[Sets]], int], kept: Stored[Values]
) -> Parts:
    rules, first = load_all(job[0]), job[1]
    size = len(rules.counts) // ROWS_PER_RULE
    marks = np.unpackbits(kept.read("values", first // 8, (first + size) // 8 + 1))
    return store_rules(work, rules_where(rules, marks[first % 8 :][:size].view(bool)))


class _Rivals:
    """A trie of antecedents, with a root for each pair of a consequent and a first item."""

    def __init__(self, rules: Sets, item_count: int) -> None:
        self._item_count = item_count
        self._consequents, consequents = index_rows(sides_of(rules, CONSEQUENT))
        paths = rarest_first(sides_of(rules, ANTECEDENT))
        starts = paths.offsets[:-1]
        pairs = consequents.astype(np.int64) << 32 | paths.items[starts]
        self._pairs, paths.items[starts] = np.unique(pairs, return_inverse=True)
        self._trie, nodes = build_trie(paths, len(self._pairs))
        # A node at which no rule ends has a confidence that beats none.
        self._lengths = np.zeros(len(self._trie.items), np.uint32)
        self._confidences = np.full(len(self._trie.items), -1.0)
        self._lengths[nodes], self._confidences[nodes] = lengths_of(paths), confidences_of(rules)

    def spare(self, rules: Sets) -> np.ndarray:
        """By rule, whether it has no rival here."""
        antecedents = sides_of(rules, ANTECEDENT)
        consequents = find_rows(self._consequents, sides_of(rules, CONSEQUENT))
        pairs = np.repeat(consequents << 32, lengths_of(antecedents)) | antecedents.items
        places = np.searchsorted(self._pairs[:-1], pairs)
        roots = self._trie.roots[places] * (self._pairs[places] == pairs)
        judged = _Judged(antecedents, roots, confidences_of(rules))
        present, spared = np.zeros(self._item_count, bool), np.ones(len(consequents), bool)
        _find_rivals(judged, self._trie, self._lengths, self._confidences, present, spared)
        return spared


@kernel
def _find_rivals(
    judged: _Judged,
    trie: Trie,
    lengths: np.ndarray,
    confidences: np.ndarray,
    present: np.ndarray,
    spared: np.ndarray,
) -> None:
    offsets = judged.antecedents.offsets
    for rule in range(len(spared)):
        items = row_of(judged.antecedents, rule)
        mark(present, items, True)
        for position in range(offsets[rule], offsets[rule + 1]):
            node = signed(judged.roots[position])
            stop = signed(trie.ends[node])
            while node < stop and spared[rule]:
                shorter = lengths[node] < len(items)
                spared[rule] = not (shorter and confidences[node] >= judged.confidences[rule])
                node = next_inside(trie, present, node + 1, stop)
        mark(present, items, False)
