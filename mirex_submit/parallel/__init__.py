"""Threads, worker processes and a Dask cluster."""
