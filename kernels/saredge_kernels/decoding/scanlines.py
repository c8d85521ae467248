"""Polygons to pixels, by scanline."""

import math

import numpy as np

from saredge_kernels.arrays import Doubles, Flags, Longs
from saredge_kernels.jit import inline, kernel

RUN = 256
"""Consecutive points whose range of rows is recorded, so that a window can pass over them."""


@kernel
def fill_polygons(
    points: Doubles,
    rings: Longs,
    polygons: Longs,
    spans: Doubles,
    corner: tuple[int, int],
    inside: Flags,
) -> None:
    """Set the pixels of a window whose centres lie in any polygon, each by the even-odd rule.

    `points` are (x, y), and `rings` numbers the ring of each. `polygons` holds the first point of
    each and the one after its last. `spans` has the least and greatest y of the sides that start in
    each `RUN` points. `corner` is the window's first row and column.
    """
    top, height = corner[0], inside.shape[0]
    flips = np.zeros((height, inside.shape[1] + 1), np.bool_)
    leftward = np.zeros(height + 1, np.bool_)
    reach = np.empty((height, 2), np.int64)
    reach[:, 0], reach[:, 1] = inside.shape[1], 0
    for number in range(len(polygons)):
        at, low, high = polygons[number, 0], height, 0
        while at < polygons[number, 1] - 1:
            if spans[at // RUN, 0] >= top + height or spans[at // RUN, 1] <= top:
                at += RUN - at % RUN
                continue
            if rings[at] == rings[at + 1]:
                first, last = _cross(points, at, corner, flips, leftward, reach)
                if first < last:
                    low, high = min(low, first), max(high, last)
            at += 1
        odd = False
        for row in range(low, high):
            odd ^= leftward[row]
            leftward[row] = False
            _fill_row(inside[row], flips[row], reach[row], odd)
        leftward[high] = False


@inline
def _cross(
    points: Doubles, at: int, corner: tuple[int, int], flips: Flags, leftward: Flags, reach: Longs
) -> tuple[int, int]:
    """Record where a side crosses the window's rows, and give the range of those rows.

    A side that passes left of the window flips whole rows, so only its two ends are recorded.
    """
    (top, left), height, width = corner, flips.shape[0], flips.shape[1] - 1
    upper, lower = (at, at + 1) if points[at, 1] < points[at + 1, 1] else (at + 1, at)
    x0, y0, x1, y1 = points[upper, 0], points[upper, 1], points[lower, 0], points[lower, 1]
    first, last = _next_centre(y0, top, height), _next_centre(y1, top, height)
    if first < last and max(x0, x1) <= left:
        leftward[first] ^= True
        leftward[last] ^= True
    elif min(x0, x1) < left + width:
        for row in range(first, last):
            column = _next_centre(x0 + (top + row + 0.5 - y0) / (y1 - y0) * (x1 - x0), left, width)
            flips[row, column] ^= True
            reach[row, 0], reach[row, 1] = min(reach[row, 0], column), max(reach[row, 1], column)
    return first, last


@inline
def _next_centre(place: float, start: int, size: int) -> int:
    """The first pixel whose centre is not before `place`, counted from `start`: 0 to `size`."""
    return math.ceil(min(max(place - 0.5, start), start + size)) - start


@inline
def _fill_row(inside: Flags, flips: Flags, reach: Longs, odd: bool) -> None:
    """Fill between one polygon's crossings, and clear their record for the next."""
    start, stop = reach[0], max(min(reach[1] + 1, inside.size), reach[0])
    if odd:
        inside[:start] = True
    for column in range(start, stop):
        odd ^= flips[column]
        flips[column] = False
        inside[column] |= odd
    if odd:
        inside[stop:] = True
    reach[0], reach[1] = inside.size, 0
