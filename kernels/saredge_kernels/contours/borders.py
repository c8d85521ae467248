"""The borders between labelled regions, as chains of gates.

A gate is the segment between the centres of two neighbouring pixels with different labels. It is
given as their flat indices: first the pixel on the border's left, which has the higher label. Four
centres bound a cell. Two like labels on a cell's diagonal join through it, or if both diagonals
are alike, the lower label does. Any other cell with three gates or four is a junction. So no
region touches itself at a point.
"""

import numpy as np

from saredge_kernels.arrays import Flags, Ints, Longs
from saredge_kernels.jit import inline, kernel


@kernel
def chains(labels: Ints) -> tuple[Longs, Longs, Flags]:
    """The gates of each border of a positive label, their bounds, and which borders are rings.

    A border runs from junction to junction, and a ring starts at its first gate in raster order.
    The first and last rows must hold one negative label, and the rest of the rim another.
    """
    width, flat = labels.shape[1], labels.ravel()
    most = _count(flat, width)
    gates, bounds = np.empty((most, 2), np.int64), np.zeros(most + 1, np.int64)
    closed, seen = np.empty(most, np.bool_), np.zeros(len(flat), np.uint8)
    found = size = 0
    for pixel in range(len(flat) - width):
        if (flat[pixel] == flat[pixel + 1]) & (flat[pixel] == flat[pixel + width]):
            continue
        for other in pixel + 1, pixel + width:
            left, right = (pixel, other) if flat[pixel] > flat[other] else (other, pixel)
            if flat[left] <= max(flat[right], 0) or seen[pixel] & _bit(left, right):
                continue
            left, right, closed[found] = _start(flat, width, left, right)
            while left >= 0 and not seen[min(left, right)] & _bit(left, right):
                seen[min(left, right)] |= _bit(left, right)
                gates[size, 0], gates[size, 1] = left, right
                size += 1
                left, right = _next(flat, width, left, right)
            found += 1
            bounds[found] = size
    return gates[:size], bounds[: found + 1], closed[:found]


@inline
def ahead(left: int, right: int, width: int) -> int:
    """The step from a gate's pixels to the other two of the cell that it leads into."""
    step = right - left
    return -step * width if abs(step) == 1 else (1 if step > 0 else -1)


@inline
def _count(flat: Ints, width: int) -> int:
    here, beside, below = flat[:-width], flat[1:], flat[width:]
    count = 0
    for pixel in range(len(here)):
        count += int(here[pixel] != beside[pixel]) + int(here[pixel] != below[pixel])
    return count


@inline
def _bit(left: int, right: int) -> int:
    return 1 if abs(left - right) == 1 else 2


@inline
def _start(flat: Ints, width: int, left: int, right: int) -> tuple[int, int, bool]:
    """The first gate of the border through a gate, and whether that border is a ring."""
    first = left, right
    while True:
        earlier_right, earlier_left = _next(flat, width, right, left)
        if earlier_left < 0:
            return left, right, False
        left, right = earlier_left, earlier_right
        if (left, right) == first:
            return left, right, True


@inline
def _next(flat: Ints, width: int, left: int, right: int) -> tuple[int, int]:
    """The gate after this one, or (-1, -1) at a junction."""
    step = ahead(left, right, width)
    ours, theirs = flat[left], flat[right]
    ahead_left, ahead_right = flat[left + step], flat[right + step]
    if ahead_left == theirs and (ahead_right != ours or theirs < ours):
        return left, left + step
    if ahead_right == ours:
        return right + step, right
    if ahead_left == ours and ahead_right == theirs:
        return left + step, right + step
    return -1, -1
