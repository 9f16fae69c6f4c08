"""Many recordings, each apart from the others: on this machine's cores, or on a Dask cluster."""
