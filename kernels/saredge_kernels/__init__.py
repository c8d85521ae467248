"""Numba maths on NumPy arrays: no Dask, xarray, Zarr or file access.

In reading order: `jit`, `arrays`, `codes`, `elementary`, `decoding`, `imaging`, `context`,
`relaxation`, `operators`, `regions`, `contours`, `evaluation`, `voronoi`, `native`.
"""
