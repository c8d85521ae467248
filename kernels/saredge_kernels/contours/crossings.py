"""Where a border crosses each of its gates: measured where that is known, then smoothed.

Points are (column, row) from the array's corner. They are multiples of 1/256, so that their
differences are exact and no result depends on where the array begins.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Flags, Ints, Longs
from saredge_kernels.jit import inline, kernel

STEPS = 256
CLEARANCE = 1 / 16
"""The least distance from a crossing to a pixel's centre."""
OUTSIDE = -2
"""Labels up to this lie beyond the image. Their borders stay on the pixels' sides."""
SPAN = 6
"""Gates on each side to which a crossing is fitted."""
REACH = 3 * SPAN + 2
"""How far away a pixel can move a vertex. A ring is fitted less widely up to this extent."""
_UNKNOWN = 15
_DAMPING = 0.05
"""Keeps a crossing from racing along a gate that is almost parallel to the border."""


def _weights() -> Doubles:
    """For so many gates before and after, the weights that give a parabola's value and slope."""
    table = np.zeros((SPAN + 1, SPAN + 1, 2 * SPAN + 1, 2))
    for before, after in np.ndindex(SPAN + 1, SPAN + 1):
        places = np.arange(-before, after + 1)
        roots = np.sqrt(1 - (places / (SPAN + 1)) ** 2)
        terms = np.vander(
            places, 3 if before == after or min(before, after) > 2 else 2, increasing=True
        )
        fit = np.linalg.pinv(terms * roots[:, None]) * roots
        table[before, after, : len(places)] = fit[:2].T
    return np.rint(table * 2**16) / 2**16


WEIGHTS = _weights()


@kernel
def measured(gates: Longs, labels: Ints, offsets: Bytes) -> tuple[Doubles, Flags, Flags]:
    """Each gate's crossing, whether it is known, and whether it is on the image's border.

    `offsets` is packed as the layer `border_offset`. An unknown crossing is put half way.
    """
    width, flat, codes = labels.shape[1], labels.ravel(), offsets.ravel()
    points = np.empty((len(gates), 2))
    known, fixed = np.empty(len(gates), np.bool_), np.empty(len(gates), np.bool_)
    for i in range(len(gates)):
        pixel, axis = first_pixel(gates, i)
        code = codes[pixel] & 15 if axis else codes[pixel] >> 4
        fixed[i] = flat[gates[i, 1]] <= OUTSIDE
        known[i] = code != _UNKNOWN and flat[gates[i, 1]] != 0 and not fixed[i]
        row = pixel // width
        points[i, 0], points[i, 1] = pixel - row * width + 0.5, row + 0.5
        points[i, axis] += (code + 1) / 16 if known[i] else 0.5
    return points, known, fixed


@kernel
def smoothed(
    points: Doubles, gates: Longs, bounds: Longs, closed: Flags, held: Flags, weights: Doubles
) -> Doubles:
    """Slide each point that is not held along its gate, on to a curve through its neighbours."""
    moved = points.copy()
    for border in range(len(closed)):
        first, end = bounds[border], bounds[border + 1]
        size = end - first
        for i in range(first, end):
            if held[i]:
                continue
            before, after = min(i - first, SPAN), min(end - 1 - i, SPAN)
            if closed[border]:  # a wider fit would shrink a small ring
                before = after = min(size // 6, SPAN)
            x = y = dx = dy = 0.0
            for k in range(before + after + 1):
                j = i - before + k
                j += size if j < first else -size if j >= end else 0
                u, v = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
                value, slope = weights[before, after, k, 0], weights[before, after, k, 1]
                x, y, dx, dy = x + value * u, y + value * v, dx + slope * u, dy + slope * v
            axis = first_pixel(gates, i)[1]
            across = -dx if axis else dy
            stiffness = across * across + _DAMPING * (dx * dx + dy * dy) + 1e-9
            slide = np.rint(STEPS * (x * dy - y * dx) * across / stiffness) / STEPS
            centre = np.floor(points[i, axis] - 0.5) + 0.5
            fraction = points[i, axis] - centre + slide
            moved[i, axis] = centre + min(max(fraction, CLEARANCE), 1 - CLEARANCE)
    return moved


@inline
def first_pixel(gates: Longs, i: int) -> tuple[int, int]:
    """A gate's upper or left pixel, and the axis along which it lies: 0 across, 1 down."""
    return min(gates[i, 0], gates[i, 1]), int(abs(gates[i, 0] - gates[i, 1]) != 1)
