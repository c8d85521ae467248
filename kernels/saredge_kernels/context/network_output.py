"""The network's output, which is bytes for each block of 4×4 pixels, and how it is read."""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Floats, Ints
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
_HEIGHTS = (TOP - np.logaddexp(0, (ZERO - np.arange(256)) / STEPS)).astype(np.float32)

_STRIDE = 2.5
"""How far to either side `smooth_along` reads. 2 and 3 gave nearly the same F."""
REACH = 4
"""How far `heights` and `smooth_along` look together."""
SURENESS_REACH = 3
_FLAT = TOP - 4
"""Below this height, far under any candidate's, smoothing would only cost time."""


@inline
def _signed(code: np.uint8) -> f32:
    return f32(code) - f32(ZERO)


@kernel
def heights(blocks: Bytes, out: Floats) -> None:
    """Give each pixel its height, evened by the weights [1, 2, 1]/4 down and across.

    That removes spurs, and adds 0.003 to F. Beyond the border the outermost pixels repeat.
    """
    rows, columns = out.shape
    line, evened = np.empty(columns + 2, np.float32), np.empty((3, columns + 16), np.float32)
    for i in range(rows + 1):
        if i < rows:
            row, first, own = blocks[i >> 2], np.uintp(RIDGE + 4 * (i & 3)), evened[i % 3]
            for j in range(len(row)):
                for k in range(4):
                    line[4 * j + k + 1] = _HEIGHTS[row[j, first + np.uintp(k)]]
            line[0], line[-1] = line[1], line[-2]
            for j in range(columns):
                own[j] = (line[j] + line[j + 2]) + (line[j + 1] + line[j + 1])
        if i:
            above, below = evened[max(i - 2, 0) % 3], evened[min(i, rows - 1) % 3]
            middle, target = evened[(i - 1) % 3], out[i - 1]
            for j in range(columns):
                target[j] = ((above[j] + below[j]) + (middle[j] + middle[j])) * f32(1 / 16)


@kernel
def normals(blocks: Bytes, gx: Floats, gy: Floats) -> None:
    """Give each cell of 2×2 pixels the direction to the brighter side, at any length."""
    codes = np.empty((4, blocks.shape[1]), np.uint16)
    pairs, cells = blocks.view(np.uint16), codes.view(np.uint8)
    for i in range(len(gx)):
        row, first = pairs[i >> 1], np.uintp(AXIS // 2 + (i & 1))
        for j in range(len(row)):
            for part in range(4):
                codes[part, j] = row[j, first + np.uintp(2 * part)]
        _normals(cells, gx[i], gy[i])


@inline
def _normals(cells: Bytes, gx: Floats, gy: Floats) -> None:
    """Halve the axis's angle, and turn it to the brighter side."""
    cosines, sines, across, down = cells[0], cells[1], cells[2], cells[3]
    for j in range(cosines.size):
        cos, sin = _signed(cosines[j]) + f32(0.25), _signed(sines[j])  # never both 0
        length = np.sqrt(cos * cos + sin * sin)
        x, y = (length + cos, sin) if cos > 0 else (sin, length - cos)
        sign = f32(-1) if x * _signed(across[j]) + y * _signed(down[j]) < 0 else f32(1)
        gx[j], gy[j] = sign * x, sign * y


@kernel
def smooth_along(height: Floats, gx: Floats, gy: Floats, out: Floats) -> None:
    """Average each height with the two pixels that lie nearest its edge's tangent, either way.

    The network draws each block on its own, so its ridges jog and break where the blocks meet.
    """
    rows, columns = height.shape
    steps, chosen = np.empty((2, columns // 2), np.int32), np.empty(columns // 2 + 1, np.int32)
    for i in range(0, rows, 2):
        upper, lower, count = height[i], height[i + 1], 0
        for j in range(columns):
            out[i, j] = upper[j]
        for j in range(columns):
            out[i + 1, j] = lower[j]
        _tangents(upper, lower, gx[i >> 1], gy[i >> 1], steps[0], steps[1])
        for cell in range(columns // 2):
            chosen[count] = cell
            count += (steps[0, cell] | steps[1, cell]) != 0
        for cell in chosen[:count]:
            j, down, across = 2 * int(cell), steps[0, cell], steps[1, cell]
            for y in range(i, i + 2):
                ahead, behind = _clamped(y + down, rows), _clamped(y - down, rows)
                for x in range(j, j + 2):
                    there = height[ahead, _clamped(x + across, columns)]
                    there += height[behind, _clamped(x - across, columns)]
                    out[y, np.uintp(x)] = (height[y, np.uintp(x)] + there) * f32(1 / 3)


@inline
def _tangents(
    upper: Floats, lower: Floats, gx: Floats, gy: Floats, down: Ints, across: Ints
) -> None:
    """For each cell of two rows, the step in whole pixels along its edge: none where it is flat."""
    for cell in range(down.size):
        j = 2 * cell
        top = larger(larger(upper[j], upper[j + 1]), larger(lower[j], lower[j + 1]))
        x, y = gx[cell], gy[cell]
        scale = f32(_STRIDE) / np.sqrt(x * x + y * y) if top >= f32(_FLAT) else f32(0)
        down[cell], across[cell] = np.int32(np.rint(scale * x)), np.int32(np.rint(-scale * y))


@inline
def _clamped(index: int, size: int) -> np.uintp:
    return np.uintp(min(max(index, 0), size - 1))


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
