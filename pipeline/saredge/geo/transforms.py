"""Between pixels and the ground: by a grid's transform, else its control points, else its RPCs.

Points are rows of (column, row), counted from the image's corner, or of (x, y).
"""

from functools import lru_cache
from typing import Any

import numpy as np
from pyproj import CRS, Geod, Proj, Transformer
from pyproj.exceptions import ProjError
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer

from saredge.errors import InputError
from saredge.geo.grid import IDENTITY, Grid, same_crs
from saredge_kernels.arrays import Doubles

_DISTORTION = 0.01
"""The error of scale up to which a projection's own metres are taken. UTM stays within it."""


def ground_crs(grid: Grid) -> str | None:
    """The CRS of the points that `to_ground` gives."""
    if grid.transform or grid.gcps:
        return grid.crs
    return "EPSG:4326" if grid.rpcs else None


def to_ground(grid: Grid, points: Doubles) -> Doubles:
    """Place points of the image on the ground. Without georeferencing they stay as they are."""
    columns, rows = points.T
    if grid.transform or not grid.placed:
        return np.column_stack(grid.affine @ (columns, rows))
    fit, height = _fit(grid)
    with fit:
        return np.column_stack(fit.xy(rows, columns, height, offset="ul"))


def to_pixels(grid: Grid, points: Doubles) -> Doubles:
    """Find points of the ground in the image: the inverse of `to_ground`."""
    if grid.transform or not grid.placed or not len(points):
        # With the origin taken off first, a point on a pixel's centre stays on it; not by ~affine.
        a, b, c, d, e, f = grid.transform or IDENTITY
        x, y = (points - (c, f)).T
        area = grid.affine.determinant
        return np.column_stack([(e * x - b * y) / area, (a * y - d * x) / area])
    fit, height = _fit(grid)
    with fit:
        return np.column_stack(fit.rowcol(*points.T, height, op=np.positive)[::-1])


def pixel_areas(grid: Grid, points: Doubles) -> Doubles | None:
    """The square metres that a pixel covers at each point of the image, if that is known."""
    if not (name := ground_crs(grid)):
        return None
    corners = [to_ground(grid, points + step) for step in ((0, 0), (1, 0), (0, 1))]
    if flat := equal_area(grid):
        corners = [np.column_stack(flat.transform(*each.T)) for each in corners]
    unit = 1 if flat else CRS(name).axis_info[0].unit_conversion_factor
    across, down = corners[1] - corners[0], corners[2] - corners[0]
    areas: Doubles = np.abs(across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]) * unit**2
    return areas


def equal_area(grid: Grid) -> Transformer | None:
    """From the ground to metres that give areas on the ellipsoid, if the grid's own do not."""
    if not (found := _distortion(grid, "areal_scale")):
        return None
    crs, ellipsoid, (longitude, latitude) = found
    kind = {"proj": "cea"} if crs.is_geographic else {"proj": "laea", "lat_0": latitude}
    flat = Proj(kind | {"a": ellipsoid.a, "b": ellipsoid.b, "lon_0": longitude})
    return Transformer.from_crs(crs, flat.crs, always_xy=True)


def geodesics(grid: Grid) -> tuple[Transformer, Geod] | None:
    """The way to degrees and their ellipsoid, if the grid's own units do not give true lengths."""
    if not (found := _distortion(grid, "tissot_semimajor", "tissot_semiminor")):
        return None
    crs, ellipsoid, _ = found
    return Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True), ellipsoid


def _distortion(grid: Grid, *scales: str) -> tuple[CRS, Geod, tuple[float, float]] | None:
    """The CRS, its ellipsoid and the image's centre in degrees, unless these scales are near 1."""
    crs = CRS(name) if (name := ground_crs(grid)) else None
    if crs is None or crs.geodetic_crs is None or (ellipsoid := crs.get_geod()) is None:
        return None
    places = np.array([(0.5, 0.5), (0, 0), (0, 1), (1, 0), (1, 1)]) * grid.shape[::-1]
    try:
        to_degrees = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
        longitudes, latitudes = to_degrees.transform(*to_ground(grid, places).T)
        if not crs.is_geographic:
            factors = Proj(crs).get_factors(longitudes, latitudes)
            if np.allclose([getattr(factors, scale) for scale in scales], 1, rtol=_DISTORTION):
                return None
    except ProjError:  # a projection that cannot be undone
        return None
    centre = longitudes[0], latitudes[0]
    return (crs, ellipsoid, centre) if np.isfinite(centre).all() else None


def reproject(points: Doubles, source: str | None, target: str | None) -> Doubles:
    """Move points from one CRS to another. A missing CRS is taken to be the other."""
    if not (source and target) or same_crs(source, target):
        return points
    return np.column_stack(_transformer(source, target).transform(*points.T))


def nearest_turn(longitudes: Doubles, centre: float) -> Doubles:
    """Longitudes within half a turn of the centre: a scene across the antimeridian stays whole."""
    turns: Doubles = np.rint((longitudes - centre) / 360)
    return longitudes - 360 * turns


@lru_cache(maxsize=8)
def is_geographic(crs: str | None) -> bool:
    return bool(crs and CRS(crs).is_geographic)


@lru_cache(maxsize=8)
def _transformer(source: str, target: str) -> Any:
    return Transformer.from_crs(source, target, always_xy=True)


def _fit(grid: Grid) -> tuple[Any, float]:
    """A rasterio transformer, and the height at which to use it."""
    if not grid.gcps:
        model = RPC(**(grid.rpcs or {}))
        return RPCTransformer(model, RPC_PIXEL_ERROR_THRESHOLD=1e-3), model.height_off
    rows, columns, x, y, _ = np.array(grid.gcps, float).T
    if np.linalg.matrix_rank([rows - rows[0], columns - columns[0]]) < 2:
        raise InputError(f"the {len(rows)} control points lie on one line: give three that do not")
    x = nearest_turn(x, x[0]) if is_geographic(grid.crs) else x
    points = [GroundControlPoint(*point) for point in zip(rows, columns, x, y, strict=True)]
    return GCPTransformer(points, tps=True), 0.0
