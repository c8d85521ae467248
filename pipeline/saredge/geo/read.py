"""The grid of a labelled array, from the CF, GeoZarr, GDAL and EOPF conventions."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from posixpath import dirname, join
from typing import Any

import numpy as np

from saredge.errors import InputError
from saredge.geo.control_points import control_points, lattice
from saredge.geo.eopf import eopf_points
from saredge.geo.grid import (
    IDENTITY,
    TOLERANCE,
    ControlPoint,
    Grid,
    Transform,
    Variable,
    likely_axes,
    same_transform,
)
from saredge.geo.stackstac import corner_shift

Variables = Mapping[str, Variable]
"""By path from the root of their store."""

_MAP_AXES = (("y", "lat", "latitude", "northing"), ("x", "lon", "longitude", "easting"))
_RADAR_AXES = (
    ("azimuth_time", "azimuth", "line", "row", "rows"),
    (
        "ground_range",
        "slant_range_time",
        "slant_range",
        "range",
        "pixel",
        "sample",
        "column",
        "col",
        "cols",
    ),
)
_BAND_AXES = ("band", "bands", "channel", "time", "date", "pol", "polarization", "polarisation")
_CF_AXES = (
    {"Y", "projection_y_coordinate", "latitude", "grid_latitude", "degrees_north"},
    {"X", "projection_x_coordinate", "longitude", "grid_longitude", "degrees_east"},
)
_CRS_KEYS = ("crs_wkt", "spatial_ref", "wkt", "proj:wkt2", "proj:code", "proj:projjson")
_CODE_KEYS = ("proj:epsg", "crs", "epsg")
_STALE_POINTS = (
    "the control points reach past the image: if it was cut or thinned in xarray, which does not "
    "move them, they are wrong"
)


def image_axes(variable: Variable) -> tuple[int, int]:
    """The axes of the rows and columns: as stated, else by name, else by their lengths."""
    if variable.axes:
        return variable.axes
    names = [name.lower() for name in variable.dims]
    rows, columns = (
        [axis for axis, name in enumerate(names) if name in on_map + in_radar]
        for on_map, in_radar in zip(_MAP_AXES, _RADAR_AXES, strict=True)
    )
    if len(rows) == len(columns) == 1:
        return rows[0], columns[0]
    axes = [axis for axis, name in enumerate(names) if name not in _BAND_AXES]
    axes = axes if len(axes) > 1 else list(range(len(names)))
    row, column = likely_axes(tuple(variable.values.shape[axis] for axis in axes))
    return axes[row], axes[column]


def oriented(path: str, variables: Variables) -> Variable:
    """The variable at `path`, with the axes that the CF attributes of its coordinates name."""
    image, words = variables[path], []
    for dim in image.dims:
        attrs = coord.attrs if (coord := nearest(variables, dirname(path), dim)) else {}
        words.append({str(attrs.get(key)) for key in ("axis", "standard_name", "units")})
    rows, columns = ([n for n, found in enumerate(words) if found & cf] for cf in _CF_AXES)
    return image._replace(axes=(rows[0], columns[0])) if len(rows) == len(columns) == 1 else image


def read_grid(path: str, variables: Variables, group_attrs: Mapping[str, Any]) -> Grid:
    """The grid of the variable at `path`. No transform is given to an image that has none."""
    image, group = variables[path], dirname(path)
    row, column = image_axes(image)
    dims = image.dims[row], image.dims[column]
    shape = image.values.shape[row], image.values.shape[column]
    names = (str(image.attrs.get("grid_mapping")).partition(":")[0], "spatial_ref", "crs")
    mapping = next(filter(None, (nearest(variables, group, name) for name in names)), None)
    attrs = {**group_attrs, **image.attrs, **(mapping.attrs if mapping else {})}
    if (code := nearest(variables, group, "epsg")) and not code.dims:  # as stackstac keeps it
        attrs["epsg"] = np.asarray(code.values[...]).item()
    grid = Grid(shape, dims, _crs(attrs), rpcs=_parsed(attrs.get("rpcs")))
    grid = replace(grid, coords=_axis_coords(grid, variables, group))
    if gcps := _stated_points(attrs):
        return replace(grid, gcps=gcps, remark=_STALE_POINTS if _overhang(gcps, shape) else "")
    grid = _centred(grid, attrs, cube="spec" in attrs or bool(code and not code.dims))
    if len(grid.coords) < 2 and _stated_shape(attrs) not in (None, shape):
        return replace(grid, remark="it has no x and y, and its transform is for another shape")
    if transform := _transform(grid, attrs, variables, group):
        return replace(grid, transform=None if transform == IDENTITY else transform)
    return _with_points(grid, variables, group)


def _with_points(grid: Grid, variables: Variables, group: str) -> Grid:
    """Place a grid that has no transform by control points, or say why that fails."""

    def gcp(name: str) -> Variable | None:
        return nearest(variables, group, f"conditions/gcp/{name}")

    eopf = eopf_points(grid, partial(nearest, variables, group), gcp)
    if gcps := eopf or _swath_points(grid, variables, group):
        return replace(grid, gcps=gcps, crs=_crs({"crs": "EPSG:4326"}))
    if gcps := _uneven_points(grid):
        return replace(grid, gcps=gcps)
    if gcp("latitude"):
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
    if not (fitted := _from_axes(grid, stated)):
        return grid
    shift, remark = corner_shift(fitted, stated, cube)
    coords = {
        dim: coord._replace(values=coord.values + by) if by else coord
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


def nearest(variables: Variables, group: str, name: str) -> Variable | None:
    """The variable of that name in the group, or in the closest group above it."""
    if (found := variables.get(join(group, name))) or not group:
        return found
    return nearest(variables, dirname(group), name)


def _axis_coords(grid: Grid, variables: Variables, group: str) -> dict[str, Variable]:
    found = ((dim, nearest(variables, group, dim)) for dim in grid.dims)
    return {
        dim: Variable((dim,), np.asarray(coord.values[...]), coord.attrs)
        for (dim, coord), size in zip(found, grid.shape, strict=True)
        if coord and coord.values.shape == (size,)
    }


def _crs(attrs: Mapping[str, Any]) -> str | None:
    stated = [attrs.get(key) for key in _CRS_KEYS + _CODE_KEYS] + [attrs.get("_CRS", {}).get("wkt")]
    text = next(filter(None, stated), None)
    if text is None and "grid_mapping_name" not in attrs:
        return None
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return (CRS.from_user_input(text) if text else CRS.from_cf(dict(attrs))).to_wkt()
    except (CRSError, KeyError) as error:
        raise InputError(f"the image's CRS cannot be understood: {error}") from None


def _transform(
    grid: Grid, attrs: Mapping[str, Any], variables: Variables, group: str
) -> Transform | None:
    """Coordinates outrank attributes, which go stale when an image is cropped or thinned."""
    stated = _stated_transform(attrs)
    if stated and (stated[1] or stated[3]):
        centres = [nearest(variables, group, name) for name in ("xc", "yc")]
        found = _from_centres(grid, *centres) or stated
    elif len(grid.coords) < 2:
        return stated
    elif not (stated or grid.crs or _on_map(grid)) or not (fitted := _from_axes(grid, stated)):
        return None
    else:
        found = fitted
    return stated if stated and same_transform(stated, found, grid.shape) else found


def _on_map(grid: Grid) -> bool:
    """Row and column numbers are no map coordinates, whatever they are called."""
    named = all(dim.lower() in names for dim, names in zip(grid.dims, _MAP_AXES, strict=True))
    counted = (np.array_equal(c.values, np.arange(c.values.size)) for c in grid.coords.values())
    return named and not all(counted)


def _stated_transform(attrs: Mapping[str, Any]) -> Transform | None:
    if "GeoTransform" in attrs:
        text = attrs["GeoTransform"]
        c, a, b, f, d, e = map(float, text.split() if isinstance(text, str) else text)
        return a, b, c, d, e, f
    for key in ("spatial:transform", "proj:transform", "transform"):
        if np.shape(attrs.get(key, ())) in ((6,), (9,)):
            a, b, c, d, e, f = map(float, tuple(attrs[key])[:6])
            shift = 0.5 if attrs.get("spatial:registration") == "node" else 0.0
            return a, b, c - shift * (a + b), d, e, f - shift * (d + e)
    return None


def _from_axes(grid: Grid, stated: Transform | None) -> Transform | None:
    y, x = _map_axes(grid)
    across, down = spacing(x, stated and stated[0]), spacing(y, stated and stated[4])
    if not (across and down):
        return None
    return across, 0.0, float(x[0]) - across / 2, 0.0, down, float(y[0]) - down / 2


def _map_axes(grid: Grid) -> list[Any]:
    """CF allows kilometres with a CRS in metres, as in many sea-ice grids."""
    metres = bool(grid.crs and "kilomet" not in grid.crs)
    stored = (grid.coords[dim] for dim in grid.dims)
    coords = (c._replace(values=c.unpacked(c.values)) if _packed(c) else c for c in stored)
    return [c.values * 1e3 if metres and c.attrs.get("units") == "km" else c.values for c in coords]


def _packed(variable: Variable) -> bool:
    return "scale_factor" in variable.attrs or "add_offset" in variable.attrs


def spacing(centres: Any, stated: Any = None) -> float | None:
    """The step of evenly spaced coordinates."""
    if centres.dtype.kind not in "iuf":
        return None
    if centres.size == 1:
        return float(stated) if stated else None
    even, step = np.linspace(float(centres[0]), float(centres[-1]), centres.size, retstep=True)
    slack = TOLERANCE * abs(step) + 2 * np.spacing(np.abs(centres).max())
    return float(step) if np.abs(centres - even).max() <= slack else None


def _from_centres(grid: Grid, xc: Variable | None, yc: Variable | None) -> Transform | None:
    """rioxarray keeps the pixel centres of a rotated grid in two full arrays."""
    if not (xc and yc and min(grid.shape) > 1):
        return None
    terms: list[float] = []
    for centres in (xc, yc):
        corners = _sampled(centres, grid, [0, grid.shape[0] - 1], [0, grid.shape[1] - 1])
        across = (corners[0, 1] - corners[0, 0]) / (grid.shape[1] - 1)
        down = (corners[1, 0] - corners[0, 0]) / (grid.shape[0] - 1)
        terms += map(float, (across, down, corners[0, 0] - (across + down) / 2))
    return tuple(terms)


def _sampled(variable: Variable, grid: Grid, rows: Any, columns: Any) -> Any:
    """Some values of a coordinate array of the image's own shape."""
    swapped = variable.dims != grid.dims
    windows = ((slice(None), row) if swapped else (row, slice(None)) for row in rows)
    return variable.unpacked(np.array([np.asarray(variable.values[at])[columns] for at in windows]))


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _stated_points(attrs: Mapping[str, Any]) -> tuple[ControlPoint, ...]:
    """rioxarray's GeoJSON."""
    features = _parsed(attrs.get("gcps", {})).get("features", ())
    places = ((f["properties"], f["geometry"]["coordinates"]) for f in features)
    return tuple(ControlPoint(at["row"], at["col"], *ground) for at, ground in places)


def _swath_points(grid: Grid, variables: Variables, group: str) -> tuple[ControlPoint, ...]:
    """From arrays that give every pixel's longitude and latitude."""
    for names in (("longitude", "latitude"), ("lon", "lat")):
        found = [nearest(variables, group, name) for name in names]
        ground = [v for v in found if v and sorted(v.dims) == sorted(grid.dims)]
        if len(ground) == 2:
            rows, columns = lattice(grid.shape)
            x, y = (_sampled(variable, grid, rows, columns) for variable in ground)
            y[np.abs(y) > 90] = np.nan
            return control_points(rows[:, None] + 0.5, columns + 0.5, x, y)
    return ()


def _uneven_points(grid: Grid) -> tuple[ControlPoint, ...]:
    """From map coordinates that no transform can give."""
    if not (grid.crs and _has_map_axes(grid)):
        return ()
    rows, columns = lattice(grid.shape)
    y, x = _map_axes(grid)
    return control_points(rows[:, None] + 0.5, columns + 0.5, x[columns], y[rows, None])
