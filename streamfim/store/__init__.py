"""Baskets as immutable chunks of coded items."""
