"""The readers of GDAL rasters, Zarr, NetCDF and arrays."""
