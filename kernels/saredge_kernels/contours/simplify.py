"""Douglas and Peucker's simplification. Through GEOS it was a fifth of the time to make lines."""

import numpy as np

from saredge_kernels.arrays import Doubles, Flags, Longs
from saredge_kernels.jit import inline, kernel


@kernel
def vertices(points: Doubles, bounds: Longs, tolerance: float) -> Flags:
    """Which points to keep, so that each line stays within the tolerance of all of its own."""
    kept = np.zeros(len(points), np.bool_)
    for line in range(len(bounds) - 1):
        first, end = bounds[line], bounds[line + 1] - 1
        kept[first] = kept[end] = True
        while first < end:
            last = first + 1
            while not kept[last]:
                last += 1
            farthest, square = farthest_point(points, first, last)
            if square > tolerance * tolerance:
                kept[farthest] = True
            else:
                first = last
    return kept


@inline
def farthest_point(points: Doubles, first: int, last: int) -> tuple[int, float]:
    """The point between two others that lies farthest from their segment, and its distance²."""
    x, y = points[first, 0], points[first, 1]
    dx, dy = points[last, 0] - x, points[last, 1] - y
    scale = 1 / max(dx * dx + dy * dy, 1e-30)
    farthest, most = first, 0.0
    for i in range(first + 1, last):
        u, v = points[i, 0] - x, points[i, 1] - y
        along = min(max((u * dx + v * dy) * scale, 0.0), 1.0)
        square = (u - along * dx) ** 2 + (v - along * dy) ** 2
        if square > most:
            farthest, most = i, square
    return farthest, most
