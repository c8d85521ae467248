"""The log image and separable filters. A pixel's value never depends on its place in the array."""

import math

import numpy as np

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.elementary import log
from saredge_kernels.jit import inline, kernel

f32 = np.float32

HALVING_VARIANCE = 0.75
"""The variance, in pixels², of the window [1 3 3 1]/8 with which `halve` averages."""


def gaussian(sigma: float) -> Floats:
    """Gaussian taps in multiples of 2⁻¹², so that they sum to exactly 1 in any order."""
    radius = math.ceil(2.75 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-3)) ** 2)
    counts = np.rint(taps / taps.sum() * 4096)
    counts[radius] += 4096 - counts.sum()
    return np.asarray(counts / 4096, np.float32)


def halve(band: Floats) -> tuple[Floats, bool]:
    """Average the valid pixels round each 2×2 block with [1 3 3 1]/8 on both axes.

    Also says whether any pixel is NaN. A block with under a fifth of its weight valid gives NaN.
    """
    out = np.empty(((band.shape[0] + 1) // 2, (band.shape[1] + 1) // 2), np.float32)
    return out, _halve(band, out)


@kernel
def _halve(band: Floats, out: Floats) -> bool:
    rows, columns = band.shape
    sums, weights = np.empty(columns + 3, np.float32), np.empty(columns + 3, np.float32)
    cover = np.empty(out.shape[1], np.float32)
    holes = False
    for i in range(out.shape[0]):
        a = np.ascontiguousarray(band[max(2 * i - 1, 0)])
        b = np.ascontiguousarray(band[2 * i])
        c = np.ascontiguousarray(band[min(2 * i + 1, rows - 1)])
        d = np.ascontiguousarray(band[min(2 * i + 2, rows - 1)])
        row, missing = out[i], False
        for j in range(columns):
            total = _binomial(a[j], b[j], c[j], d[j])
            sums[j + 1] = total
            missing |= total != total
        if missing:
            holes = True
            for j in range(columns):
                sums[j + 1] = _binomial(_value(a[j]), _value(b[j]), _value(c[j]), _value(d[j]))
                weights[j + 1] = _binomial(_valid(a[j]), _valid(b[j]), _valid(c[j]), _valid(d[j]))
        _halve_row(sums, row)
        if missing:
            _halve_row(weights, cover)
            for j in range(row.size):
                row[j] = row[j] / cover[j] if cover[j] > f32(0.2) else f32(np.nan)
    return holes


@inline
def _halve_row(padded: Floats, out: Floats) -> None:
    padded[0] = padded[1]
    padded[-1] = padded[-2] = padded[-3]
    later = padded[2:]
    for j in range(out.size):
        out[j] = _binomial(padded[2 * j], padded[2 * j + 1], later[2 * j], later[2 * j + 1])


@inline
def _binomial(a: f32, b: f32, c: f32, d: f32) -> f32:
    return (f32(3) * (b + c) + (a + d)) * f32(0.125)


@inline
def _value(x: f32) -> f32:
    return x if x == x else f32(0)


@inline
def _valid(x: f32) -> f32:
    return f32(1) if x == x else f32(0)


@kernel
def take_log(image: Floats, gain: float) -> None:
    """Replace each pixel x by ln(gain·x)."""
    flat, factor = image.reshape(-1), f32(gain)
    for j in range(flat.size):
        flat[j] = log(flat[j] * factor)


@kernel
def mark_nodata(band: Floats) -> Bytes:
    """255 where the band is NaN, 0 elsewhere."""
    out = np.empty(band.shape, np.uint8)
    for i in range(band.shape[0]):
        row, marks = np.ascontiguousarray(band[i]), out[i]
        for j in range(row.size):
            marks[j] = 0 if row[j] == row[j] else NODATA
    return out


@kernel
def split_valid(image: Floats) -> tuple[Floats, Floats]:
    """The image with 0 for NaN, and weights: 1 for a valid pixel, 0 for NaN."""
    values, weights = np.empty_like(image), np.empty_like(image)
    for i in range(image.shape[0]):
        for j in range(image.shape[1]):
            values[i, j], weights[i, j] = _value(image[i, j]), _valid(image[i, j])
    return values, weights


@kernel
def divide(sums: Floats, weights: Floats) -> Floats:
    """sums/weights: NaN where there is no weight."""
    out = np.empty_like(sums)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = sums[i, j] / weights[i, j]
    return out


@kernel
def scale_by_root(field: Floats, weights: Floats, valid: Floats) -> None:
    """Multiply by √weights, and put 0 where `valid` is 0 or the field is NaN."""
    for i in range(field.shape[0]):
        for j in range(field.shape[1]):
            field[i, j] = _value(field[i, j] * np.sqrt(weights[i, j]) * valid[i, j])


@kernel
def scale_rim(field: Floats, rows: Floats, columns: Floats) -> None:
    """Multiply by rows[i] and by columns[j], which are 1 away from the ends."""
    for i in range(field.shape[0]):
        if rows[i] != 1:
            for j in range(field.shape[1]):
                field[i, j] *= rows[i]
    for j in range(field.shape[1]):
        if columns[j] != 1:
            for i in range(field.shape[0]):
                field[i, j] *= columns[j]


def correlate(
    image: Floats, down: Floats, across: Floats, mean: bool, out: Floats | None = None
) -> Floats:
    """Σ down[k]·across[l]·image[i + k, j + l], with taps of odd length counted from their middle.

    With `mean`, taps that sum to 1 give the weighted mean of the pixels inside the array.
    Otherwise the array's outermost pixels repeat. `out` may not be the image.
    """
    # NumPy asks for huge pages and Numba does not: faults took as long as the filter.
    out = np.empty(image.shape, np.float32) if out is None else out
    correlate_into(image, down, across, mean, out)
    return out


@kernel
def correlate_into(image: Floats, down: Floats, across: Floats, mean: bool, out: Floats) -> None:
    rows, columns = image.shape
    above, before = down.size // 2, across.size // 2
    padded = np.zeros(columns + 2 * before, np.float32)
    middle = padded[before : before + columns]
    row_cover, column_cover = coverage(down, rows), coverage(across, columns)
    for i in range(rows):
        for k in range(0, down.size, 4):
            r = i + k - above
            a, wa = _row_tap(image, r, down, k, mean)
            b, wb = _row_tap(image, r + 1, down, k + 1, mean)
            c, wc = _row_tap(image, r + 2, down, k + 2, mean)
            d, wd = _row_tap(image, r + 3, down, k + 3, mean)
            _accumulate(middle, k > 0, a, b, c, d, wa, wb, wc, wd)
        if not mean:
            padded[:before] = middle[0]
            padded[before + columns :] = middle[-1]
        elif row_cover[i] != 1:
            for j in range(columns):
                middle[j] /= row_cover[i]
        row = out[i]
        for k in range(0, across.size, 4):
            a, wa = _column_tap(padded, across, k)
            b, wb = _column_tap(padded, across, k + 1)
            c, wc = _column_tap(padded, across, k + 2)
            d, wd = _column_tap(padded, across, k + 3)
            _accumulate(row, k > 0, a, b, c, d, wa, wb, wc, wd)
        if mean:
            for j in range(min(before, columns)):
                row[j] /= column_cover[j]
            for j in range(max(columns - before, before), columns):
                row[j] /= column_cover[j]


@kernel
def coverage(taps: Floats, size: int) -> Floats:
    """For each of `size` places, the sum of the taps that fall inside them."""
    out = np.zeros(size, np.float32)
    radius = taps.size // 2
    for k in range(taps.size):
        inside = out[max(radius - k, 0) : max(size + radius - k, 0)]
        for j in range(inside.size):
            inside[j] += taps[k]
    return out


@inline
def _row_tap(image: Floats, row: int, taps: Floats, k: int, mean: bool) -> tuple[Floats, f32]:
    if k >= taps.size:
        row -= k - taps.size + 1
    nearest = min(max(row, 0), image.shape[0] - 1)
    return image[nearest], f32(0) if k >= taps.size or (mean and nearest != row) else taps[k]


@inline
def _column_tap(padded: Floats, taps: Floats, k: int) -> tuple[Floats, f32]:
    return padded[min(k, taps.size - 1) :], taps[k] if k < taps.size else f32(0)


@inline
def _accumulate(
    out: Floats, add: bool, a: Floats, b: Floats, c: Floats, d: Floats,
    wa: f32, wb: f32, wc: f32, wd: f32,
) -> None:  # fmt: skip
    """Four taps to a pass: one at a time is bound by the stores."""
    if add:
        for j in range(out.size):
            out[j] = out[j] + wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    else:
        for j in range(out.size):
            out[j] = wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
