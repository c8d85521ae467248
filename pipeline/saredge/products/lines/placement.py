"""From pixel positions to the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS

from saredge.geo.grid import Grid
from saredge.geo.transforms import ground_crs, to_ground
from saredge_kernels.arrays import Doubles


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
        crs = self._crs
        if crs is not None and crs.is_geographic and (ellipsoid := crs.get_geod()):
            return np.asarray(ellipsoid.line_lengths(*placed.T))
        metres = crs.axis_info[0].unit_conversion_factor if crs and crs.axis_info else 1.0
        return np.asarray(np.hypot(*np.diff(placed, axis=0).T) * metres)

    @cached_property
    def _crs(self) -> CRS | None:
        return CRS(self.crs) if self.crs else None
