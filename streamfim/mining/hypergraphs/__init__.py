"""Families of sets as bit matrices, and their minimal transversals."""
