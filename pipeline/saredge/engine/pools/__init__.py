"""Where graphs run: threads, a Dask cluster or SLURM."""
