"""Tells the zeros of a border or fringe from those of dark ground.

Dark ground that was clipped to 0 is flecked with values above 0, and a border is not. A pixel is
empty if it is not above 0, or lies outside the array.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.jit import inline, kernel

RADIUS = 6
"""An empty square of this radius is a void. Ground that is 95% zeros has one in 6000 places."""
RUN = 26
"""The void spreads this far over empty pixels, which fills the notches of a ragged fringe."""
REACH = RADIUS + RUN


@kernel
def settle_zeros(power: Floats, floor: float, run: int) -> int:
    """In place, zeros of a void become NaN, and the rest `floor`. Returns how many the rest are.

    A void spreads from the centres of empty squares and from outside the array: first along rows,
    then along columns, each time by up to `run` pixels (254 at most).
    """
    rows, columns = power.shape
    empty = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            empty[y, x] = not power[y, x] > 0
    void = _centres(empty)
    for y in range(rows):
        _spread_along(void[y], empty[y], run)
    ranges = np.empty((rows, columns), np.uint8)
    state = np.empty(columns, np.uint8)
    state[:] = run + 1
    for y in range(rows):
        _spread_to(void[y], empty[y], state, run)
        for x in range(columns):
            ranges[y, x] = state[x]
    state[:] = run + 1
    dark = 0
    for y in range(rows - 1, -1, -1):
        _spread_to(void[y], empty[y], state, run)
        dark += _settle_row(power[y], ranges[y], state, np.float32(floor))
    return dark


@inline
def _centres(empty: Bytes) -> Bytes:
    """1 at the centre of each empty square."""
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
            row = centres[y]
            for x in range(columns):
                most = np.uint8(0)
                for k in range(2 * RADIUS + 1):
                    most |= filled[np.uintp(x + k)]
                row[x] = most == 0
    return centres


@inline
def _spread_along(void: Bytes, empty: Bytes, run: int) -> None:
    """In place: centres are 1, and what they reach gains the bit 2."""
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
def _spread_to(void: Bytes, empty: Bytes, left: Bytes, run: int) -> None:
    """Carry to the next row how far the void may yet spread in each column."""
    for x in range(void.size):
        onward = np.uint8(left[x] - (left[x] > 0)) if empty[x] else np.uint8(0)
        left[x] = np.uint8(run + 1) if void[x] else onward


@inline
def _settle_row(power: Floats, from_above: Bytes, from_below: Bytes, floor: np.float32) -> int:
    dark = 0
    for x in range(power.size):
        value, ground = power[x], (from_above[x] | from_below[x]) == 0
        dark += (value == 0) & ground
        power[x] = (floor if ground else np.float32(np.nan)) if value == 0 else value
    return dark
