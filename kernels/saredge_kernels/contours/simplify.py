"""Douglas and Peucker's simplification. Through GEOS it was a fifth of the time to make lines."""

import numpy as np

from saredge_kernels.arrays import Doubles, Flags, Longs
from saredge_kernels.jit import inline, kernel


@kernel
def vertices(points: Doubles, bounds: Longs, tolerance: float, clearance: float) -> Flags:
    """Which points to keep, so that each line stays within the tolerance of all of its own.

    With a `clearance`, the points lie on the gates of `arcs`, and the line still passes each gate.
    """
    kept = np.zeros(len(points), np.bool_)
    for line in range(len(bounds) - 1):
        first, end = bounds[line], bounds[line + 1] - 1
        kept[first] = kept[end] = True
        while first < end:
            last = first + 1
            while not kept[last]:
                last += 1
            farthest, square = _farthest(points, first, last)
            if square > tolerance * tolerance or not _passes(points, first, last, clearance):
                kept[farthest] = True
            else:
                first = last
    return kept


@inline
def _farthest(points: Doubles, first: int, last: int) -> tuple[int, float]:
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


@inline
def _passes(points: Doubles, first: int, last: int, clearance: float) -> bool:
    """Whether the line through two points crosses the gates of those between, clear of the ends."""
    if not clearance:
        return True
    x, y = points[first, 0], points[first, 1]
    dx, dy = points[last, 0] - x, points[last, 1] - y
    for i in range(first + 1, last):
        column, row = np.floor(points[i, 0] - 0.5) + 0.5, np.floor(points[i, 1] - 0.5) + 0.5
        at_centre = (column - x) * dy - (row - y) * dx
        along = dy if points[i, 1] == row else -dx
        near, far = at_centre + along * clearance / 2, at_centre + along * (1 - clearance / 2)
        if near * far >= 0:
            return False
    return True
