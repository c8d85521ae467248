"""The network's input: ratios between neighbouring means, as bytes.

Ratios do not change with the scene's brightness, and one that lacks a side is 0, so nodata and the
outside of the image need no filling.
"""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.elementary import exp, larger, log
from saredge_kernels.jit import inline, kernel

Gain = np.float32 | None
"""None for speckle, whose kernels are then compiled without the other branch."""

CHANNELS = 8
ZERO = 128
"""The code of no contrast."""
VALID = 3
"""The channel that counts a cell's valid pixels."""
REACH = 6
"""How many pixels beyond a cell its contrasts look."""
RIM_REACH = 3
"""How many pixels `rim` looks."""
LEVEL_SIDE = 16
"""The side of the blocks in which `add_band` takes a band's level."""


def contrasts(image: Floats, gain: float = 0.0) -> Bytes:
    """Describe each cell of 2×2 pixels of an image whose sides are multiples of 4.

    The channels are the contrasts down, across and diagonally inside the cell, its valid pixels,
    its contrasts with the next cell down and across, and the same two for the 4×4 block round it.
    A gain means additive noise: exp(gain × value) then stands in for power. Means of the values
    themselves would move a strong edge by a pixel, since the network expects means of power.
    """
    factor = np.float32(gain) if gain else None
    cells = halved(image, factor)
    words = np.empty((*cells.shape, CHANNELS // 4), "<u4")
    _inside(image, cells, factor, words)
    _between(cells, halved(cells, factor), factor, words)
    return words.view(np.uint8)


def halved(image: Floats, gain: Gain = None) -> Floats:
    """The mean of the valid pixels of each 2×2 cell."""
    means = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.float32)
    _halve(image, gain, means)
    return means


def rim(missing: Flags) -> Flags:
    """The pixels in or beside any 3×3 block of nodata. Resampling mixes the fill value into them.

    Lost lines and scattered pixels have no rim, so what lies between them is kept.
    """
    flags = np.pad(missing, RIM_REACH, "edge")
    for join in np.logical_and, np.logical_or, np.logical_or:
        flags = join(join(flags[:-2], flags[1:-1]), flags[2:])
        flags = join(join(flags[:, :-2], flags[:, 1:-1]), flags[:, 2:])
    return flags


def whole_cells(flags: Flags, side: int) -> Flags:
    """Flag all of each square of this side, a power of 2, that holds a flag."""
    for _ in range(side.bit_length() - 1):
        flags = flags[::2] | flags[1::2]
        flags = flags[:, ::2] | flags[:, 1::2]
    return flags.repeat(side, 1).repeat(side, 0)


@inline
def _or(value: np.float32, other: np.float32) -> np.float32:
    return value if value == value else other


@inline
def _valid(a: np.float32, b: np.float32, c: np.float32, d: np.float32) -> np.int32:
    return np.int32(np.int32(a == a) + np.int32(b == b) + np.int32(c == c) + np.int32(d == d))


@inline
def _power(value: np.float32, top: np.float32, gain: np.float32) -> np.float32:
    """Of an additive value, over that of the greatest round it, so that it cannot overflow."""
    return exp(gain * (value - top)) if value == value else value


@inline
def _mean(a: np.float32, b: np.float32, c: np.float32, d: np.float32, gain: Gain) -> np.float32:
    """The mean power of the valid ones."""
    none, least, count = np.float32(0), np.float32(-np.inf), np.float32(_valid(a, b, c, d))
    if gain is not None:
        top = larger(larger(_or(a, least), _or(b, least)), larger(_or(c, least), _or(d, least)))
        a, b = _power(a, top, gain), _power(b, top, gain)
        c, d = _power(c, top, gain), _power(d, top, gain)
    mean = ((_or(a, none) + _or(b, none)) + (_or(c, none) + _or(d, none))) / count
    if gain is not None:
        return np.float32(top + log(mean) / gain if count else mean)
    return np.float32(mean)


@inline
def _pair(a: np.float32, b: np.float32, gain: Gain) -> np.float32:
    return (a + b) * np.float32(0.5) if gain is None else _mean(a, b, a, b, gain)


@inline
def _code(a: np.float32, b: np.float32, gain: Gain) -> np.int32:
    """(b − a)/(b + a), which is tanh of half the log ratio."""
    if gain is not None:
        top = larger(_or(a, b), _or(b, a))
        a, b = _power(a, top, gain), _power(b, top, gain)
    ratio = (b - a) / (b + a)
    return np.int32(np.rint(_or(ratio, np.float32(0)) * np.float32(127)) + np.float32(ZERO))


@kernel
def _halve(image: Floats, gain: Gain, means: Floats) -> None:
    for i in range(means.shape[0]):
        upper, lower = image[2 * i], image[2 * i + 1]
        for j in range(means.shape[1]):
            a, b, c, d = upper[2 * j], upper[2 * j + 1], lower[2 * j], lower[2 * j + 1]
            means[i, j] = _mean(a, b, c, d, gain)


@kernel
def _inside(image: Floats, cells: Floats, gain: Gain, words: np.ndarray) -> None:
    row = np.empty(cells.shape[1], np.uint32)
    for i in range(cells.shape[0]):
        upper, lower = image[2 * i], image[2 * i + 1]
        for j in range(len(row)):
            a, b, c, d = upper[2 * j], upper[2 * j + 1], lower[2 * j], lower[2 * j + 1]
            valid, mean = ZERO + 8 * _valid(a, b, c, d), cells[i, j]
            a, b, c, d = _or(a, mean), _or(b, mean), _or(c, mean), _or(d, mean)
            down = _code(_pair(a, b, gain), _pair(c, d, gain), gain)
            across = _code(_pair(a, c, gain), _pair(b, d, gain), gain)
            diagonal = _code(_pair(a, d, gain), _pair(b, c, gain), gain)
            row[j] = down | across << 8 | diagonal << 16 | valid << 24
        for j in range(len(row)):
            words[i, j, 0] = row[j]


@inline
def _steps(means: Floats, i: int, gain: Gain, codes: np.ndarray) -> None:
    """Two bytes for each mean of a row: its contrasts with the next down and the next across."""
    row, below, last = means[i], means[min(i + 1, len(means) - 1)], means.shape[1] - 1
    for j in range(last):
        codes[j] = _code(row[j], below[j], gain) | _code(row[j], row[j + 1], gain) << 8
    codes[last] = _code(row[last], below[last], gain) | ZERO << 8


@kernel
def _between(cells: Floats, blocks: Floats, gain: Gain, words: np.ndarray) -> None:
    near, far = np.empty(cells.shape[1], np.uint32), np.empty(blocks.shape[1], np.uint32)
    for i in range(cells.shape[0]):
        _steps(cells, i, gain, near)
        if i % 2 == 0:
            _steps(blocks, i // 2, gain, far)
        for j in range(len(near)):
            words[i, j, 1] = near[j] | far[j >> 1] << 16


def add_band(sums: Floats, image: Floats, codes: Bytes, additive: bool) -> None:
    """Add a band's contrasts to `sums`, which is (rows, columns, 2, channels): totals and weights.

    A contrast is weighted by the power on its two sides, over the band's level in the block there.
    Their mean is then the contrast of the bands' mean power, yet a band that ends leaves no step.
    """
    cells = halved(np.where(np.isnan(image), image, np.float32(1)) if additive else image)
    blocks = halved(cells)
    _add_band(sums, codes, cells, blocks, halved(halved(blocks)))


@kernel
def _add_band(sums: Floats, codes: Bytes, cells: Floats, blocks: Floats, levels: Floats) -> None:
    weights = np.empty(CHANNELS, np.float32)
    for i in range(cells.shape[0]):
        for j in range(cells.shape[1]):
            valid = np.float32(codes[i, j, VALID]) - np.float32(ZERO)
            weights[:VALID] = valid * cells[i, j]
            weights[4], weights[5] = _sides(cells, i, j)
            weights[6], weights[7] = _sides(blocks, i >> 1, j >> 1)
            scale = np.float32(1) / levels[i >> 3, j >> 3]
            for k in range(CHANNELS):
                weight = _or(weights[k] * scale, np.float32(0))
                if k != VALID:
                    sums[i, j, 0, k] += weight * (np.float32(codes[i, j, k]) - np.float32(ZERO))
                    sums[i, j, 1, k] += weight
            sums[i, j, 0, VALID] = larger(sums[i, j, 0, VALID], valid)
            sums[i, j, 1, VALID] = 1


@inline
def _sides(means: Floats, i: int, j: int) -> tuple[np.float32, np.float32]:
    """The sums of a mean and the next one down, and of it and the next one across."""
    below, beside = min(i + 1, means.shape[0] - 1), min(j + 1, means.shape[1] - 1)
    return means[i, j] + means[below, j], means[i, j] + means[i, beside]


@kernel
def mean_contrasts(sums: Floats, codes: Bytes) -> None:
    """Write the contrasts of the mean of the bands that `add_band` has summed."""
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            for k in range(CHANNELS):
                mean = _or(sums[i, j, 0, k] / sums[i, j, 1, k], np.float32(0))
                codes[i, j, k] = np.uint8(np.rint(mean) + np.float32(ZERO))
