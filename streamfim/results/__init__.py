"""Disk-backed tables of itemsets and rules, and their writers."""
