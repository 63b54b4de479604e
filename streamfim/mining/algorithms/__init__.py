"""One module for each `--algorithm`, with a function of the same name."""
