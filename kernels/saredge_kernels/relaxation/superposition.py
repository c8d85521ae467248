"""From the blocks' labels to edge pixels: those on the bright side of any block's contour."""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.elementary import larger
from saredge_kernels.imaging.ridges import Ridges
from saredge_kernels.jit import inline, kernel
from saredge_kernels.relaxation.labels import PATTERNS, PIXELS, crossings

f32 = np.float32

_AROUND = ((-1, 0), (0, 1), (1, 0), (0, -1))
BESIDE = (1 << len(_AROUND)) - 1
"""A bit for each neighbour from which a contour parts the pixel: a thin, 8-connected line."""
BRIGHT = BESIDE + 1
"""The paper's mark. It also takes the pixel that only a corner of the contour touches."""


def _marks() -> Bytes:
    """For each label's byte, what it says of the block's four pixels."""
    table = np.zeros((256, len(PIXELS)), np.uint8)
    for label, pattern in enumerate(PATTERNS):
        table[label] = [BRIGHT * bit for bit in pattern]
        for side, step in crossings(label).items():
            if step:
                dark, bright = side[::step]
                bit = _AROUND.index((dark[0] - bright[0], dark[1] - bright[1]))
                table[label, PIXELS.index(bright)] |= 1 << bit
    return table


_MARKS = _marks()


@kernel
def superpose(
    labels: Bytes, wanted: int, steps: Floats, slope: Floats, gx: Floats, gy: Floats,
    origin: tuple[int, int], step: int, threshold: float, unit: float,
) -> tuple[Ridges, Floats]:  # fmt: skip
    """The pixels that bear a `wanted` mark or stand above a step, and their margins.

    A margin is positive for the marked ones alone, and rises with the step's excess over the
    threshold. The pixels listed are those inside `labels`, in the middle of `steps` and `slope`.
    `gx` and `gy` have a pixel for every `step` of them, and the first listed lies at `origin`.
    """
    rows, columns = labels.shape[0] - 1, labels.shape[1] - 1
    starts, places = np.zeros(rows + 1, np.int32), np.empty(rows * columns + 1, np.int32)
    value, nx, ny = (
        np.empty(places.size, f32),
        np.empty(places.size, f32),
        np.empty(places.size, f32),
    )
    offset, margin = np.empty(places.size, f32), np.empty(places.size, f32)
    marks, heights = np.empty(columns, np.uint8), np.empty(columns, np.float32)
    count, rim = 0, (steps.shape[1] - rows) // 2
    for i in range(rows):
        _mark_row(labels[i], labels[i + 1], marks)
        row = i + rim
        _height_row(steps[0, row - 1, rim:], steps[0, row, rim:], steps[1, row, rim - 1 :], heights)
        for j in range(columns):
            places[np.uintp(count)] = j
            count += (marks[j] & wanted > 0) | (heights[j] > 0)
        for k in range(starts[i], count):
            j = places[k]
            edge, excess = marks[j] & wanted > 0, heights[j] / f32(unit) - f32(threshold)
            root = np.sqrt(excess * excess + f32(4))
            margin[k] = larger(excess + root, f32(1e-3)) / 2 if edge else (excess - root) / 2
            value[k], nx[k], ny[k], offset[k] = heights[j], 0, 0, 0
            if edge:
                cell = (i + origin[0]) >> (step - 1), (j + origin[1]) >> (step - 1)
                nx[k], ny[k], offset[k] = _locate(marks[j], gx[cell], gy[cell], slope, row, j + rim)
        starts[i + 1] = count
    found = Ridges(starts, places[:count], value[:count], nx[:count], ny[:count], offset[:count])
    return found, margin[:count]


@inline
def _mark_row(above: Bytes, below: Bytes, out: Bytes) -> None:
    for j in range(out.size):
        upper = _MARKS[above[j], 3] | _MARKS[above[j + 1], 2]
        out[j] = upper | _MARKS[below[j], 1] | _MARKS[below[j + 1], 0]


@inline
def _height_row(above: Floats, below: Floats, beside: Floats, out: Floats) -> None:
    """The most by which each pixel stands above a neighbour."""
    for j in range(out.size):
        vertical = larger(above[j], larger(-below[j], f32(0)))
        out[j] = larger(beside[j], larger(-beside[j + 1], vertical))


@inline
def _locate(mark: int, x: f32, y: f32, slope: Floats, i: int, j: int) -> tuple[f32, f32, f32]:
    """An edge pixel's unit vector to the brighter side, and the distance along it to the contour.

    The contour lies where the slope passes zero on the line to the dark neighbour most nearly
    opposite, and midway if relaxation has drawn it elsewhere. There the gradient may even point
    the wrong way, and the label's own polarity is taken.
    """
    best, down, across = f32(-np.inf), 0, 0
    for bit in range(len(_AROUND)):
        di, dj = _AROUND[bit]
        if mark >> bit & 1 and -(f32(di) * y + f32(dj) * x) > best:
            best, down, across = -(f32(di) * y + f32(dj) * x), di, dj
    if mark & BESIDE and not best > 0:
        x, y = f32(-across), f32(-down)
    length = np.sqrt(larger(x * x + y * y, f32(1e-30)))
    x, y, here, there = x / length, y / length, slope[i, j], slope[i + down, j + across]
    share = here / (here - there)
    share = share if here < there and -1 < share <= 1 else f32(0.5)
    return x, y, share * (f32(down) * y + f32(across) * x) if mark & BESIDE else f32(-(0.5**0.5))
