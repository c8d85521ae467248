"""Tells the zeros of a border or fringe from those of dark ground.

Dark ground that was clipped to 0 is flecked with values above 0, and a border is not. A pixel is
empty if it is not above 0, or lies outside the array.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.jit import inline, kernel

RADIUS = 8
"""An empty square of this radius is a void."""
RUN = 28
"""The void spreads this far over empty pixels, which fills the notches of a ragged fringe."""
REACH = RADIUS + RUN


@kernel
def settle_zeros(power: Floats, floor: float, run: int) -> None:
    """In place, zeros of a void become NaN, and the rest `floor`.

    A void spreads from the centres of empty squares and from outside the array: first along rows,
    then along columns, each time by up to `run` pixels (254 at most).
    """
    rows, columns = power.shape
    empty = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        values, flags = power[y], empty[y]
        for x in range(columns):
            flags[x] = not values[x] > 0
    void = _centres(empty)
    for y in range(rows):
        _spread_along(void[y], empty[y], run)
    ranges = np.empty((rows + 1, columns), np.uint8)
    ranges[0] = run + 1
    for y in range(rows):
        _spread_to(void[y], empty[y], ranges[y], ranges[y + 1], run)
    below, here = ranges[0], np.empty(columns, np.uint8)
    for y in range(rows - 1, -1, -1):
        _spread_to(void[y], empty[y], below, here, run)
        _settle_row(power[y], ranges[y + 1], here, np.float32(floor))
        below, here = here, below


@inline
def _centres(empty: Bytes) -> Bytes:
    """A mask of the centres of the squares that hold only zeros."""
    rows, columns = empty.shape
    centres = np.empty((rows, columns), np.uint8)
    filled = np.zeros(columns + 2 * RADIUS, np.uint8)
    inner = filled[RADIUS:]
    for y in range(-RADIUS, rows):
        if y + RADIUS < rows:
            entering = empty[y + RADIUS]
            for x in range(columns):
                inner[x] += 1 - entering[x]
        if y > RADIUS:
            leaving = empty[y - RADIUS - 1]
            for x in range(columns):
                inner[x] -= 1 - leaving[x]
        if y >= 0:
            _all_zero(filled, centres[y])
    return centres


@inline
def _all_zero(counts: Bytes, result: Bytes) -> None:
    """1 where a square's width of counts, from that place on, are all 0."""
    result[:] = 1
    for shift in range(2 * RADIUS + 1):
        shifted = counts[shift:]
        for x in range(result.size):
            result[x] &= shifted[x] == 0


@inline
def _spread_along(void: Bytes, empty: Bytes, run: int) -> None:
    """Spread the void along a row, in place: centres are 1, and what they reach gains bit 2."""
    size, centres = void.size, 0
    for x in range(size):
        centres += void[x]
    stretch = size if centres else min(run, size)
    for start, step in ((0, 1), (size - 1, -1)):
        left = run + 1
        for x in range(start, start + step * stretch, step):
            left = run + 1 if void[x] & 1 else max(left - 1, 0) * empty[x]
            void[x] |= 2 * (left > 0)


@inline
def _spread_to(void: Bytes, empty: Bytes, before: Bytes, after: Bytes, run: int) -> None:
    """Carry to the next row how far the void may yet spread in each column."""
    full = np.uint8(run + 1)
    for x in range(void.size):
        onward = np.uint8((before[x] - (before[x] > 0)) * empty[x])
        after[x] = full if void[x] else onward


@inline
def _settle_row(power: Floats, from_above: Bytes, from_below: Bytes, floor: np.float32) -> None:
    for x in range(power.size):
        value = power[x]
        zero = np.float32(np.nan) if from_above[x] | from_below[x] else floor
        power[x] = zero if value == 0 else value
