"""The log image, and separable filters. A pixel's value never depends on its place in the array."""

import math

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.elementary import log
from saredge_kernels.jit import inline, kernel

f32 = np.float32


def gaussian(sigma: float) -> Floats:
    """Gaussian taps, made `exact`."""
    radius = math.ceil(2.75 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-3)) ** 2)
    if radius > 12:  # the step at the end of a wide window hatches its gradient with false ridges
        taps -= math.exp(-0.5 * ((radius + 1) / sigma) ** 2)
    return exact(taps)


def exact(taps: Doubles) -> Floats:
    """The taps rounded to multiples of 2⁻¹² that sum to 1.

    Their products and sums are exact in float32. So the weight of a window with no nodata is
    exactly 1, and a tile that has nodata elsewhere gives the same bits as one that has none.
    """
    unit = 2**12
    counts = np.rint(taps / taps.sum() * unit)
    counts[taps.size // 2] += unit - counts.sum()
    return np.asarray(counts / unit, np.float32)


@inline
def or_zero(x: f32) -> f32:
    return x if x == x else f32(0)


@inline
def validity(x: f32) -> f32:
    return f32(1) if x == x else f32(0)


@kernel
def take_log(image: Floats, gain: float) -> None:
    """Replace each pixel x by ln(gain·x)."""
    flat, factor = image.reshape(-1), f32(gain)
    for j in range(flat.size):
        flat[j] = log(flat[j] * factor)


@kernel
def mark_nodata(band: Floats) -> Bytes:
    """A mask with 255 where the band is NaN, and 0 elsewhere."""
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
            values[i, j], weights[i, j] = or_zero(image[i, j]), validity(image[i, j])
    return values, weights


@kernel
def divide(sums: Floats, weights: Floats) -> Floats:
    """The weighted means sums/weights, with NaN where there is no weight."""
    out = np.empty_like(sums)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = sums[i, j] / weights[i, j]
    return out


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


def correlate(image: Floats, down: Floats, across: Floats, mean: bool) -> Floats:
    """Σ down[k]·across[l]·image[i + k, j + l], with taps of odd length counted from their middle.

    With `mean`, taps that sum to 1 give the weighted mean of the pixels inside the array.
    Otherwise the array's outermost pixels repeat.
    """
    # NumPy asks for huge pages and Numba does not: faults took as long as the filter.
    out = np.empty(image.shape, np.float32)
    _correlate(image, down, across, mean, out)
    return out


@kernel
def _correlate(image: Floats, down: Floats, across: Floats, mean: bool, out: Floats) -> None:
    rows, columns = image.shape
    rim = min(across.size // 2, columns)
    padded = np.empty(columns + across.size, np.float32)
    row_cover, column_cover = coverage(down, rows), coverage(across, columns)
    for i in range(rows):
        row = out[i]
        filter_row(image, i, rows, down, across, np.intp(1), np.bool_(not mean), padded, row)
        if not mean:
            continue
        for j in range(rim):
            row[j] /= column_cover[j]
        for j in range(max(columns - rim, rim), columns):
            row[j] /= column_cover[j]
        if row_cover[i] != 1:
            for j in range(columns):
                row[j] /= row_cover[i]


@kernel
def filter_row(
    source: Floats, i: int, rows: int, down: Floats, across: Floats,
    spacing: np.intp, repeat: np.bool_, padded: Floats, out: Floats,
) -> None:  # fmt: skip
    """Row i of a separable filter whose taps lie `spacing` apart. `padded` is scratch space.

    `source` holds an image of `rows` rows, or a ring of its latest rows. Beyond the border the
    outermost pixels `repeat`, or else count as 0.
    """
    before = across.size // 2 * spacing
    middle = padded[before : before + out.size]
    for k in range(0, down.size, 5):
        a, wa = _row_tap(source, i, rows, down, k, spacing, repeat)
        b, wb = _row_tap(source, i, rows, down, k + 1, spacing, repeat)
        c, wc = _row_tap(source, i, rows, down, k + 2, spacing, repeat)
        d, wd = _row_tap(source, i, rows, down, k + 3, spacing, repeat)
        e, we = _row_tap(source, i, rows, down, k + 4, spacing, repeat)
        _accumulate(middle, k > 0, a, b, c, d, e, (wa, wb, wc, wd, we))
    for j in range(before):
        padded[j] = middle[0] if repeat else 0
        padded[before + out.size + j] = middle[-1] if repeat else 0
    for k in range(0, across.size, 5):
        a, wa = _column_tap(padded, across, k, spacing)
        b, wb = _column_tap(padded, across, k + 1, spacing)
        c, wc = _column_tap(padded, across, k + 2, spacing)
        d, wd = _column_tap(padded, across, k + 3, spacing)
        e, we = _column_tap(padded, across, k + 4, spacing)
        _accumulate(out, k > 0, a, b, c, d, e, (wa, wb, wc, wd, we))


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
def _row_tap(
    source: Floats, i: int, rows: int, taps: Floats, k: int, spacing: np.intp, repeat: np.bool_
) -> tuple[Floats, f32]:
    last = min(k, taps.size - 1)
    row = i + (last - taps.size // 2) * spacing
    nearest = min(max(row, 0), rows - 1)
    counts = k == last and (repeat or nearest == row)
    return source[nearest % source.shape[0]], taps[last] if counts else f32(0)


@inline
def _column_tap(padded: Floats, taps: Floats, k: int, spacing: np.intp) -> tuple[Floats, f32]:
    last = min(k, taps.size - 1)
    return padded[last * spacing :], taps[last] if k == last else f32(0)


@inline
def _accumulate(
    out: Floats, add: bool, a: Floats, b: Floats, c: Floats, d: Floats, e: Floats,
    w: tuple[f32, f32, f32, f32, f32],
) -> None:  # fmt: skip
    """Write or add five weighted rows in one pass: one at a time is bound by the stores."""
    if add:
        for j in range(out.size):
            out[j] = out[j] + w[0] * a[j] + w[1] * b[j] + w[2] * c[j] + w[3] * d[j] + w[4] * e[j]
    else:
        for j in range(out.size):
            out[j] = w[0] * a[j] + w[1] * b[j] + w[2] * c[j] + w[3] * d[j] + w[4] * e[j]
