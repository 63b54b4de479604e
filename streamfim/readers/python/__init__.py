"""Frames, matrices and iterables. Each gives a table, or baskets."""
