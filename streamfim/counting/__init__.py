"""Counts over chunks of baskets: of pairs, and of any itemsets."""
