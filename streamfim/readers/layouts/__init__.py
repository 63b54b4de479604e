"""From the rows of any table to baskets."""
