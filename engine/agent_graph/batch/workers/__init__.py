"""Answering chunks in other processes, here or on a Dask cluster."""
