"""Kirsch's eight 3×3 compass masks."""

import numpy as np

from saredge.detectors.operators.compass import Compass
from saredge_kernels.arrays import Doubles


def _mask(angle: float) -> Doubles:
    """The mask with 5 on the three neighbours nearest a direction, and −3 on the other five."""
    rows, columns = np.mgrid[-1:2, -1:2]
    weights = np.where(np.cos(np.arctan2(rows, columns) - angle) > 0.5, 5.0, -3.0)
    weights[1, 1] = 0
    return weights


class Kirsch(Compass):
    scale = 4.0
    usual_threshold = 3.65
    variance = 0.6
    angles = np.radians(np.arange(0, 360, 45))
    masks = np.array([_mask(angle) for angle in angles])
    signed = False
