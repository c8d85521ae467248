"""The control points of Sentinel-1 in the EOPF layout, on the rows and columns of its image.

A burst or a crop keeps the points of its whole swath, so they are tied to the image through a
coordinate that both have. A point on line n gets row n, as in GDAL's reading of a SAFE product.
"""

from typing import Any

import numpy as np
import xarray as xr

from saredge.geo.cf import Variables, dates, unpacked
from saredge.geo.control_points import control_points
from saredge.geo.grid import ControlPoint, Grid

_GROUP = "conditions/gcp/"
_POLARISATION = ("polarization", "polarisation")
_SAME_ROW = 2.0
"""A point's own time differs from its line's by a fraction of a row across the swath."""


def eopf_points(grid: Grid, image: Variables) -> tuple[ControlPoint, ...]:
    """The points of `conditions/gcp`: none if nothing says where the image lies among them."""
    gcp = {name.removeprefix(_GROUP): image[name] for name in image if name.startswith(_GROUP)}
    rows, columns = (_places(grid, axis, image, gcp) for axis in (0, 1))
    if not ("longitude" in gcp and "latitude" in gcp) or columns is None:
        return ()
    if grid.dims[1] == "slant_range_time":
        rows = _burst_rows(grid, image, gcp, rows)
    if rows is None:
        return ()
    ground = (gcp[name] for name in ("longitude", "latitude", "height") if name in gcp)
    return control_points(rows, columns, *(_values(each, grid) for each in ground))


def _places(grid: Grid, axis: int, image: Variables, gcp: Variables) -> Any:
    """The points' rows (axis 0) or columns: by line or pixel, else by time or range."""
    name, dim, size = ("line", "pixel")[axis], grid.dims[axis], grid.shape[axis]
    numbers = _values(gcp.get(name), grid, axis)
    if numbers is not None and (found := _index(numbers - 0.5, image.get(name), size)) is not None:
        return found + 0.5
    if (found := _index(_values(gcp.get(dim), grid, axis), image.get(dim), size)) is not None:
        return found
    # Bare numbers hold only for the whole image, which they then span.
    whole = numbers is not None and np.nanmax(numbers) <= 1.1 * size
    return numbers if whole else None


def _burst_rows(grid: Grid, image: Variables, gcp: Variables, rows: Any) -> Any:
    """The points' rows by their own times, where these agree with the burst's first line.

    Bursts overlap by a tenth, so the next burst's first line lies 2 km before this one's end.
    """
    timed = _index(
        _values(gcp.get("azimuth_time_gcp"), grid), image.get(grid.dims[0]), grid.shape[0]
    )
    if timed is None or rows is None:
        return rows if timed is None else timed
    apart = np.abs(timed - rows)
    if np.nanmax(apart) < _SAME_ROW:
        return rows
    if not ("line" in image and "line" in gcp):
        return timed
    before = np.broadcast_to(np.where(rows <= 0.5, rows, -np.inf), apart.shape)
    return timed if apart.flat[before.argmax()] < _SAME_ROW else rows


def _index(values: Any, axis: xr.Variable | None, size: int) -> Any:
    """Where values lie along an evenly spaced coordinate, or beyond it; None if it is unfit."""
    if values is None or axis is None or axis.shape != (size,) or size < 2:
        return None
    steps = _decoded(axis)
    if steps.dtype.kind != values.dtype.kind or steps[0] == steps[-1]:
        return None
    along, found = ((v - steps[0]) / (steps[-1] - steps[0]) * (size - 1) for v in (steps, values))
    return found.round(6) if np.abs(along - np.arange(size)).max() < 0.25 else None


def _values(variable: xr.Variable | None, grid: Grid, axis: int | None = None) -> Any:
    """The values of one polarisation, shaped to broadcast over the lattice of points."""
    if variable is None:
        return None
    first = tuple(0 if dim in _POLARISATION else slice(None) for dim in variable.dims)
    values = _decoded(variable)[first]
    dims = tuple(dim for dim in variable.dims if dim not in _POLARISATION)
    if dims == grid.dims[::-1]:
        return values.T
    return values[:, None] if axis == 0 and dims == grid.dims[:1] else values


def _decoded(variable: xr.Variable) -> Any:
    """The values as dates or floats. Each group counts its times from a date of its own."""
    return values if (values := dates(variable)).dtype.kind == "M" else unpacked(variable)
