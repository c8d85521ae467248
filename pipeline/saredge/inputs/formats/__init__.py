"""The readers of GDAL rasters, Zarr, NetCDF and arrays.

- `source`: what every format gives: planes and a grid
- `dispatch`: sends each input to `xarray` or `gdal`
- `xarray`: objects, NetCDF and `zarr` as variables, which `array_reader` cuts into planes
- `gdal`: rasters, helped by `gdal_handles`, `raster_files`, `raster_grid` and `snap`
- `backscatter`: chooses among variables, by `layer_names`
- `windows`: reads windows of a file, through `spool` if its chunks are stripes or huge
"""
