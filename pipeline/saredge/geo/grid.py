"""Where an image's pixels lie."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import rasterio.crs
import xarray as xr
from affine import Affine
from pyproj import CRS
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from saredge.core.geometry import Shape

Transform = tuple[float, ...]
"""(a, b, c, d, e, f): x = a·column + b·row + c and y = d·column + e·row + f, at pixel corners."""
IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
TOLERANCE = 0.02
"""Places that differ by less than this many pixels are the same."""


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
    """The CRS of the transform, or else of the control points, as WKT."""
    transform: Transform | None = None
    gcps: tuple[ControlPoint, ...] = ()
    rpcs: Mapping[str, Any] | None = None
    coords: Mapping[str, xr.Variable] = field(default_factory=dict, compare=False, repr=False)
    """The source's own coordinate arrays."""
    remark: str = field(default="", compare=False, repr=False)
    """For the user: why the grid is unplaced, or what is unsure about its place."""

    @property
    def placed(self) -> bool:
        return bool(self.transform or self.gcps or self.rpcs)

    @property
    def rotated(self) -> bool:
        return self.transform is not None and bool(self.transform[1] or self.transform[3])

    @property
    def affine(self) -> Affine:
        """The transform, or the identity if there is none."""
        return Affine(*self.transform or IDENTITY)

    def corners(self) -> tuple[ControlPoint, ...]:
        """The image's corners, placed by its transform."""
        places = product((0, self.shape[0]), (0, self.shape[1]))
        return tuple(ControlPoint(row, col, *self.affine @ (col, row)) for row, col in places)

    def rasterio_gcps(self) -> list[GroundControlPoint]:
        """The control points as rasterio takes them, numbered from 1."""
        return [GroundControlPoint(*p, id=str(n), info="") for n, p in enumerate(self.gcps, 1)]

    def profile(self) -> dict[str, Any]:
        """The keywords that give this grid to `rasterio.open(..., "w")`."""
        return {
            "height": self.shape[0],
            "width": self.shape[1],
            "crs": rasterio.crs.CRS.from_wkt(self.crs) if self.crs else rasterio.crs.CRS(),
            "transform": self.affine if self.transform else None,
            "gcps": self.rasterio_gcps() or None,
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
    """Whether two texts describe one CRS, whatever the order of its axes."""
    return one == other or CRS(one).equals(other, ignore_axis_order=True)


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
    crs = CRS(wkt)
    code = crs.to_authority()
    return ":".join(code) if code else crs.to_string()[:200]
