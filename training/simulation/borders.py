"""Distance and direction to the borders between simulated regions."""

import numpy as np

from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.jit import inline, kernel

REACH = 4
"""Distances are measured up to this many units."""


@inline
def _normal(labels: Ints, y: float, x: float, dark: int, bright: int) -> float:
    """The angle from one region to the other, from their moments round a point of their border."""
    down = across = 0.0
    for i in range(max(int(y) - 4, 0), min(int(y) + 6, labels.shape[0])):
        for j in range(max(int(x) - 4, 0), min(int(x) + 6, labels.shape[1])):
            side = int(labels[i, j] == bright) - int(labels[i, j] == dark)
            weight = side * max(20 - (i - y) ** 2 - (j - x) ** 2, 0)
            down += weight * (i - y)
            across += weight * (j - x)
    return float(np.arctan2(down, across))


@inline
def _mark(y: float, x: float, angle: float, unit: float, distances: Floats, angles: Floats) -> None:
    reach = int(np.ceil(REACH * unit))
    for i in range(max(int(y) - reach + 1, 0), min(int(y) + reach + 1, distances.shape[0])):
        for j in range(max(int(x) - reach + 1, 0), min(int(x) + reach + 1, distances.shape[1])):
            distance = np.sqrt((i - y) ** 2 + (j - x) ** 2) / unit
            if distance < distances[i, j]:
                distances[i, j], angles[i, j] = distance, angle


@kernel
def nearest_border(
    labels: Ints, levels: Floats, least: float, unit: float, distances: Floats, angles: Floats
) -> None:
    """Lower each pixel's distance to that of the nearest border with a contrast of `least` or more.

    `labels` has two samples to a pixel on each axis, the even ones at the pixels' centres.
    Distances count units of `unit` pixels. An angle points to the brighter side: 0 towards the last
    column, π/2 towards the last row.
    """
    for down in range(2):
        across = 1 - down
        for i in range(labels.shape[0] - down):
            for j in range(labels.shape[1] - across):
                a, b = labels[i, j], labels[i + down, j + across]
                if a != b and abs(levels[a] - levels[b]) >= least:
                    y, x = i + down / 2, j + across / 2
                    dark, bright = (a, b) if levels[a] < levels[b] else (b, a)
                    angle = _normal(labels, y, x, dark, bright)
                    _mark(y / 2, x / 2, angle, unit, distances, angles)
