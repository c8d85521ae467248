"""Tells the zeros of a border, a fringe or a gap from those of dark ground.

A fill is solid. Dark ground that was clipped to 0 is flecked with faint values above 0, however
few. A pixel is empty if it is not above 0, or lies outside the array.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.jit import inline, kernel

RADIUS = 8
"""A strip of empty pixels, two wide, that runs this far both ways is a fill's."""
RUN = 28
"""A fill spreads this far over empty pixels, into the notches of a ragged fringe. None starts
this near to a fleck."""
FLECK = 4
"""A fleck is a faint pixel with zeros this far, and one less, above, below, left and right."""
REACH = FLECK + 2 * RUN


def settle_zeros(power: Floats, floor: float, faint: float) -> None:
    """In place, the zeros of a fill become NaN, and the rest `floor`. A fleck is under `faint`.

    A fill starts in strips. It spreads along rows, then along columns.
    """
    if not (power == 0).any():
        return
    empty = np.pad(~(power > 0), 1, constant_values=True).view(np.uint8)
    void = _strips(empty) | _transposed(_strips(_transposed(empty)))
    if not void.any():
        power[power == 0] = floor
        return
    void &= ~_near(np.pad(flecks(power, faint), 1))
    _spread(power, void, empty, np.float32(floor))


def flecks(power: Floats, faint: float) -> Flags:
    """A mask of the flecks."""
    zero = np.pad(power == 0, FLECK)
    found: Flags = (power > 0) & (power < faint)
    rows, columns = power.shape
    for shift in (0, 1, 2 * FLECK - 1, 2 * FLECK):
        found &= zero[shift : shift + rows, FLECK:-FLECK]
        found &= zero[FLECK:-FLECK, shift : shift + columns]
    return found


@kernel
def _transposed(mask: Bytes) -> Bytes:
    """In blocks that fit the cache, which is several times as fast as NumPy's copy."""
    rows, columns = mask.shape
    out = np.empty((columns, rows), np.uint8)
    for top in range(0, rows, 64):
        block = mask[top : top + 64]
        for x in range(columns):
            line = out[x, top : top + 64]
            for y in range(line.size):
                line[y] = block[y, x]
    return out


@kernel
def _strips(empty: Bytes) -> Bytes:
    """The middles of strips that run down, or aslant. One that leaves the array counts as long."""
    rows, columns = empty.shape
    lengths = np.zeros((rows, columns + 1), np.uint8)
    lengths[0, 1:-1] = RADIUS + 1
    for y in range(1, rows):
        _lengthen(empty[y], lengths[y - 1], lengths[y])
    found = np.zeros((rows, columns), np.uint8)
    below, here = lengths[0].copy(), np.zeros(columns + 1, np.uint8)
    for y in range(rows - 2, 0, -1):
        _lengthen(empty[y], below, here)
        out, up, down = found[y], lengths[y, 1:], here[1:]
        for x in range(columns - 1):
            out[x] = (up[x] > RADIUS) & (down[x] > RADIUS)
        below, here = here, below
    return found


@inline
def _lengthen(empty: Bytes, before: Bytes, after: Bytes) -> None:
    """The length of the strip that ends in each pair of pixels, from the lengths a row earlier."""
    for x in range(empty.size - 1):
        longest = min(max(before[x], before[x + 1], before[x + 2]), np.uint8(RADIUS))
        after[x + 1] = np.uint8(longest + 1) * (empty[x] & empty[x + 1])


def _near(marks: Flags) -> Flags:
    """Whether a mark lies within `RUN` rows and columns. Each step doubles the span."""
    near = np.pad(marks, RUN)
    for _ in range(2):
        span = 1
        while span < 2 * RUN + 1:
            step = min(span, 2 * RUN + 1 - span)
            near, span = near[step:] | near[:-step], span + step
        near = near.T
    return near


@kernel
def _spread(power: Floats, void: Bytes, empty: Bytes, floor: np.float32) -> None:
    """Spread the void and settle each zero. The two masks have a rim of one pixel."""
    rows, columns = void.shape
    ranges = np.zeros((rows + 1, columns), np.uint8)
    for y in range(rows):
        _spread_along(void[y], empty[y])
        _spread_to(void[y], empty[y], ranges[y], ranges[y + 1])
    below, here = ranges[0], np.empty(columns, np.uint8)
    for y in range(rows - 1, 0, -1):
        _spread_to(void[y], empty[y], below, here)
        if y < rows - 1:
            _settle_row(power[y - 1], ranges[y + 1, 1:], here[1:], floor)
        below, here = here, below


@inline
def _spread_along(void: Bytes, empty: Bytes) -> None:
    """Spread the void along a row, in place: its starts are 1, and what they reach gains bit 2."""
    size = void.size
    stretch = size if void.sum() else 0
    for start, step in ((0, 1), (size - 1, -1)):
        left = 0
        for x in range(start, start + step * stretch, step):
            left = RUN + 1 if void[x] & 1 else max(left - 1, 0) * empty[x]
            void[x] |= 2 * (left > 0)


@inline
def _spread_to(void: Bytes, empty: Bytes, before: Bytes, after: Bytes) -> None:
    """Carry to the next row how far the void may yet spread in each column."""
    full = np.uint8(RUN + 1)
    for x in range(void.size):
        onward = np.uint8((before[x] - (before[x] > 0)) * empty[x])
        after[x] = full if void[x] else onward


@inline
def _settle_row(power: Floats, from_above: Bytes, from_below: Bytes, floor: np.float32) -> None:
    for x in range(power.size):
        value = power[x]
        zero = np.float32(np.nan) if from_above[x] | from_below[x] else floor
        power[x] = zero if value == 0 else value
