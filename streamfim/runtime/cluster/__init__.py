"""Tasks on a Dask cluster, in the thread pool's place. Only a run with a cluster imports this."""
