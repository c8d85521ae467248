"""Traces an edge map a tile at a time, and writes its lines a strip at a time."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, islice, product
from os import PathLike
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Tiling
from saredge.core.scene import Pixels
from saredge.engine.pools.choice import Pool, open_pool
from saredge.products.lines import files
from saredge.products.lines.graph import MEASURES, NODE, Nodes, read_nodes, trace
from saredge.products.lines.placement import Placement
from saredge.products.lines.shapes import Lines, Shaper
from saredge.products.pairing import open_map
from saredge.settings.products import LinesCall
from saredge.storage.location import Location

RUN = 4
"""Tiles in a task."""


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
    runs = pool.map(partial(_traced, layers, gap, shaper), _runs(tiling))
    tiles, carried = chain.from_iterable(runs), np.empty(0, NODE)
    for _ in range(tiling.strips):
        finished, leftovers = zip(*islice(tiles, tiling.columns), strict=True)
        nodes = np.concatenate([carried, *leftovers])
        joined, carried = trace(nodes.take(np.argsort(nodes["pixel"])), tiling.shape[1])
        found = np.concatenate([*finished, shaper(joined)])
        yield found.take(np.lexsort(found["key"].T[::-1]))


def _runs(tiling: Tiling) -> Iterator[list[Box]]:
    for strip, first in product(range(tiling.strips), range(0, tiling.columns, RUN)):
        yield [tiling.box(strip, n) for n in range(first, min(first + RUN, tiling.columns))]


def _traced(
    layers: Mapping[str, Pixels], gap: int, shaper: Shaper, cores: list[Box]
) -> list[tuple[Lines, Nodes]]:
    """Each tile's whole lines, and the nodes of those that leave it."""
    shape = shaper.placement.grid.shape
    traced = (trace(nodes, shape[1]) for nodes in read_nodes(layers, shape, cores, gap))
    return [(shaper(chains), leftovers) for chains, leftovers in traced]
