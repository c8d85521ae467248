"""Where an image's pixels lie."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from saredge.core.geometry import Shape

Transform = tuple[float, ...]
"""(a, b, c, d, e, f): x = a·column + b·row + c and y = d·column + e·row + f, at pixel corners."""
IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
TOLERANCE = 0.02
"""Places that differ by less than this many pixels are the same."""
_MOST_TRAILING = 32


class Variable(NamedTuple):
    """A labelled array of Zarr, NetCDF or xarray, as it is stored."""

    dims: tuple[str, ...]
    values: Any
    attrs: Mapping[str, Any]
    chunks: tuple[int, ...] | None = None
    axes: tuple[int, int] | None = None
    """Of the rows and columns, where the coordinates say which they are."""

    def named(self) -> "Variable":
        """With names for its dimensions, if it has none."""
        shape = self.values.shape
        if len(self.dims) == len(shape):
            return self
        names = dict(zip(likely_axes(shape), "yx", strict=True)) if len(shape) > 1 else {}
        return self._replace(dims=tuple(names.get(n, f"band_{n}") for n in range(len(shape))))

    def unpacked(self, stored: Any) -> Any:
        """Some of its stored numbers as floats, scaled as CF says, with NaN for the fill value."""
        fill = np.asarray(self.attrs.get("_FillValue", np.nan))
        values = np.where(stored == fill if fill.dtype.kind in "iuf" else False, np.nan, stored)
        scale, offset = self.attrs.get("scale_factor", 1), self.attrs.get("add_offset", 0)
        return values.astype(float) * scale + offset


def likely_axes(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns come last, unless a short axis of bands follows them."""
    last = len(shape) - 1
    if last > 1 and shape[last] <= _MOST_TRAILING and shape[last] < min(shape[last - 2 : last]):
        last -= 1
    return last - 1, last


class ControlPoint(NamedTuple):
    """A place in the image, counted from the corner of its first pixel, and on the ground."""

    row: float
    col: float
    x: float
    y: float
    z: float = 0.0


@dataclass(frozen=True)
class Grid:
    """A shape, and whatever georeferencing its source had."""

    shape: Shape
    dims: tuple[str, str] = ("y", "x")
    crs: str | None = None
    """WKT, of the transform or else of the control points."""
    transform: Transform | None = None
    gcps: tuple[ControlPoint, ...] = ()
    rpcs: Mapping[str, Any] | None = None
    coords: Mapping[str, Variable] = field(default_factory=dict, compare=False, repr=False)
    """The source's own coordinate arrays."""
    remark: str = field(default="", compare=False, repr=False)
    """For the user: why the grid is unplaced, or what is unsure about its place."""

    @property
    def placed(self) -> bool:
        return bool(self.transform or self.gcps or self.rpcs)

    @property
    def rotated(self) -> bool:
        return self.transform is not None and bool(self.transform[1] or self.transform[3])

    def corners(self) -> tuple[ControlPoint, ...]:
        """The image's corners, placed by its transform."""
        a, b, c, d, e, f = self.transform or IDENTITY
        return tuple(
            ControlPoint(row, col, a * col + b * row + c, d * col + e * row + f)
            for row in (0, self.shape[0])
            for col in (0, self.shape[1])
        )

    def profile(self) -> dict[str, Any]:
        """The keywords that give this grid to `rasterio.open(..., "w")`."""
        from rasterio import Affine
        from rasterio.control import GroundControlPoint
        from rasterio.crs import CRS
        from rasterio.rpc import RPC

        return {
            "height": self.shape[0],
            "width": self.shape[1],
            "crs": CRS.from_wkt(self.crs) if self.crs else CRS(),
            "transform": Affine(*self.transform) if self.transform else None,
            "gcps": [GroundControlPoint(*p, id=str(n)) for n, p in enumerate(self.gcps, 1)] or None,
            "rpcs": RPC(**self.rpcs) if self.rpcs else None,
        }

    def difference(self, other: "Grid") -> str | None:
        """What keeps two grids from being the same. What only one of them states is no obstacle."""
        if self.shape != other.shape:
            return "shape {}x{} against {}x{}".format(*self.shape, *other.shape)
        if self.crs and other.crs and not same_crs(self.crs, other.crs):
            return f"CRS {_crs_name(self.crs)} against {_crs_name(other.crs)}"
        if self.transform and other.transform:
            return _transform_difference(self.transform, other.transform, self.shape)
        if (self.gcps and other.transform) or (self.transform and other.gcps):
            return "one has control points and the other a transform"
        if self.gcps and other.gcps and not _same_points(self.gcps, other.gcps):
            return "their control points differ"
        if self.rpcs and other.rpcs and self.rpcs != other.rpcs:
            return "their RPCs differ"
        return None


def placement_notes(grid: Grid) -> list[str]:
    """The summary's lines about a grid whose place is unknown or unsure."""
    if not grid.placed:
        why = grid.remark or "no transform, map coordinates, control points or RPCs were found"
        return [f"unplaced: the result is in pixels, since {why}"]
    notes = [f"place: {grid.remark}"] if grid.remark else []
    if not grid.crs and (grid.transform or grid.gcps):
        notes.append("unplaced: the result keeps the input's coordinates, but they have no CRS")
    return notes


def same_crs(one: str, other: str) -> bool:
    if one == other:
        return True
    from pyproj import CRS

    return CRS(one).equals(other, ignore_axis_order=True)


def same_transform(one: Transform, other: Transform, shape: Shape) -> bool:
    """Whether both put the image's corners in the same places."""
    corners = np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]])
    apart = np.hypot(*(np.subtract(one, other).reshape(2, 3) @ corners))
    pixel = min(math.hypot(one[0], one[3]), math.hypot(one[1], one[4]))
    return bool(apart.max() <= TOLERANCE * pixel)


def _transform_difference(one: Transform, other: Transform, shape: Shape) -> str | None:
    if same_transform(one, other, shape):
        return None
    moved = (*other[:2], one[2], *other[3:5], one[5])
    if same_transform(one, moved, shape):
        name, terms = "origin", (2, 5)
    elif one[1] == other[1] and one[3] == other[3]:
        name, terms = "pixel size", (0, 4)
    else:
        name, terms = "rotation", (1, 3)
    first, second = (", ".join(f"{t[i]:.12g}" for i in terms) for t in (one, other))
    return f"the transform's {name} ({first}) against ({second})"


def _same_points(one: tuple[ControlPoint, ...], other: tuple[ControlPoint, ...]) -> bool:
    # Heights are left out: they differ between polarisations of one product.
    return len(one) == len(other) and np.allclose(
        np.array(one)[:, :4], np.array(other)[:, :4], rtol=1e-8, atol=1e-6
    )


def _crs_name(wkt: str) -> str:
    from pyproj import CRS

    crs = CRS(wkt)
    code = crs.to_authority()
    return ":".join(code) if code else crs.to_string()[:200]
