"""Traces an edge map a tile at a time, and writes its lines a strip at a time."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Tiling
from saredge.engine.pools.choice import Pool, open_pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.errors import InputError
from saredge.geo.grid import placement_notes
from saredge.products.edge_map import EdgeMap, open_maps, with_edges
from saredge.products.lines import files
from saredge.products.lines.frames import deliver, origin
from saredge.products.lines.graph import MEASURES, NodeReader, Nodes, trace
from saredge.products.lines.pieces import OpenLines
from saredge.products.lines.placement import Placement
from saredge.products.lines.shapes import FIELDS, Lines, Shaper
from saredge.settings.products import LinesCall, LineSettings
from saredge.storage.location import Location

log = logging.getLogger(__name__)


def lines(edges: Any, output: str | PathLike[str] | None = None, **settings: Any) -> Any:
    """Write an edge map's polylines to a .gpkg or .geojson file, and return their number.

    Without an output, return them as a GeoDataFrame. Those of a stack have a `date` field.
    A result of `water` gives its shore.
    `edges` is the path of an output or of another tool's mask, a result of `detect`, or an array.
    The settings are `min_length`, `simplify` and `gap`, all in pixels, `min_contrast` in dB,
    `merge`, `tile`, and a cluster's.
    A file that was edited since saredge wrote it is replaced only with `overwrite=True`.
    """
    call = LinesCall.parse(settings)
    target = None if output is None else files.check_name(Location.parse(output))
    maps = open_maps(edges, ("edges", *MEASURES))
    if "water" in maps[0].layers and "edges" not in maps[0].layers:
        from saredge.products.polygons.trace import shore  # which builds on this package

        return shore(edges, maps, target, call)
    edge_map = with_edges(maps[0])
    fields = _fields(edge_map, call)
    placement = Placement(edge_map.grid)
    shaper = Shaper(placement, call.simplify, call.min_length, call.min_contrast)
    read = [{n: m.layers[n] for n in ("edges", *MEASURES) if n in m.layers} for m in maps]
    reader = NodeReader(edge_map.shape, call.gap, call.merge)
    sources = [Sources.of(None, layers, reader.without_halo) for layers in read]
    with open_pool(call, sources[0].lazy) as pool:
        tiling = Tiling(edge_map.shape, call.tile)
        strips = (_strips(each, tiling, reader, shaper, pool) for each in sources)
        layers = (files.Layer("edges", "LineString", fields, each) for each in strips)
        layer = files.dated(zip((each.date for each in maps), layers, strict=True))
        decisive = call.model_dump(include=LineSettings.model_fields.keys() - {"tile"})
        record = origin("lines", edges, edge_map, decisive)
        found = deliver([layer], target, placement.crs, record, edge_map.paths, call.overwrite)
    for note in placement_notes(edge_map.grid):
        log.warning("%s", note)
    return found


def _fields(edge_map: EdgeMap, call: LinesCall) -> list[str]:
    """The lines' fields, which include `contrast_db` only if the edges have a contrast."""
    if "linear" in edge_map.attrs.get("reading", {}).get("units", ()):
        lack = "edges in linear units have none"
    elif "contrast" not in edge_map.layers:
        lack = "these edges have no contrast layer: find them again with 'saredge detect'"
    else:
        return list(FIELDS)
    if call.min_contrast:
        raise InputError(f"--min-contrast needs each edge's step in dB, and {lack}")
    return [name for name in FIELDS if name != "contrast_db"]


def _strips(
    sources: Sources, tiling: Tiling, reader: NodeReader, shaper: Shaper, pool: Pool
) -> Iterator[Lines]:
    """The lines that end in each strip. Those still open are carried on, compressed."""
    traced = map_tiles(
        partial(_traced, reader, shaper), sources, tiling, reader.halo, pool, in_order=True
    )
    tiles, open_lines = (result for _, result in traced), OpenLines(tiling.shape[1])
    for strip in range(tiling.strips):
        finished, leftovers = zip(*islice(tiles, tiling.columns), strict=True)
        joined = open_lines.add(np.concatenate(leftovers), tiling.box(strip, 0).bottom)
        found = np.concatenate([*finished, *map(shaper, joined)])
        yield found.take(np.lexsort(found["key"].T[::-1]))


def _traced(reader: NodeReader, shaper: Shaper, sources: Sources, core: Box) -> tuple[Lines, Nodes]:
    """A tile's whole lines, and the nodes of those that leave it."""
    chains, leftovers = trace(reader(sources.layers, core), reader.shape[1])
    return shaper(chains), leftovers
