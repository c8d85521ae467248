"""Reads the grid of an xarray variable, from the CF, GeoZarr, GDAL and EOPF conventions."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from affine import Affine
from pyproj import CRS
from pyproj.exceptions import CRSError

from saredge.errors import InputError
from saredge.geo.cf import MAP_AXES, Variables, axes_transform, image_axes, unpacked
from saredge.geo.control_points import control_points, lattice
from saredge.geo.eopf import eopf_points
from saredge.geo.grid import IDENTITY, ControlPoint, Grid, Transform, same_transform
from saredge.geo.stackstac import corner_shift

_CRS_KEYS = ("crs_wkt", "spatial_ref", "wkt", "proj:wkt2", "proj:code", "proj:projjson")
_CODE_KEYS = ("proj:epsg", "crs", "epsg")
_STALE_POINTS = (
    "the control points reach past the image: if it was cut or thinned in xarray, which does not "
    "move them, they are wrong"
)


def read_grid(image: xr.Variable, coords: Variables, group_attrs: Mapping[str, Any]) -> Grid:
    """The grid of an image, given the variables that its group can see.

    rioxarray would give a transform to an image that has none, and fit one to uneven axes.
    """
    row, column = image_axes(image, coords)
    dims = str(image.dims[row]), str(image.dims[column])
    shape = image.shape[row], image.shape[column]
    names = (str(image.attrs.get("grid_mapping")).partition(":")[0], "spatial_ref", "crs")
    mapping = next((coords[name].attrs for name in names if name in coords), {})
    attrs = {**group_attrs, **image.attrs, **mapping}
    if coded := "epsg" in coords and not coords["epsg"].dims:  # as stackstac keeps it
        attrs["epsg"] = coords["epsg"].values.item()
    axes = {
        dim: xr.Variable(dim, coords[dim].values, coords[dim].attrs)
        for dim, size in zip(dims, shape, strict=True)
        if dim in coords and coords[dim].shape == (size,)
    }
    grid = Grid(shape, dims, _crs(attrs), rpcs=_parsed(attrs.get("rpcs")), coords=axes)
    if gcps := _stated_points(attrs):
        return replace(grid, gcps=gcps, remark=_STALE_POINTS if _overhang(gcps, shape) else "")
    grid = _centred(grid, attrs, cube="spec" in attrs or coded)
    if len(grid.coords) < 2 and _stated_shape(attrs) not in (None, shape):
        return replace(grid, remark="it has no x and y, and its transform is for another shape")
    if transform := _transform(grid, attrs, coords):
        return replace(grid, transform=None if transform == IDENTITY else transform)
    return _with_points(grid, coords)


def _with_points(grid: Grid, coords: Variables) -> Grid:
    """Place a grid that has no transform by control points, or say why that fails."""

    if gcps := eopf_points(grid, coords) or _swath_points(grid, coords):
        return replace(grid, gcps=gcps, crs=_crs({"crs": "EPSG:4326"}))
    if gcps := _uneven_points(grid):
        return replace(grid, gcps=gcps)
    if "conditions/gcp/latitude" in coords:
        why = "no line, pixel, time or range ties the points of conditions/gcp to the image"
    elif grid.dims[0] == "azimuth_time":
        why = "it is in radar geometry without conditions/gcp: give the whole product or tree"
    else:
        why = "its x and y are uneven and have no CRS" if _has_map_axes(grid) else ""
    return replace(grid, remark=why)


def _has_map_axes(grid: Grid) -> bool:
    return len(grid.coords) == 2 and _on_map(grid)


def _centred(grid: Grid, attrs: Mapping[str, Any], cube: bool) -> Grid:
    """The grid with x and y at pixel centres, if they label corners."""
    # rioxarray's write_transform drops the attribute, and takes the corners for centres.
    original = getattr(attrs.get("spec"), "transform", attrs.get("transform", ()))
    stated = _stated_transform({"transform": original})
    if not _has_map_axes(grid) or (not stated and _stated_transform(attrs)):
        return grid
    if not (fitted := _fitted(grid, stated)):
        return grid
    shift, remark = corner_shift(fitted, stated, cube)
    coords = {
        dim: coord.copy(data=coord.values + by) if by else coord
        for (dim, coord), by in zip(grid.coords.items(), shift[::-1], strict=True)
    }
    return replace(grid, coords=coords, remark=remark)


def _stated_shape(attrs: Mapping[str, Any]) -> tuple[int, ...] | None:
    """The shape for which the stated transform holds: an array that was cut has another."""
    if "GeoTransform" in attrs or not _stated_transform(attrs):
        return None
    shape = attrs.get("spatial:shape", attrs.get("proj:shape"))
    shape = getattr(attrs.get("spec"), "shape", shape)
    return None if shape is None else tuple(map(int, shape))


def _overhang(gcps: tuple[ControlPoint, ...], shape: tuple[int, int]) -> bool:
    """Whether points that start at the image's corner end well past it, as after a cut."""
    places = np.array(gcps)[:, :2]
    return bool((np.abs(places.min(0)) <= 1).all() and (places.max(0) > np.add(shape, 2)).any())


