"""What the names and CF attributes of xarray variables say: axes, packing, dates and spacing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from saredge.geo.grid import TOLERANCE, Transform

Variables = Mapping[str, xr.Variable]
"""Variables by name or path, with their values as they are stored."""

MAP_AXES = (("y", "lat", "latitude", "northing"), ("x", "lon", "longitude", "easting"))
_ROWS = ("azimuth_time", "azimuth", "line", "row", "rows")
_RANGES = ("ground_range", "slant_range_time", "slant_range", "range")
_COLUMNS = (*_RANGES, "pixel", "sample", "column", "col", "cols")
_BANDS = ("band", "bands", "channel", "time", "date", "pol", "polarization", "polarisation")
_CF_AXES = (
    ("Y", "projection_y_coordinate", "latitude", "grid_latitude", "degrees_north"),
    ("X", "projection_x_coordinate", "longitude", "grid_longitude", "degrees_east"),
)
_MOST_TRAILING = 32


def image_axes(image: xr.Variable, coords: Variables) -> tuple[int, int]:
    """The axes of the rows and columns: by CF attributes, else by name, else by their lengths."""
    attrs = [coords[dim].attrs if dim in coords else {} for dim in map(str, image.dims)]
    stated = [{str(each.get(key)) for key in ("axis", "standard_name", "units")} for each in attrs]
    names = [{str(dim).lower()} for dim in image.dims]
    for words, known in (
        (stated, _CF_AXES),
        (names, (MAP_AXES[0] + _ROWS, MAP_AXES[1] + _COLUMNS)),
    ):
        rows, columns = ([n for n, own in enumerate(words) if own & {*some}] for some in known)
        if len(rows) == len(columns) == 1:
            return rows[0], columns[0]
    axes = [axis for axis, name in enumerate(names) if name.isdisjoint(_BANDS)]
    axes = axes if len(axes) > 1 else list(range(image.ndim))
    row, column = likely_axes(tuple(image.shape[axis] for axis in axes))
    return axes[row], axes[column]


def likely_axes(shape: tuple[int, ...]) -> tuple[int, int]:
    """The axes of the rows and columns: the last two, unless a short axis of bands follows."""
    last = len(shape) - 1
    if last > 1 and shape[last] <= _MOST_TRAILING and shape[last] < min(shape[last - 2 : last]):
        last -= 1
    return last - 1, last


def unpacked(variable: xr.Variable) -> Any:
    """The scaled values, with NaN for the fill, as float64: xarray may choose float32."""
    stored, attrs = variable.values, variable.attrs
    fill = np.asarray(attrs.get("_FillValue", np.nan))
    values = np.where(stored == fill if fill.dtype.kind in "iuf" else False, np.nan, stored)
    return values.astype(float) * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)


def dates(variable: xr.Variable) -> Any:
    """The values as dates if they count time since one, and else as they are."""
    if " since " not in str(variable.attrs.get("units")) or variable.dtype.kind == "M":
        return variable.values
    stored = xr.Dataset({"dates": (variable.dims, variable.values, variable.attrs)})
    return xr.decode_cf(stored)["dates"].values


def spacing(centres: Any, stated: Any = None) -> float | None:
    """The step of evenly spaced coordinates, or None if they are uneven."""
    if centres.dtype.kind not in "iuf":
        return None
    if centres.size == 1:
        return float(stated) if stated else None
    even, step = np.linspace(float(centres[0]), float(centres[-1]), centres.size, retstep=True)
    slack = TOLERANCE * abs(step) + 2 * np.spacing(np.abs(centres).max())
    return float(step) if np.abs(centres - even).max() <= slack else None


def axes_transform(y: Any, x: Any, stated: Transform | None = None) -> Transform | None:
    """The transform of evenly spaced pixel centres. A single one takes its step from `stated`."""
    across, down = spacing(x, stated and stated[0]), spacing(y, stated and stated[4])
    if not (across and down):
        return None
    return across, 0.0, float(x[0]) - across / 2, 0.0, down, float(y[0]) - down / 2
