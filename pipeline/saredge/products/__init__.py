"""What a user asks for. Each product is a tile function, run by `map_tiles`, and a writer.

`rasters` runs and stores the layers of `edges`, `regions` and `water`. `edge_map` and
`foreign_masks` open results, and `source_image` finds their images, for `lines`, `polygons`,
`evaluation` and `picture`. `demo` is a first run.
"""
