"""Control points from arrays of image and ground positions."""

from typing import Any

import numpy as np

from saredge.core.geometry import Shape
from saredge.geo.grid import ControlPoint

_POINTS_A_SIDE = 21


def lattice(shape: Shape) -> list[Any]:
    """A few evenly spread rows and columns, with the first and the last."""
    return [np.unique(np.linspace(0, n - 1, _POINTS_A_SIDE).astype(int)) for n in shape]


def control_points(*terms: Any) -> tuple[ControlPoint, ...]:
    """Broadcast row, column, x, y and perhaps z, and keep the points that have all of them."""
    table = np.stack(np.broadcast_arrays(*terms), axis=-1).reshape(-1, len(terms))
    return tuple(ControlPoint(*row) for row in table[np.isfinite(table).all(axis=1)].tolist())
