"""Constraints, pruning and recommendations by brute force, on the rows of `oracle.rules`."""

from fractions import Fraction
from itertools import groupby
from math import comb

import oracle


def confidence(rule):
    return Fraction(rule[2], rule[3])


def p_value(both, antecedent, consequent, baskets):
    ways = sum(
        comb(consequent, shared) * comb(baskets - consequent, antecedent - shared)
        for shared in range(both, antecedent + 1)
    )
    return Fraction(ways, comb(baskets, antecedent))


def rules(
    baskets,
    itemsets,
    antecedent=None,
    consequent=None,
    max_consequent_length=None,
    max_p_value=None,
    non_redundant=False,
    one_per_itemset=False,
    **thresholds,
):
    found = [
        rule
        for rule in oracle.rules(baskets, itemsets, **thresholds)
        if set(rule[0]) <= set(antecedent or rule[0])
        and set(rule[1]) <= set(consequent or rule[1])
        and len(rule[1]) <= (max_consequent_length or len(rule[1]))
        and (max_p_value is None or float(p_value(*rule[2:], len(baskets))) <= max_p_value)
    ]
    if non_redundant:
        found = [rule for rule in found if not any(beats(other, rule) for other in found)]
    if one_per_itemset:
        groups = groupby(found, lambda rule: set(rule[0] + rule[1]))
        found = [max(group, key=confidence) for _, group in groups]
    return found


def beats(other, rule):
    is_more_general = other[1] == rule[1] and set(other[0]) < set(rule[0])
    return is_more_general and confidence(other) >= confidence(rule)


def top(found, rows):
    return [rule for rule in found if rule[2] >= found[:rows][-1][2]]


def recommendations(found, baskets, score=confidence, most=None):
    """Rows of (basket, item, rule)."""
    ranked, rows = sorted(found, key=score, reverse=True), []
    for number, basket in enumerate(baskets, 1):
        best = {}
        for rule in ranked:
            if set(rule[0]) <= set(basket):
                for item in rule[1]:
                    if item not in basket:
                        best.setdefault(item, rule)
        rows += [(number, item, rule) for item, rule in best.items()][:most]
    return rows
