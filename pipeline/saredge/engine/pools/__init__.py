"""Where graphs run: threads, a Dask cluster or SLURM.

In reading order: `choice`, `base`, `threads`, `distributed`, `versions`, `slurm`, `machine` and
`allocator`.
"""