def _crs(attrs: Mapping[str, Any]) -> str | None:
    stated = [attrs.get(key) for key in _CRS_KEYS + _CODE_KEYS] + [attrs.get("_CRS", {}).get("wkt")]
    text = next(filter(None, stated), None)
    if text is None and "grid_mapping_name" not in attrs:
        return None
    try:
        return (CRS.from_user_input(text) if text else CRS.from_cf(dict(attrs))).to_wkt()
    except (CRSError, KeyError) as error:
        raise InputError(f"the image's CRS cannot be understood: {error}") from None


def _transform(grid: Grid, attrs: Mapping[str, Any], coords: Variables) -> Transform | None:
    """The transform: from coordinates before attributes, which go stale when an image is cut."""
    stated = _stated_transform(attrs)
    if stated and (stated[1] or stated[3]):
        found = _from_centres(grid, coords) or stated
    elif len(grid.coords) < 2:
        return stated
    elif not (stated or grid.crs or _on_map(grid)) or not (fitted := _fitted(grid, stated)):
        return None
    else:
        found = fitted
    return stated if stated and same_transform(stated, found, grid.shape) else found


def _on_map(grid: Grid) -> bool:
    """Whether the axes are map coordinates. Row and column numbers are none, by any name."""
    named = all(dim.lower() in names for dim, names in zip(grid.dims, MAP_AXES, strict=True))
    counted = (np.array_equal(c.values, np.arange(c.values.size)) for c in grid.coords.values())
    return named and not all(counted)


def _stated_transform(attrs: Mapping[str, Any]) -> Transform | None:
    if "GeoTransform" in attrs:
        text = attrs["GeoTransform"]
        terms = map(float, text.split() if isinstance(text, str) else text)
        return tuple(Affine.from_gdal(*terms))[:6]
    for key in ("spatial:transform", "proj:transform", "transform"):
        if np.shape(attrs.get(key, ())) in ((6,), (9,)):
            a, b, c, d, e, f = map(float, tuple(attrs[key])[:6])
            shift = 0.5 if attrs.get("spatial:registration") == "node" else 0.0
            return a, b, c - shift * (a + b), d, e, f - shift * (d + e)
    return None


def _fitted(grid: Grid, stated: Transform | None) -> Transform | None:
    y, x = (_map_axis(grid, dim) for dim in grid.dims)
    return axes_transform(y, x, stated)


def _map_axis(grid: Grid, dim: str) -> Any:
    """A coordinate in the CRS's units. Many sea-ice grids have kilometres with a CRS in metres."""
    coord, metres = grid.coords[dim], bool(grid.crs and "kilomet" not in grid.crs)
    values = (
        unpacked(coord) if coord.attrs.keys() & {"scale_factor", "add_offset"} else coord.values
    )
    return values * 1e3 if metres and coord.attrs.get("units") == "km" else values


def _from_centres(grid: Grid, coords: Variables) -> Transform | None:
    """The transform of a rotated grid, whose pixel centres rioxarray keeps in two full arrays."""
    if not ("xc" in coords and "yc" in coords and min(grid.shape) > 1):
        return None
    terms: list[float] = []
    for centres in (coords["xc"], coords["yc"]):
        corners = _sampled(centres, grid, [0, grid.shape[0] - 1], [0, grid.shape[1] - 1])
        across = (corners[0, 1] - corners[0, 0]) / (grid.shape[1] - 1)
        down = (corners[1, 0] - corners[0, 0]) / (grid.shape[0] - 1)
        terms += map(float, (across, down, corners[0, 0] - (across + down) / 2))
    return tuple(terms)


def _sampled(variable: xr.Variable, grid: Grid, rows: Any, columns: Any) -> Any:
    """Some values of a coordinate array of the image's own shape."""
    return np.array([unpacked(variable.isel({grid.dims[0]: row}))[columns] for row in rows])


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _stated_points(attrs: Mapping[str, Any]) -> tuple[ControlPoint, ...]:
    """The control points that rioxarray keeps as GeoJSON."""
    features = _parsed(attrs.get("gcps", {})).get("features", ())
    places = ((f["properties"], f["geometry"]["coordinates"]) for f in features)
    return tuple(ControlPoint(at["row"], at["col"], *ground) for at, ground in places)


def _swath_points(grid: Grid, coords: Variables) -> tuple[ControlPoint, ...]:
    """Control points from arrays that give every pixel's longitude and latitude."""
    for names in (("longitude", "latitude"), ("lon", "lat")):
        ground = [coords[n] for n in names if n in coords and {*coords[n].dims} == {*grid.dims}]
        if len(ground) == 2:
            rows, columns = lattice(grid.shape)
            x, y = (_sampled(variable, grid, rows, columns) for variable in ground)
            y[np.abs(y) > 90] = np.nan
            return control_points(rows[:, None] + 0.5, columns + 0.5, x, y)
    return ()


def _uneven_points(grid: Grid) -> tuple[ControlPoint, ...]:
    """Control points from map coordinates that no transform can give."""
    if not (grid.crs and _has_map_axes(grid)):
        return ()
    rows, columns = lattice(grid.shape)
    y, x = (_map_axis(grid, dim) for dim in grid.dims)
    return control_points(rows[:, None] + 0.5, columns + 0.5, x[columns], y[rows, None])
