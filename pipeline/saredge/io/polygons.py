"""Polygons as a mask."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer

from saredge.errors import InputError
from saredge.geometry import Box
from saredge.io.grid import Grid, same_crs
from saredge.io.pixels import first_cause
from saredge.io.placement import ground_crs, is_geographic, reproject, to_ground, to_pixels
from saredge.locations import Location
from saredge_kernels.arrays import Doubles, Flags

_STEPS = 256
"""A side is cut to this fraction of the area's size, since other projections bend it."""


@dataclass(frozen=True, eq=False)
class PolygonArea:
    """The pixels whose centres lie in any polygon."""

    sides: Doubles
    """Rows of (column, row) at the upper end, the same at the lower, and 1 or -1 for the sense."""

    def outside(self, box: Box) -> Flags:
        """Winding numbers by scanline.

        GDAL rasterises in a window's own coordinates, whose rounding would depend on the tiling.
        """
        sides = self.sides[(self.sides[:, 1] < box.bottom) & (self.sides[:, 3] > box.top)]
        first, last = (
            np.clip(np.ceil(sides[:, end] - 0.5), box.top, box.bottom).astype(int) for end in (1, 3)
        )
        counts = last - first
        rows = np.arange(counts.sum()) + np.repeat(last - np.cumsum(counts), counts)
        x0, y0, x1, y1, sense = np.repeat(sides, counts, axis=0).T
        crossings = x0 + (rows + 0.5 - y0) / (y1 - y0) * (x1 - x0)
        columns = np.clip(np.ceil(crossings - 0.5), box.left, box.right).astype(int)
        # Between one crossing and the next, a row's winding number stays the same.
        places = (rows - box.top) * box.shape[1] + columns - box.left
        order = np.argsort(places)
        windings = np.cumsum(np.r_[0, sense[order]])
        lengths = np.diff(np.r_[0, places[order], box.size])
        outside: Flags = np.repeat(windings == 0, lengths).reshape(box.shape)
        return outside


def read_polygons(location: Location, grid: Grid) -> PolygonArea:
    """All the polygons of a file, in the image's pixels."""
    file = location.read_bytes() if location.remote else location.ogr_path
    try:
        layers = [name for name, kind in pyogrio.list_layers(file) if kind]
        if len(layers) > 1:
            raise InputError(f"the mask {location} has layers {', '.join(layers)}: give it one")
        meta, _, shapes, _ = pyogrio.raw.read(file, *layers, columns=[], force_2d=True)
        # A ring that was typed by hand often lacks its last point.
        polygons = _polygons(shapely.from_wkb([] if shapes is None else shapes, on_invalid="fix"))
    except (DataSourceError, DataLayerError, shapely.GEOSException) as error:
        raise InputError(f"cannot open the mask {location}: {first_cause(error)}") from None
    if not len(polygons):
        raise InputError(f"the mask {location} holds no polygon: buffer its lines or points")
    crs = meta["crs"]
    # GeoJSON that names no CRS is said to be in degrees, whatever it holds.
    if is_geographic(crs) and np.abs(shapely.total_bounds(polygons)[1::2]).max() > 91:
        crs = None
    placed = _in_pixels(polygons, crs, grid)
    if not shapely.intersects(placed, shapely.box(0, 0, grid.shape[1], grid.shape[0])).any():
        system = crs or "the image's"
        raise InputError(
            f"the mask {location} lies outside the image: check that its CRS is {system}"
        )
    return PolygonArea(_sides(placed))


def _polygons(shapes: Any) -> Any:
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
    polygons = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[polygons & ~shapely.is_empty(parts)]


def _in_pixels(polygons: Any, crs: str | None, grid: Grid) -> Any:
    """Polygons for an image without georeferencing count columns in x and rows in y."""
    if not grid.placed:
        if crs:
            raise InputError(
                "the mask has a CRS, but the image has no transform or control points to place "
                "it by: give a raster mask of the image's shape"
            )
        return polygons
    target = ground_crs(grid)
    alike = not (crs and target) or same_crs(crs, target)
    if not (grid.transform and alike and not is_geographic(target)):
        # Far from the image, a projection or a fit means nothing.
        polygons = _cut(polygons, _surroundings(grid, crs), is_geographic(crs or target))
    return shapely.transform(polygons, lambda xy: to_pixels(grid, reproject(xy, crs, target)))


def _surroundings(grid: Grid, crs: str | None) -> tuple[float, ...]:
    """Bounds round the image, in the mask's CRS."""
    columns, rows = np.meshgrid(*(np.linspace(-0.1, 1.1, 13) * n for n in grid.shape[::-1]))
    places = to_ground(grid, np.column_stack([columns.ravel(), rows.ravel()]))
    bounds = (*np.nanmin(places, axis=0), *np.nanmax(places, axis=0))
    if not (crs and (source := ground_crs(grid))) or same_crs(crs, source):
        return bounds
    return Transformer.from_crs(source, crs, always_xy=True).transform_bounds(*bounds)


def _cut(polygons: Any, bounds: tuple[float, ...], degrees: bool) -> Any:
    west, south, east, north = bounds
    east += 360 * (east < west)  # bounds that cross the antimeridian end before they start
    turns = (0, 360, -360) if degrees else (0,)
    moved = np.concatenate([shapely.transform(polygons, partial(np.add, (x, 0))) for x in turns])
    parts = _polygons(shapely.intersection(moved, shapely.box(west, south, east, north)))
    return shapely.segmentize(parts, (north - south) / _STEPS)


def _sides(polygons: Any) -> Doubles:
    """Shells all turn one way and holes the other, so that overlapping polygons add up."""
    rings = shapely.get_rings(shapely.normalize(polygons))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    start, end = (part[ring[:-1] == ring[1:]] for part in (points[:-1], points[1:]))
    down = (end[:, 1] > start[:, 1])[:, None]
    return np.hstack([np.where(down, start, end), np.where(down, end, start), 2.0 * down - 1])
