"""The calls that change a store, and a store as the source of the others."""
