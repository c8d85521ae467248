"""Polygons as a mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyogrio
import rasterio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer
from rasterio.transform import GCPTransformer

from saredge.errors import InputError
from saredge.geometry import Box
from saredge.io.grid import Grid, same_crs
from saredge.io.pixels import first_cause
from saredge.locations import Location
from saredge_kernels.arrays import Doubles, Flags

_STEPS = 256
"""A side is cut to this fraction of the area's size, since other projections bend it."""


@dataclass(frozen=True)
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
    try:
        layers = [name for name, kind in pyogrio.list_layers(location.path) if kind]
        if len(layers) > 1:
            raise InputError(f"the mask {location} has layers {', '.join(layers)}: give it one")
        meta, _, shapes, _ = pyogrio.raw.read(location.path, *layers, columns=[], force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"cannot open the mask {location}: {first_cause(error)}") from None
    polygons = _polygons(shapely.from_wkb(shapes if shapes is not None else []))
    if not len(polygons):
        raise InputError(f"the mask {location} holds no polygon: buffer its lines or points")
    placed = _in_pixels(polygons, meta["crs"], grid)
    if not shapely.intersects(placed, shapely.box(0, 0, grid.shape[1], grid.shape[0])).any():
        raise InputError(
            f"the mask {location} lies outside the image: check that its CRS is {meta['crs']}"
        )
    return PolygonArea(_sides(placed))


def _polygons(shapes: Any) -> Any:
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
    polygons = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[polygons & ~shapely.is_empty(parts)]


def _in_pixels(polygons: Any, crs: str | None, grid: Grid) -> Any:
    """Polygons for an image without georeferencing count columns in x and rows in y."""
    if not (grid.transform or grid.gcps):
        if crs:
            raise InputError(
                "the mask has a CRS, but the image has no transform or control points to place "
                "it by: give a raster mask of the image's shape"
            )
        return polygons
    if not (grid.transform and (not crs or not grid.crs or same_crs(crs, grid.crs))):
        polygons = _near(polygons, crs, grid)
    if grid.transform:
        inverse = np.reshape(tuple(~rasterio.Affine(*grid.transform))[:6], (2, 3))
        return shapely.transform(polygons, lambda xy: xy @ inverse[:, :2].T + inverse[:, 2])
    with GCPTransformer(grid.profile()["gcps"], tps=True) as fit:
        return shapely.transform(
            polygons, lambda xy: np.column_stack(fit.rowcol(*xy.T, op=np.positive)[::-1])
        )


def _near(polygons: Any, crs: str | None, grid: Grid) -> Any:
    """The parts near the image, in its CRS: far away, a projection or a fit means nothing."""
    places = np.array(grid.gcps or grid.corners())[:, 2:4]
    margin = np.ptp(places, axis=0) / 10
    bounds = (*(places.min(axis=0) - margin), *(places.max(axis=0) + margin))
    if not (crs and grid.crs):
        return _cut(polygons, bounds)
    outward = Transformer.from_crs(grid.crs, crs, always_xy=True)
    inward = Transformer.from_crs(crs, grid.crs, always_xy=True)
    near = _cut(polygons, outward.transform_bounds(*bounds))
    return shapely.transform(near, lambda xy: np.column_stack(inward.transform(*xy.T)))


def _cut(polygons: Any, bounds: tuple[float, ...]) -> Any:
    west, south, east, north = bounds
    # Bounds that cross the antimeridian end before they start.
    spans = [(west, east)] if west < east else [(west, 180), (-180, east)]
    area = shapely.MultiPolygon([shapely.box(left, south, right, north) for left, right in spans])
    parts = _polygons(shapely.intersection(polygons, area))
    return shapely.segmentize(parts, (north - south) / _STEPS)


def _sides(polygons: Any) -> Doubles:
    """Shells all turn one way and holes the other, so that overlapping polygons add up."""
    rings = shapely.get_rings(shapely.normalize(polygons))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    start, end = (part[ring[:-1] == ring[1:]] for part in (points[:-1], points[1:]))
    down = (end[:, 1] > start[:, 1])[:, None]
    return np.hstack([np.where(down, start, end), np.where(down, end, start), 2.0 * down - 1])
