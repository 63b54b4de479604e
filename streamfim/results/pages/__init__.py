"""Web pages: the report of a result, and the profile of a run."""
