"""From pixel positions to the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS, Geod, Transformer

from saredge.geo.grid import Grid
from saredge.geo.transforms import equal_area, geodesics, ground_crs, to_ground
from saredge_kernels.arrays import Doubles, Longs


@dataclass(frozen=True)
class Placement:
    """Follows a grid's transform, else its control points, else its RPCs. Else pixels stay."""

    grid: Grid

    @property
    def crs(self) -> str | None:
        return ground_crs(self.grid)

    @cached_property
    def mirrored(self) -> bool:
        """Whether the map shows the image mirrored, as it does a south-up grid."""
        centre = np.array(self.grid.shape[::-1]) / 2
        here, across, down = self.place(centre + np.array([[0, 0], [1, 0], [0, 1]]))
        return bool(np.linalg.det([across - here, down - here]) > 0)

    def place(self, points: Doubles) -> Doubles:
        """(x, y) for each (column, row), counted from the image's corner."""
        return to_ground(self.grid, points)

    def distances(self, placed: Doubles) -> Doubles:
        """From each point to the next: metres where there is a CRS, else the map's own units."""
        if self._geodesics is None:
            return np.asarray(np.hypot(*np.diff(placed, axis=0).T) * self._metres)
        to_degrees, ellipsoid = self._geodesics
        return np.asarray(ellipsoid.line_lengths(*to_degrees.transform(*placed.T)))

    def areas(self, placed: Doubles, bounds: Longs) -> Doubles:
        """Inside each ring: square metres where there is a CRS, else the map's own units."""
        if self._equal_area is None:
            return _enclosed(placed, bounds) * self._metres**2
        return _enclosed(np.column_stack(self._equal_area.transform(*placed.T)), bounds)

    @cached_property
    def _metres(self) -> float:
        crs = CRS(self.crs) if self.crs else None
        return crs.axis_info[0].unit_conversion_factor if crs and crs.axis_info else 1.0

    @cached_property
    def _equal_area(self) -> Transformer | None:
        return equal_area(self.grid)

    @cached_property
    def _geodesics(self) -> tuple[Transformer, Geod] | None:
        return geodesics(self.grid)


def totals(steps: Doubles, bounds: Longs) -> Doubles:
    """Each line's sum of a quantity that is given for every two successive points."""
    steps = np.append(steps, 0)
    steps[bounds[1:] - 1] = 0
    return np.add.reduceat(steps, bounds[:-1])


def _enclosed(points: Doubles, bounds: Longs) -> Doubles:
    """Each ring's area, by trapezia that stand on its first point, which keeps the digits."""
    x, y = points.T
    heights = y - np.repeat(y[bounds[:-1]], np.diff(bounds))
    return np.abs(totals(np.diff(x) * (heights[1:] + heights[:-1]), bounds)) / 2
