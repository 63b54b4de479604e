"""Disk-backed tables of itemsets, rules, recommendations and changes, with their measures."""
