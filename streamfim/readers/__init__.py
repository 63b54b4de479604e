"""From files and Python objects to baskets of coded items."""
