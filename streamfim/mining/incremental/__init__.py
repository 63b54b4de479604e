"""Exact results on a store that changed, without reading its old chunks.

A full run keeps the counts of all itemsets down to somewhat below the threshold, and a bound on the
count of every other. New and dropped baskets update both. While the bound stays below the
threshold, every frequent itemset is a known one.
"""
