"""The store that outlives a run: checksummed files, and a catalog that is their one commit point.

docs/store-format.md describes what is on disk. Later releases must go on reading it.
"""
