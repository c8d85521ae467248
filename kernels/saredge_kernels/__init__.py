"""Numba maths on NumPy arrays: no Dask, xarray, Zarr or file access."""
