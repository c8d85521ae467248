"""What a user asks for. Each product is a tile function, run by `map_tiles`, and a writer.

`edges` makes edge maps. `edge_map` and `foreign_masks` open them, and `source_image` finds their
images, for `lines`, `evaluation` and `picture`. `demo` is a first run.
"""
