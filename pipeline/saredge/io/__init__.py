"""Images and edge maps in; georeferencing and COGs out.

Each format's library is imported by the first file that needs it.
"""

from saredge.io.cog import cog_attrs, write_cog
from saredge.io.edges import EdgeMap, open_edges
from saredge.io.georeference import georeference, layer_attrs, root_attrs, write_grid
from saredge.io.grid import ControlPoint, Grid
from saredge.io.image import Image, open_image
from saredge.io.placement import ground_crs, to_ground

__all__ = [
    "ControlPoint",
    "EdgeMap",
    "Grid",
    "Image",
    "cog_attrs",
    "georeference",
    "ground_crs",
    "layer_attrs",
    "open_edges",
    "open_image",
    "root_attrs",
    "to_ground",
    "write_cog",
    "write_grid",
]
