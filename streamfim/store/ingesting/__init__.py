"""From the pieces of a source to segments of clean baskets: scan, then group if need be."""
