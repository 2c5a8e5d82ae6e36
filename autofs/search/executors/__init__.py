"""Executors that run trial and refit jobs in local processes or on a Dask cluster."""
