"""Brute force from the definitions, in the documented order."""

from collections import Counter
from fractions import Fraction
from itertools import combinations


def subsets(items, shortest=1):
    items = sorted(items)
    return [s for size in range(shortest, len(items) + 1) for s in combinations(items, size)]


def all_counts(baskets):
    return Counter(itemset for basket in baskets for itemset in subsets(set(basket)))


def in_order(counts):
    return sorted(counts.items(), key=lambda row: (-row[1], len(row[0]), row[0]))


def negative_border(baskets, min_count):
    counts = all_counts(baskets)
    items = {item for basket in baskets for item in basket}
    frequent = {(), *(s for s in counts if counts[s] >= min_count)}
    larger = {tuple(sorted({*itemset, item})) for itemset in frequent for item in items}
    return {
        s: counts[s] for s in larger - frequent if frequent.issuperset(combinations(s, len(s) - 1))
    }


def closure(baskets, itemset):
    holding = [set(basket) for basket in baskets if set(itemset) <= set(basket)]
    return tuple(sorted(set.intersection(*holding) if holding else itemset))


def minimal_transversals(edges):
    hitting = {s for s in subsets(set().union(*edges), 0) if all(set(s) & e for e in edges)}
    return {frozenset(s) for s in hitting if not any(t in hitting for t in subsets(s, 0)[:-1])}


def with_ties(rows, top):
    """The first rows, and those that have the count of the last."""
    return [row for row in rows if row[1] >= rows[:top][-1][1]]


def itemsets(baskets, min_count, kind="all", include=(), exclude=(), **lengths):
    """Rows of (items, count)."""
    rows = _of_kind([set(basket) - set(exclude) for basket in baskets], min_count, kind, **lengths)
    return [row for row in rows if not include or set(include) & set(row[0])]


def _of_kind(baskets, min_count, kind, min_length=1, max_length=None):
    if kind == "negative-border":
        border = negative_border(baskets, min_count).items()
        return in_order({s: n for s, n in border if min_length <= len(s) <= (max_length or len(s))})
    frequent = {s: n for s, n in all_counts(baskets).items() if n >= min_count}
    items = {item for itemset in frequent for item in itemset}

    def is_of_kind(itemset):
        larger = [frequent.get(tuple(sorted({*itemset, item}))) for item in items - set(itemset)]
        if kind == "closed":
            return frequent[itemset] not in larger
        return kind == "all" or not any(larger)

    lengths = range(min_length, (max_length or len(items)) + 1)
    return in_order({s: n for s, n in frequent.items() if len(s) in lengths and is_of_kind(s)})


def rules(baskets, rows, min_confidence=0.5, min_lift=None, min_interest=None):
    """Rows of (antecedent, consequent, count, antecedent_count, consequent_count)."""
    counts, found = all_counts(baskets), []
    for itemset, count in rows:
        for consequent in subsets(itemset)[:-1]:
            antecedent = tuple(item for item in itemset if item not in consequent)
            confidence = Fraction(count, counts[antecedent])
            expected = Fraction(counts[consequent], len(baskets))
            tests = [
                (confidence, min_confidence),
                (confidence / expected, min_lift),
                (confidence - expected, min_interest),
            ]
            if all(least is None or float(value) >= least for value, least in tests):
                found.append(
                    (antecedent, consequent, count, counts[antecedent], counts[consequent])
                )
    return found
