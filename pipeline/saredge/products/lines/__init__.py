"""Edge maps as polylines, and the vector files that polygons use too.

In reading order: `trace` (the run), `graph` with `junctions` (a tile's chains), `pieces` (those
that cross tiles), `shapes` with `placement`, `frames`, `files` and `geopackage`.
"""

from saredge.products.lines.trace import lines

__all__ = ["lines"]
