"""Sets of coded items, and the ways to collect, partition, sort and join more than fit."""
