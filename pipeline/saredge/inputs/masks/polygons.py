"""Polygons as a mask."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer

from saredge.core.geometry import Box
from saredge.core.limits import MOST_VERTICES
from saredge.errors import InputError
from saredge.geo.grid import Grid, same_crs
from saredge.geo.transforms import ground_crs, is_geographic, reproject, to_ground, to_pixels
from saredge.inputs.formats.windows import first_cause
from saredge.inputs.masks.outlines import Outlines
from saredge.settings.shapes import Shapes
from saredge.storage.location import Location
from saredge_kernels.arrays import Doubles, Flags, Longs
from saredge_kernels.decoding.scanlines import RUN, fill_polygons

_STEPS = 256
"""A side that another projection bends is cut down to this fraction of the area's size."""


@dataclass(frozen=True, eq=False)
class PolygonArea:
    """The pixels whose centres lie in any polygon."""

    outlines: Outlines
    polygons: Longs
    """The first point of each, and the one after its last."""
    bounds: Doubles
    """Their least columns and rows, and then their greatest."""
    spans: Doubles
    """The least and greatest row of the sides that start in each `RUN` points."""

    @classmethod
    def of(cls, outlines: Outlines) -> "PolygonArea":
        points, ends = outlines.points, (np.minimum, np.maximum)
        starts = np.flatnonzero(np.diff(outlines.owners[outlines.rings], prepend=-1))
        polygons = np.column_stack([starts, np.append(starts[1:], len(points))])
        bounds = np.vstack([end.reduceat(points, starts).T for end in ends])
        runs, rows = np.arange(0, len(points) - 1, RUN), points[:, 1]
        spans = np.column_stack([end.reduceat(end(rows[:-1], rows[1:]), runs) for end in ends])
        return cls(outlines, polygons, bounds, spans)

    def outside(self, box: Box) -> Flags:
        """True where a pixel is left out. GDAL's rasteriser would round by the tiling."""
        left, top, right, bottom = self.bounds
        near = (top < box.bottom) & (bottom > box.top) & (left < box.right) & (right > box.left)
        points, rings, inside = self.outlines.points, self.outlines.rings, np.zeros(box.shape, bool)
        fill_polygons(points, rings, self.polygons[near], self.spans, (box.top, box.left), inside)
        return ~inside


def read_polygons(location: Location, grid: Grid) -> PolygonArea:
    """All the polygons of a file, in the image's pixels."""
    file = location.read_bytes() if location.remote else location.ogr_path
    try:
        layers = [name for name, kind in pyogrio.list_layers(file) if kind]
        if len(layers) > 1:
            raise InputError(f"the mask {location} has layers {', '.join(layers)}: give it one")
        meta, _, shapes, _ = pyogrio.raw.read(file, *layers, columns=[], force_2d=True)
        # A ring that was typed by hand often lacks its last point.
        read = shapely.from_wkb([] if shapes is None else shapes, on_invalid="fix")
    except (DataSourceError, DataLayerError, shapely.GEOSException) as error:
        raise InputError(f"cannot open the mask {location}: {first_cause(error)}") from None
    # GDAL reads a mistyped geometry as none at all, and mostly says nothing.
    if location.suffix.endswith("json") and (lost := np.flatnonzero(shapely.is_missing(read))).size:
        raise InputError(
            f"feature {lost[0] + 1} of the mask {location} has no geometry that can be read: "
            "mend its type and coordinates, or remove it"
        )
    return _placed(_polygons(read), meta["crs"], grid, f"the mask {location}")


def given_polygons(shapes: Shapes, grid: Grid) -> PolygonArea:
    """All the polygons among geometries, in the image's pixels. No CRS means the image's."""
    return _placed(_polygons(shapely.from_wkb(shapes.wkb)), shapes.crs, grid, "the mask")


def _placed(polygons: Any, crs: str | None, grid: Grid, name: str) -> PolygonArea:
    if not len(polygons):
        raise InputError(f"{name} holds no polygon: buffer its lines or points")
    if (vertices := int(shapely.get_num_coordinates(polygons).sum())) > MOST_VERTICES:
        raise InputError(
            f"{name} has {vertices:,} vertices, and the limit is {MOST_VERTICES:,}: "
            "clip it to the image, simplify it, or give it as a raster"
        )
    if not np.isfinite(shapely.get_coordinates(polygons)).all():
        raise InputError(f"{name} has a vertex that is not a finite number")
    # GeoJSON that names no CRS is said to be in degrees, whatever it holds.
    if is_geographic(crs) and np.abs(shapely.total_bounds(polygons)[1::2]).max() > 91:
        crs = None
    placed = _in_pixels(polygons, crs, grid)
    if not _meets(placed, grid):
        system = crs or "the image's"
        raise InputError(f"{name} lies outside the image: check that its CRS is {system}")
    return PolygonArea.of(placed)


def _polygons(shapes: Any) -> Any:
    parts = shapely.get_parts(shapely.get_parts(shapes))
    polygons = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[polygons & (shapely.get_num_coordinates(parts) > 3)]


def _meets(outlines: Outlines, grid: Grid) -> bool:
    image = shapely.box(0, 0, grid.shape[1], grid.shape[0])
    placed = len(outlines.points) and np.isfinite(outlines.points).all()
    return bool(placed and shapely.intersects(image, outlines.polygons()).any())


def _in_pixels(polygons: Any, crs: str | None, grid: Grid) -> Outlines:
    """The polygons in the image's pixels. Without georeferencing, x and y are those already."""
    if not grid.placed:
        if crs:
            raise InputError(
                "the mask has a CRS, but the image has no transform or control points to place "
                "it by: give a raster mask of the image's shape"
            )
        return Outlines.of(polygons)
    target = ground_crs(grid)
    alike = not (crs and target) or same_crs(crs, target)
    if grid.transform and alike and not is_geographic(target):
        return Outlines.of(shapely.transform(polygons, partial(to_pixels, grid)))
    # Far from the image, a projection or a fit means nothing.
    west, south, east, north = _surroundings(grid, crs)
    east += 360 * (east < west)  # bounds that cross the antimeridian end before they start
    bounds = west, south, east, north
    near = Outlines.of(_near(polygons, bounds, is_geographic(crs or target)))
    if not len(near.points):
        return near
    step = (north - south) / _STEPS
    return near.cut(bounds).projected(lambda xy: to_pixels(grid, reproject(xy, crs, target)), step)


def _surroundings(grid: Grid, crs: str | None) -> tuple[float, ...]:
    """Bounds round the image, in the mask's CRS."""
    columns, rows = np.meshgrid(*(np.linspace(-0.1, 1.1, 13) * n for n in grid.shape[::-1]))
    places = to_ground(grid, np.column_stack([columns.ravel(), rows.ravel()]))
    bounds = (*np.nanmin(places, axis=0), *np.nanmax(places, axis=0))
    if not (crs and (source := ground_crs(grid))) or same_crs(crs, source):
        return bounds
    return Transformer.from_crs(source, crs, always_xy=True).transform_bounds(*bounds)


def _near(polygons: Any, bounds: tuple[float, ...], degrees: bool) -> Any:
    """The polygons whose bounds meet these, with longitudes tried a turn away too."""
    boxes, found = shapely.bounds(polygons), []
    for turn in ((0, 0), (360, 0), (-360, 0)) if degrees else ((0, 0),):
        meet = (boxes[:, :2] + turn < bounds[2:]) & (boxes[:, 2:] + turn > bounds[:2])
        found.append(shapely.transform(polygons[meet.all(axis=1)], partial(np.add, turn)))
    return np.concatenate(found)
