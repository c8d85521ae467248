"""Noise measured on blocks of a grid that is anchored to the image."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger, smaller
from saredge_kernels.jit import inline, kernel

f32 = np.float32

POOL_RADIUS = 2
"""How many blocks `pool` looks to each side."""


@kernel
def mean_squares(
    image: Floats, origin: tuple[int, int], block: int, down: int, across: int, damping: float
) -> Floats:
    """Each block's mean square of the difference over `down` rows and then `across` columns.

    That cancels an edge along either axis. To discount the others, a pixel weighs
    1/(1 + damping·|slope|²). In Gaussian noise the slope of the same four pixels is independent
    of their difference, so the weights add no bias.
    `origin` is the place of the array's first pixel. A block under a third valid gives NaN.
    """
    rows, columns = image.shape
    top, left = origin[0] % block, origin[1] % block
    out = np.empty((-(-(top + rows) // block), -(-(left + columns) // block)), np.float32)
    sums = np.empty((3, out.shape[1] * block), np.float32)
    squares, weights, counts = sums[0, left:], sums[1, left:], sums[2, left:]
    damp = f32(damping)
    for b in range(out.shape[0]):
        sums[:] = 0
        for i in range(max(b * block - top, 0), min((b + 1) * block - top, rows - down)):
            p, q, r, s = image[i], image[i + down], image[i, across:], image[i + down, across:]
            for j in range(s.size):
                step = (p[j] - q[j]) - (r[j] - s[j])
                falling, rising = p[j] - s[j], q[j] - r[j]
                weight = f32(1) / (f32(1) + damp * (falling * falling + rising * rising))
                squares[j] += weight * step * step if step == step else f32(0)
                weights[j] += weight if step == step else f32(0)
                counts[j] += f32(1) if step == step else f32(0)
        for c in range(out.shape[1]):
            total, mass, count = f32(0), f32(0), f32(0)
            for j in range(block):
                k = np.uintp(c * block + j)
                total, mass, count = total + sums[0, k], mass + sums[1, k], count + sums[2, k]
            out[b, c] = total / mass if 3 * count >= block * block else np.nan
    return out


@kernel
def pool(blocks: Floats, fallback: float) -> Floats:
    """A 5×5 median, along rows and then columns, which keeps the joins of a mosaic sharp."""
    out = _median_down(_median_down(blocks.T.copy()).T.copy())
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = out[i, j] if out[i, j] == out[i, j] else f32(fallback)
    return out


@kernel
def _median_down(blocks: Floats) -> Floats:
    """Missing blocks count as high and low by turns, so that the middle valid one is taken."""
    rows, columns = blocks.shape
    padded = np.full((rows + 4, columns), np.nan, np.float32)
    for i in range(rows):
        for j in range(columns):
            padded[i + 2, j] = blocks[i, j]
    out = np.empty_like(blocks)
    for i in range(rows):
        for j in range(columns):
            a, stand_in = _present(padded[i, j], f32(np.inf))
            b, stand_in = _present(padded[i + 1, j], stand_in)
            c, stand_in = _present(padded[i + 2, j], stand_in)
            d, stand_in = _present(padded[i + 3, j], stand_in)
            e, stand_in = _present(padded[i + 4, j], stand_in)
            low, high = larger(smaller(a, b), smaller(c, d)), smaller(larger(a, b), larger(c, d))
            middle = larger(smaller(low, high), smaller(larger(low, high), e))
            out[i, j] = middle if middle < np.inf else f32(np.nan)
    return out


@inline
def _present(value: f32, stand_in: f32) -> tuple[f32, f32]:
    return (value, stand_in) if value == value else (stand_in, -stand_in)


def spread(blocks: Floats, origin: tuple[int, int], block: int, shape: tuple[int, int]) -> Floats:
    """Interpolate values at the blocks' centres to every pixel."""
    out = np.empty(shape, np.float32)
    _spread(blocks, origin, block, out)
    return out


@kernel
def _spread(blocks: Floats, origin: tuple[int, int], block: int, out: Floats) -> None:
    wide = widen(blocks, origin[1], block, out.shape[1])
    for i in range(out.shape[0]):
        above, below, share = between(i, origin[0], block, blocks.shape[0])
        a, b, row = wide[above], wide[below], out[i]
        for j in range(row.size):
            row[j] = a[j] + share * (b[j] - a[j])


@kernel
def widen(blocks: Floats, left: int, block: int, columns: int) -> Floats:
    """Interpolate each row of blocks to every column."""
    out = np.empty((blocks.shape[0], columns), np.float32)
    before, after = np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    share = np.empty(columns, np.float32)
    for j in range(columns):
        before[j], after[j], share[j] = between(j, left, block, blocks.shape[1])
    for i in range(blocks.shape[0]):
        values, row = blocks[i], out[i]
        for j in range(columns):
            row[j] = values[before[j]] + share[j] * (values[after[j]] - values[before[j]])
    return out


@inline
def between(place: int, origin: int, block: int, count: int) -> tuple[int, int, f32]:
    """The blocks whose centres lie either side of a pixel, and the second one's share."""
    first, rest = divmod(2 * (place + origin % block) + 1 - block, 2 * block)
    return max(first, 0), min(first + 1, count - 1), f32(rest) / f32(2 * block)
