"""Areas that limit the work: polygons and rasters.

- `areas`: opens a mask
- `resampling`: a raster mask on another grid
- `polygons`: a vector mask, with its rings as `outlines`
"""
