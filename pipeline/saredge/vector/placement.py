"""From pixel positions to the map."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer

from saredge.errors import InputError
from saredge.io import Grid
from saredge_kernels.arrays import Doubles


@dataclass(frozen=True)
class Placement:
    """Follows a grid's transform, else its control points, else its RPCs. Else pixels stay."""

    grid: Grid

    @property
    def crs(self) -> str | None:
        if self.grid.transform or self.grid.gcps:
            return self.grid.crs
        return "EPSG:4326" if self.grid.rpcs else None

    @cached_property
    def mirrored(self) -> bool:
        """Whether the map shows the image mirrored, as it does a south-up grid."""
        centre = np.array(self.grid.shape[::-1]) / 2
        here, across, down = self.place(centre + np.array([[0, 0], [1, 0], [0, 1]]))
        return bool(np.linalg.det([across - here, down - here]) > 0)

    def place(self, points: Doubles) -> Doubles:
        """(x, y) for each (column, row), counted from the image's corner."""
        columns, rows = points.T
        if self.grid.transform:
            a, b, c, d, e, f = self.grid.transform
            return np.stack([a * columns + b * rows + c, d * columns + e * rows + f], axis=1)
        if self.grid.gcps:
            transformer, height = GCPTransformer(self._control_points(), tps=True), 0.0
        elif self.grid.rpcs:
            model = RPC(**self.grid.rpcs)
            transformer = RPCTransformer(model, RPC_PIXEL_ERROR_THRESHOLD=1e-3)
            height = model.height_off
        else:
            return points
        with transformer:
            return np.stack(transformer.xy(rows, columns, height, offset="ul"), axis=1)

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

    def _control_points(self) -> list[GroundControlPoint]:
        rows, columns, x, y, _ = np.array(self.grid.gcps, float).T
        if np.linalg.matrix_rank([rows - rows[0], columns - columns[0]]) < 2:
            raise InputError(
                f"the {len(rows)} control points lie on one line: give three that do not"
            )
        if self._crs is not None and self._crs.is_geographic:
            x -= 360 * np.rint((x - x[0]) / 360)  # a scene across the antimeridian stays whole
        return [GroundControlPoint(*point) for point in zip(rows, columns, x, y, strict=True)]
