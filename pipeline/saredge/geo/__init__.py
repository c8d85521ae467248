"""Where an image's pixels lie: grids, read from inputs and written to outputs.

- `grid`: a shape with its transform, control points or RPCs
- `cf`: the axes, packing and dates of xarray variables
- `read`: the grid of a variable, helped by `control_points`, `eopf` and `stackstac`
- `write`: a grid as coordinates and attributes
- `transforms`: points between pixels and the ground
"""
