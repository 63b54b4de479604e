"""One module for each kind of file. Each gives a table, and basket lines give baskets."""
