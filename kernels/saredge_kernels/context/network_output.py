"""The network's output, which is bytes for each block of 4×4 pixels, and how it is read."""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.elementary import larger, smaller
from saredge_kernels.imaging.ridges import Ridges
from saredge_kernels.jit import inline, kernel

f32 = np.float32

STEPS = 16
"""Codes in one unit of a logit."""
ZERO = 160
"""The code of logit 0."""

RIDGE = 0
"""16 logits, one a pixel, row by row, of exp(−d²/2), where d is the distance to an edge."""
NEAR = 16
"""4 logits, one for each cell of 2×2 pixels, that an edge lies within two pixels."""
AXIS = 20
"""4 cosines, then 4 sines, of twice the angle of the edge's normal."""
SIDE = 28
"""4 cosines, then 4 sines, of the angle to the brighter side."""
CHANNELS = 36
UNIT = 4
"""The output that stands for a cosine of 1."""

TOP = ZERO / STEPS
"""A height is this plus the logarithm of exp(−d²/2), so a parabola through three is exact."""
HEIGHTS = (TOP - np.logaddexp(0, (ZERO - np.arange(256)) / STEPS)).astype(np.float32)

_STRIDE = 2.5
"""How far to either side `smooth_along` reads. 2 and 3 gave nearly the same F."""
ALONG_REACH = 3
SURENESS_REACH = 3
_FLAT = TOP - 4
"""Below this height, far under any candidate's, smoothing would only cost time."""


@inline
def _signed(code: np.uint8) -> f32:
    return f32(code) - f32(ZERO)


