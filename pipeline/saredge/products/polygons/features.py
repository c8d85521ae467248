"""Traces a result of regions or water a tile at a time, and gives its features by the strip."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from saredge.core.geometry import Box, Shape, Tiling
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.products.edge_map import EdgeMap
from saredge.products.lines import files
from saredge.products.lines.placement import Placement
from saredge.products.polygons import shapes
from saredge.products.polygons.assembly import OpenHoles, OpenPaths
from saredge.products.polygons.outlines import HALO, LATTICE, outlines
from saredge.products.polygons.paths import Paths

READ = ("water", "region", "mean_db", "border_offset")
"""The layers that are read. One of the first two is enough."""
Strip = Sequence[files.Features]
"""The features of each layer that end in one strip."""


@dataclass(frozen=True)
class Tracer:
    """Makes the layers `regions`, `water` and `shore`. Tolerance and least length are in pixels."""

    pool: Pool
    tile: int
    tolerance: float
    min_length: float = 0.0

    def layers(self, maps: Sequence[EdgeMap], names: Sequence[str]) -> list[files.Layer]:
        """The named layers of all the dates. They are traced once, as their batches are drawn."""
        dates = [_apart(self._strips(each, names), len(names)) for each in maps]
        return [
            files.dated(
                (each.date, _layer(name, batches[index]))
                for each, batches in zip(maps, dates, strict=True)
            )
            for index, name in enumerate(names)
        ]

    def _strips(self, result: EdgeMap, names: Sequence[str]) -> Iterator[Strip]:
        placement, rings, holes, shores = (
            Placement(result.grid),
            OpenPaths(),
            OpenHoles(),
            OpenPaths(),
        )
        count = 0

        def polygons(arcs: Sequence[Paths], rim: float) -> files.Features:
            nonlocal count
            found = shapes.polygon_features(holes.add(rings.add(arcs, rim)), placement)
            if "region" not in result.layers:
                found["region"] = count + 1 + np.arange(len(found))
                count += len(found)
            return found

        def shore(arcs: Sequence[Paths], rim: float) -> files.Features:
            whole = shores.add([part[part.facts["shore"]] for part in arcs], rim)
            found = shapes.shore_features(whole, placement)
            return found[found["length_px"] >= self.min_length]

        for arcs, rim in self._arcs(result):
            yield [(shore if name == "shore" else polygons)(arcs, rim) for name in names]

    def _arcs(self, result: EdgeMap) -> Iterator[tuple[list[Paths], float]]:
        """Each strip's arcs, and the row at which they meet those of the next."""
        sources = Sources.of(None, {n: result.layers[n] for n in READ if n in result.layers})
        tiling = Tiling(result.shape, -(-self.tile // LATTICE) * LATTICE)
        function = partial(_outlines, result.shape, self.tolerance)
        tiles = map_tiles(function, sources, tiling, HALO, self.pool, in_order=True)
        for strip in range(1, tiling.strips + 1):
            arcs = [found for _, found in islice(tiles, tiling.columns)]
            yield arcs, strip * tiling.tile - 0.5 if strip < tiling.strips else np.inf


def layer_names(result: EdgeMap, suffix: str | None) -> tuple[str, ...]:
    """The layers of a result in a file with this suffix. Only a GeoPackage can hold two."""
    if "water" not in result.layers:
        return ("regions",)
    return ("water", "shore") if suffix == ".gpkg" else ("water",)


def _outlines(shape: Shape, tolerance: float, sources: Sources, core: Box) -> Paths:
    return outlines(sources.layers, shape, core, tolerance)


def _layer(name: str, batches: Iterator[files.Features]) -> files.Layer:
    if name == "shore":
        return files.Layer(name, "LineString", list(shapes.SHORE_FIELDS), batches)
    return files.Layer(name, "Polygon", list(shapes.POLYGON_FIELDS), batches)


def _apart(strips: Iterator[Strip], count: int) -> list[Iterator[files.Features]]:
    """Each layer's batches. `itertools.tee` would keep dozens of strips after their use."""
    queues: list[deque[files.Features]] = [deque() for _ in range(count)]

    def drawn(own: deque[files.Features]) -> Iterator[files.Features]:
        while True:
            if not own and (strip := next(strips, None)) is not None:
                for queue, batch in zip(queues, strip, strict=True):
                    queue.append(batch)
            if not own:
                return
            yield own.popleft()

    return list(map(drawn, queues))
