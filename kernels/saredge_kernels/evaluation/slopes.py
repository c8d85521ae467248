"""An image's gradient as a field, and read at a list of edge pixels."""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.codes import DIRECTION_STEPS
from saredge_kernels.elementary import larger, log, smaller, turns
from saredge_kernels.jit import inline, kernel

f32 = np.float32

SHAPE_REACH = 3
_LARGEST = f32(30)


@kernel
def gradient(smooth: Floats, trust: Floats, down: float, across: float) -> Floats:
    """The size and both parts of the central differences, each over its noise, times `trust`."""
    rows, columns = smooth.shape
    out = np.empty((3, rows, columns), np.float32)
    line = np.empty(columns + 2, np.float32)
    right, over_x, over_y = line[2:], f32(1 / across), f32(1 / down)
    for i in range(rows):
        above, here, below = smooth[max(i - 1, 0)], smooth[i], smooth[min(i + 1, rows - 1)]
        size, gx, gy, weight = out[0, i], out[1, i], out[2, i], trust[i]
        for j in range(columns):
            line[j + 1] = here[j]
        line[0], line[-1] = here[0], here[-1]
        for j in range(columns):
            x, y = (right[j] - line[j]) * over_x, (below[j] - above[j]) * over_y
            gx[j], gy[j] = (x, y) if x + y == x + y else (f32(0), f32(0))
        for j in range(columns):
            size[j] = np.sqrt(gx[j] * gx[j] + gy[j] * gy[j]) * weight[j]
    return out


@kernel
def vectors(size: Floats, gx: Floats, gy: Floats, step: int, rows: Longs, columns: Longs) -> Floats:
    """The field as vectors (x, y) of length `size`, at pixels of the image.

    The field has a pixel for every `step` (1 or 2) of the image's, and is interpolated linearly.
    """
    out = np.empty((3, len(rows)), np.float32)
    xs, ys, zs = out[0], out[1], out[2]
    height, width = size.shape
    for n in range(len(rows)):
        if step == 1:
            i, j = _inside(rows[n], height), _inside(columns[n], width)
            xs[n], ys[n], zs[n] = gx[i, j], gy[i, j], size[i, j]
        else:
            top, bottom, down = _straddle(rows[n], height)
            left, right, across = _straddle(columns[n], width)
            xs[n] = _mix(gx, top, bottom, left, right, down, across)
            ys[n] = _mix(gy, top, bottom, left, right, down, across)
            zs[n] = _mix(size, top, bottom, left, right, down, across)
    for n in range(len(rows)):
        gain = zs[n] / np.sqrt(larger(xs[n] * xs[n] + ys[n] * ys[n], f32(1e-30)))
        xs[n], ys[n] = gain * xs[n], gain * ys[n]
    return out[:2]


@inline
def _inside(place: int, count: int) -> np.uintp:
    return np.uintp(min(max(place, 0), count - 1))


@inline
def _straddle(place: int, count: int) -> tuple[np.uintp, np.uintp, f32]:
    first = (place - 1) >> 1
    return _inside(first, count), _inside(first + 1, count), f32(0.75) - f32(0.5) * f32(place & 1)


@inline
def _mix(
    field: Floats, top: np.uintp, bottom: np.uintp, left: np.uintp, right: np.uintp,
    down: f32, across: f32,
) -> f32:  # fmt: skip
    upper = field[top, left] + across * (field[top, right] - field[top, left])
    lower = field[bottom, left] + across * (field[bottom, right] - field[bottom, left])
    return f32(upper + down * (lower - upper))


@kernel
def profile(ahead: Floats, here: Floats, behind: Floats, normals: Floats) -> Floats:
    """Measures of the profile across an edge, from the gradients a, z and b along its normal.

    The columns are ±ln(1 + |z|/2), |a − b|/(|z| + 2) and (2z − a − b)/(|z| + 2), all bounded.
    """
    out = np.empty((normals.shape[1], 3), np.float32)
    for n in range(len(out)):
        x, y = normals[0, n], normals[1, n]
        a, b = ahead[0, n] * x + ahead[1, n] * y, behind[0, n] * x + behind[1, n] * y
        z = here[0, n] * x + here[1, n] * y
        size = abs(z) + f32(2)
        out[n, 0] = np.copysign(log(smaller(size * f32(0.5), _LARGEST)), z)
        out[n, 1] = smaller(abs(a - b) / size, f32(2))
        out[n, 2] = larger(smaller((z + z - a - b) / size, f32(2)), f32(-2))
    return out


@kernel
def direction_codes(x: Floats, y: Floats) -> Bytes:
    """The codes of vectors whose y runs along rising rows."""
    out = np.empty(len(x), np.uint8)
    for n in range(len(x)):
        code = np.int32(turns(-y[n], x[n]) * f32(DIRECTION_STEPS) + f32(0.5))
        out[n] = code if 0 < code < DIRECTION_STEPS else 0
    return out


@kernel
def shape_codes(edges: Bytes, rows: Longs, columns: Longs) -> Bytes:
    """Directions, up to half a turn, across the long axis of the edge pixels round each one."""
    out = np.empty(len(rows), np.uint8)
    for n in range(len(rows)):
        row, column, cosine, sine = rows[n], columns[n], 0, 0
        for i in range(max(row - SHAPE_REACH, 0), min(row + SHAPE_REACH + 1, edges.shape[0])):
            for j in range(
                max(column - SHAPE_REACH, 0), min(column + SHAPE_REACH + 1, edges.shape[1])
            ):
                up, across = row - i, j - column
                if edges[i, j] == 1 and up * up + across * across <= SHAPE_REACH**2 + 1:
                    cosine, sine = cosine + up * up - across * across, sine - 2 * up * across
        out[n] = np.int32(turns(f32(sine), f32(cosine)) * f32(DIRECTION_STEPS / 2) + f32(0.5))
    return out