@kernel
def unpack(blocks: Bytes, height: Floats, gx: Floats, gy: Floats) -> None:
    """Give each pixel its height, and the direction to the brighter side at any length."""
    cells = np.empty((4, 2 * blocks.shape[1]), np.float32)
    for i in range(2 * blocks.shape[0]):
        row, cell = blocks[i // 2], 2 * (i % 2)
        for j in range(len(row)):
            for part in range(4):
                cells[part, 2 * j] = _signed(row[j, AXIS + 4 * part + cell])
                cells[part, 2 * j + 1] = _signed(row[j, AXIS + 4 * part + cell + 1])
        for line in range(2 * i, 2 * i + 2):
            _normals(cells, gx[line], gy[line])
            out, first = height[line], np.uintp(RIDGE + 4 * (line % 4))
            for j in range(len(row)):
                for k in range(4):
                    out[4 * j + k] = HEIGHTS[row[j, first + np.uintp(k)]]


@inline
def _normals(cells: Floats, gx: Floats, gy: Floats) -> None:
    """Halve the axis's angle, and turn it to the brighter side."""
    cosines, sines, across, down = cells[0], cells[1], cells[2], cells[3]
    for j in range(cosines.size):
        cos, sin = cosines[j] + f32(0.25), sines[j]  # never both 0
        length = np.sqrt(cos * cos + sin * sin)
        x, y = (length + cos, sin) if cos > 0 else (sin, length - cos)
        sign = f32(-1) if x * across[j] + y * down[j] < 0 else f32(1)
        gx[2 * j] = gx[2 * j + 1] = sign * x
        gy[2 * j] = gy[2 * j + 1] = sign * y


@kernel
def smooth_along(height: Floats, gx: Floats, gy: Floats, out: Floats) -> None:
    """Average each height with two on its edge's tangent.

    The network draws each block on its own, so its ridges jog and break where the blocks meet.
    """
    rows, columns = height.shape
    for i in range(0, rows, 2):
        upper, lower = height[i], height[i + 1]
        for j in range(columns):
            out[i, j], out[i + 1, j] = upper[j], lower[j]
        for j in range(0, columns, 2):
            if larger(larger(upper[j], upper[j + 1]), larger(lower[j], lower[j + 1])) < _FLAT:
                continue
            x, y = gx[i, j], gy[i, j]
            scale = f32(_STRIDE) / np.sqrt(x * x + y * y)
            _add_cell(height, i, j, scale * x, -scale * y, out)
            _add_cell(height, i, j, -scale * x, scale * y, out)
            for k in range(4):
                out[i + (k >> 1), j + (k & 1)] *= f32(1 / 3)


@inline
def _add_cell(height: Floats, i: int, j: int, down: f32, across: f32, out: Floats) -> None:
    """Add to the cell at (i, j) the heights interpolated this far from its four pixels."""
    top, left = np.floor(down), np.floor(across)
    v, u = down - top, across - left
    r0, r1, r2 = _three(i + int(top), height.shape[0])
    c0, c1, c2 = _three(j + int(left), height.shape[1])
    a0, a1 = _between(height[r0, c0], height[r0, c1], height[r0, c2], u)
    b0, b1 = _between(height[r1, c0], height[r1, c1], height[r1, c2], u)
    d0, d1 = _between(height[r2, c0], height[r2, c1], height[r2, c2], u)
    first, second = _between(a0, b0, d0, v), _between(a1, b1, d1, v)
    for k in range(2):
        out[i + k, j] += first[k]
        out[i + k, j + 1] += second[k]


@inline
def _three(first: int, size: int) -> tuple[np.uintp, np.uintp, np.uintp]:
    return _clamped(first, size), _clamped(first + 1, size), _clamped(first + 2, size)


@inline
def _clamped(index: int, size: int) -> np.uintp:
    return np.uintp(min(max(index, 0), size - 1))


@inline
def _between(a: f32, b: f32, c: f32, share: f32) -> tuple[f32, f32]:
    return a + share * (b - a), b + share * (c - b)


@kernel
def read_odds(blocks: Bytes, ridges: Ridges, top: int, left: int, shift: int, crest: float) -> None:
    """Replace each ridge pixel's height with the log odds that it lies on an edge.

    The window of `ridges` starts at (top, left), in pixels 2^shift times as small as the network's.
    A ripple on the flank of an edge is near it too, so a height below `crest` lowers the odds.
    """
    for i in range(ridges.starts.size - 1):
        row = (top + i) >> (shift + 1)
        for k in range(ridges.starts[i], ridges.starts[i + 1]):
            column = (left + ridges.columns[k]) >> (shift + 1)
            near = _signed(blocks[row >> 1, column >> 1, NEAR + 2 * (row & 1) + (column & 1)])
            shortfall = smaller(ridges.value[k] - f32(crest), f32(0))
            ridges.value[k] = near / f32(STEPS) + f32(3) * shortfall


@inline
def _cell_of(channel: int) -> int:
    return 2 * (channel // 8) + channel // 2 % 2 if channel < NEAR else channel % 4


def sureness(blocks: Bytes) -> Bytes:
    """For each cell of 2×2 pixels, the greatest code of `NEAR` in it and the eight round it."""
    rows, columns = blocks.shape[:2]
    cells = blocks[..., NEAR:AXIS].reshape(rows, columns, 2, 2).swapaxes(1, 2)
    near = np.pad(cells.reshape(2 * rows, 2 * columns), 1)
    near = np.maximum(np.maximum(near[:-2], near[1:-1]), near[2:])
    greatest: Bytes = np.maximum(np.maximum(near[:, :-2], near[:, 1:-1]), near[:, 2:])
    return greatest


@kernel
def add_output(sums: Floats, blocks: Bytes, weights: Floats) -> None:
    """Add one output, with a weight for each cell. Four more channels of `sums` add the weights.

    Bands may disagree on the brighter side, so the earlier ones decide it unless the new one
    weighs far more.
    """
    four = np.empty(4, np.float32)
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            total, block = sums[i, j], blocks[i, j]
            for cell in range(4):
                four[cell] = weights[2 * i + cell // 2, 2 * j + cell % 2]
                _add_side(total, block, SIDE + cell, four[cell])
                total[CHANNELS + cell] += four[cell]
            for channel in range(SIDE):
                total[channel] += four[_cell_of(channel)] * _signed(block[channel])


@inline
def _add_side(total: Floats, block: Bytes, channel: int, weight: f32) -> None:
    x, y = total[channel], total[channel + 4]
    u, v = weight * _signed(block[channel]), weight * _signed(block[channel + 4])
    if x * u + y * v < 0 and f32(64) * (x * x + y * y) > u * u + v * v:
        u, v = -u, -v
    total[channel], total[channel + 4] = x + u, y + v


@kernel
def mean_output(sums: Floats, where: Flags, blocks: Bytes) -> None:
    """Write the weighted mean of what `add_output` has summed, in the blocks that are flagged."""
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            if where[i, j]:
                total, block = sums[i, j], blocks[i, j]
                for channel in range(CHANNELS):
                    block[channel] = _coded(total[channel] / total[CHANNELS + _cell_of(channel)])


@inline
def _coded(value: f32) -> np.uint8:
    return np.uint8(smaller(larger(value + f32(ZERO + 0.5), f32(0)), f32(255)))
