"""Traces an edge map a tile at a time, and writes its lines a strip at a time."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from saredge.geometry import Box, Tiling
from saredge.locations import Location
from saredge.pairing import open_map
from saredge.scene import Pixels
from saredge.scheduling.cluster import Pool, open_pool
from saredge.settings.products import LinesCall
from saredge.vector import files
from saredge.vector.graph import MEASURES, NODE, Nodes, read_nodes, trace
from saredge.vector.placement import Placement
from saredge.vector.shapes import Lines, Shaper


def lines(edges: Any, output: str | PathLike[str], **settings: Any) -> int:
    """Write an edge map's polylines to a .gpkg or .geojson file, and return their number.

    `edges` is the path of an output or of another tool's mask, a result of `detect`, or an array.
    The settings are `min_length`, `simplify` and `gap`, all in pixels, `tile`, and a cluster's.
    """
    call = LinesCall.parse(settings)
    target = files.check_name(Location.parse(output))
    edge_map = open_map(edges, ("edges", *MEASURES))
    placement = Placement(edge_map.grid)
    shaper = Shaper(placement, call.simplify, call.min_length)
    with open_pool(call) as pool:
        strips = _strips(edge_map.layers, Tiling(edge_map.shape, call.tile), call.gap, shaper, pool)
        return files.write(strips, target, placement.crs, edge_map.paths)


def _strips(
    layers: Mapping[str, Pixels], tiling: Tiling, gap: int, shaper: Shaper, pool: Pool
) -> Iterator[Lines]:
    """The lines that end in each strip. Only the nodes of those still open are carried on."""
    tiles = iter(pool.map(partial(_tile, layers, gap, shaper), tiling))
    carried: Nodes = np.empty(0, NODE)
    for _ in range(tiling.strips):
        finished, leftovers = zip(*islice(tiles, tiling.columns), strict=True)
        joined, carried = trace(np.concatenate([carried, *leftovers]), tiling.shape[1])
        found = np.concatenate([*finished, shaper(joined)])
        yield found[np.lexsort(found["key"].T[::-1])]


def _tile(layers: Mapping[str, Pixels], gap: int, shaper: Shaper, core: Box) -> tuple[Lines, Nodes]:
    shape = shaper.placement.grid.shape
    chains, leftovers = trace(read_nodes(layers, shape, core, gap), shape[1])
    return shaper(chains), leftovers
