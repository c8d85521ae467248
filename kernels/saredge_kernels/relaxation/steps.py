"""Restoring sharp steps from a smoothed gradient, for the quadruplet tests.

Smoothing spreads an edge over many quadruplets, and each would report it. So the edge's whole
height is put back between the two pixels that the gradient's crest passes between. The crest is a
zero contour of a field, so neighbouring steps join up.
"""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger, smaller
from saredge_kernels.imaging.ridges import Window
from saredge_kernels.jit import inline, kernel

f32 = np.float32

REACH = 2
"""How many of its own pixels `differentiate` looks to each side."""


@kernel
def differentiate(size: Floats, gx: Floats, gy: Floats) -> tuple[Floats, Floats]:
    """The slope and the bend of the gradient's size, along the gradient. Border pixels repeat.

    The slope is positive on the dark side of a crest. The bend is negative near one.
    """
    rows, columns = size.shape
    slope, bend = np.empty_like(size), np.empty_like(size)
    lines = np.empty((2 * REACH + 1, columns + 2 * REACH), np.float32)
    for i in range(-2 * REACH, rows):
        source, line = size[min(max(i + REACH, 0), rows - 1)], lines[(i + REACH) % len(lines)]
        line[:REACH], line[-REACH:] = source[0], source[-1]
        for j in range(columns):
            line[j + REACH] = source[j]
        if i >= 0:
            _differentiate_row(lines, i, gx[i], gy[i], slope[i], bend[i])
    return slope, bend


@inline
def _differentiate_row(
    lines: Floats, i: int, gx: Floats, gy: Floats, slope: Floats, bend: Floats
) -> None:
    a, b, c = lines[(i - 2) % len(lines)], lines[(i - 1) % len(lines)], lines[i % len(lines)]
    d, e = lines[(i + 1) % len(lines)], lines[(i + 2) % len(lines)]
    for j in range(slope.size):
        x, y = gx[j], gy[j]
        # Five taps gain 0.003 in F over three.
        across = f32(8) * (c[j + 3] - c[j + 1]) - (c[j + 4] - c[j])
        down = f32(8) * (d[j + 2] - b[j + 2]) - (e[j + 2] - a[j + 2])
        slope[j] = (x * across + y * down) / np.sqrt(larger(x * x + y * y, f32(1e-30)))
    for j in range(bend.size):
        # Without the shortfall from 2, rounding makes crests on a noise-free ramp.
        x, y, twice = gx[j], gy[j], f32(1.9999) * c[j + 2]
        xx, yy = c[j + 1] + c[j + 3] - twice, b[j + 2] + d[j + 2] - twice
        xy = f32(0.5) * ((d[j + 3] - d[j + 1]) - (b[j + 3] - b[j + 1]))
        bend[j] = (x * x * xx + x * y * xy + y * y * yy) / larger(x * x + y * y, f32(1e-30))


@kernel
def enlarge(plane: Floats, step: int, window: Window) -> Floats:
    """A window of the image, from a plane with a pixel for every `step` (1 or 2) of the image's.

    The interpolation is linear. The window may stick out of the plane, whose border pixels repeat.
    """
    top, left, bottom, right = window
    out = np.empty((bottom - top, right - left), np.float32)
    first, cells = left // step - 1, (right - left) // step + 4
    line, wide = np.empty(cells, np.float32), np.empty(2 * cells, np.float32)
    ready = line[1:] if step == 1 else wide[left % 2 :]
    for i in range(top, bottom):
        near = i // step
        _blend_rows(plane, near, near + (step - 1) * (2 * (i % 2) - 1), first, line)
        if step == 2:
            for j in range(cells - 2):
                wide[2 * j] = _blend(line[j + 1], line[j])
                wide[2 * j + 1] = _blend(line[j + 1], line[j + 2])
        row = out[i - top]
        for j in range(row.size):
            row[j] = ready[j]
    return out


@inline
def _blend_rows(plane: Floats, near: int, far: int, first: int, out: Floats) -> None:
    last, start = plane.shape[0] - 1, max(first, 0)
    a, b = plane[min(max(near, 0), last), start:], plane[min(max(far, 0), last), start:]
    inside = out[start - first : plane.shape[1] - first]
    for j in range(inside.size):
        inside[j] = a[j] if near == far else _blend(a[j], b[j])
    out[: start - first], out[start - first + inside.size :] = inside[0], inside[-1]


@inline
def _blend(near: f32, far: f32) -> f32:
    return near + f32(0.25) * (far - near)


@kernel
def restore(size: Floats, slope: Floats, bend: Floats, least: float, lean: float) -> Floats:
    """Each pixel's step to the next row, then to the next column: ± the crest's height, or 0.

    Crests lower than `least` give no step. A step is NaN where the size is, and at the far end.
    The steps lie to the dark side of the crest, by `lean` pixels of `differentiate`'s planes.
    """
    rows, columns = size.shape
    steps = np.empty((2, rows, columns), np.float32)
    steps[0, -1], steps[1, :, -1] = np.nan, np.nan
    rule = f32(least), f32(12 * lean)  # the slope's taps sum to 12 times the derivative
    for i in range(rows):
        m, t, h = size[i], slope[i], bend[i]
        _step_row(m, t, h, m[1:], t[1:], h[1:], rule, steps[1, i])
        if i + 1 < rows:
            _step_row(m, t, h, size[i + 1], slope[i + 1], bend[i + 1], rule, steps[0, i])
    return steps


@inline
def _step_row(
    size: Floats, slope: Floats, bend: Floats,
    next_size: Floats, next_slope: Floats, next_bend: Floats, rule: tuple[f32, f32], out: Floats,
) -> None:  # fmt: skip
    least, lean = rule
    for j in range(next_size.size):
        height = f32(0.5) * (size[j] + next_size[j])
        crest = (bend[j] + next_bend[j] < 0) & (height > least)
        bright = slope[j] < -lean * smaller(bend[j], f32(0))
        next_bright = next_slope[j] < -lean * smaller(next_bend[j], f32(0))
        out[j] = (f32(next_bright) - f32(bright)) * f32(crest) * height
