"""Where a window of an image lies on a picture's axes, and how large it is on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS

from saredge.core.geometry import Box
from saredge.geo.grid import Grid
from saredge.geo.transforms import ground_crs, reproject, to_ground, to_pixels
from saredge_kernels.arrays import Doubles

Limits = tuple[float, float]
_SQUARE = 0.005
"""Axes whose units differ by less than this fraction on the ground are drawn at one scale."""


@dataclass(frozen=True)
class Frame:
    """Axes in map coordinates where the grid has a transform, and else in columns and rows."""

    grid: Grid
    window: Box

    @cached_property
    def limits(self) -> tuple[Limits, Limits]:
        """(left, right) and (bottom, top). A map has north up, and an image its first row."""
        box = self.window
        corners = np.array([[box.left, box.right] * 2, [box.bottom] * 2 + [box.top] * 2])
        x, y = self.grid.affine @ corners
        if self.grid.rotated or (self.grid.transform and self.grid.crs):
            return (x.min(), x.max()), (y.min(), y.max())
        return (x[0], x[1]), (y[0], y[2])

    @property
    def spans(self) -> Doubles:
        """The axes' width and height, in their own units."""
        return np.asarray(np.abs(np.diff(self.limits)).ravel())

    @property
    def aspect(self) -> float:
        """How much longer a unit of y is drawn than a unit of x."""
        ratio = self.metres[1] / self.metres[0] if self.metres else 1.0
        return 1.0 if abs(ratio - 1) < _SQUARE else ratio

    @property
    def proportions(self) -> Doubles:
        """The axes' width and height, counted in the shorter side of a pixel."""
        a, b, _, d, e, _ = self.grid.affine[:6]
        side = min(np.hypot(a, d * self.aspect), np.hypot(b, e * self.aspect))
        return np.asarray(self.spans * (1, self.aspect) / side)

    @cached_property
    def metres(self) -> tuple[float, float] | None:
        """The ground length of a unit of x and of y at the centre, if that is known."""
        if (wkt := ground_crs(self.grid)) is None:
            return None
        crs, step = CRS(wkt), self.spans / max(self.window.shape)
        points = np.mean(self.limits, axis=1) + np.array([[1, 0], [0, 0], [0, 1]]) * step
        if not self.grid.transform:
            points = to_ground(self.grid, points)
        if (globe := crs.geodetic_crs) and globe.is_geographic and (ellipsoid := crs.get_geod()):
            lengths = np.array(ellipsoid.line_lengths(*reproject(points, wkt, globe.to_wkt()).T))
        else:
            unit = crs.axis_info[0].unit_conversion_factor if crs.axis_info else np.nan
            lengths = np.hypot(*np.diff(points, axis=0).T) * unit
        across, down = lengths / step
        return (across, down) if 0 < across * down < np.inf else None

    @property
    def names(self) -> tuple[str, str]:
        if not self.grid.transform:
            return "column", "row"
        if self.grid.crs is None:
            return "x", "y"
        crs = CRS(self.grid.crs)
        if crs.is_geographic:
            return "longitude", "latitude"
        unit = crs.axis_info[0].unit_name if crs.axis_info else "unknown unit"
        return f"x ({unit})", f"y ({unit})"

    def from_ground(self, crs: str | None, points: Doubles) -> Doubles:
        """Points of any CRS, on the axes."""
        placed = reproject(points, crs, ground_crs(self.grid))
        return placed if self.grid.transform else to_pixels(self.grid, placed)
