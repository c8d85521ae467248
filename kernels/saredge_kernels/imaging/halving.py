"""Halves a band's resolution, averaging its speckle and keeping its edges in place."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger, smaller
from saredge_kernels.imaging.filters import or_zero, validity
from saredge_kernels.jit import inline, kernel

f32 = np.float32

VARIANCE = 0.75
"""In pixels², of the window [1 3 3 1]/8 with which `halve` averages."""
REACH = 4
"""How far `halve` and then `recentre` look beyond a block, in the band's pixels."""
_RIM = 1 / 16
"""The weight of a pixel on the rim of nodata. Resampling mixes the fill value into it."""


def halve(band: Floats) -> tuple[Floats, bool]:
    """Average the valid pixels round each 2×2 block with [1 3 3 1]/8 on both axes.

    Also says whether any pixel is NaN. A block with under a fifth of its weight valid gives NaN.
    """
    out = np.empty(((band.shape[0] + 1) // 2, (band.shape[1] + 1) // 2), np.float32)
    return out, _halve(band, out)


@kernel
def _halve(band: Floats, out: Floats) -> bool:
    columns = band.shape[1]
    sums, weights = np.empty(columns + 3, np.float32), np.empty(columns + 3, np.float32)
    cover, ring = np.empty(out.shape[1], np.float32), np.empty((4, columns), np.float32)
    marks = np.empty((3, columns + 2), np.float32)
    holes, weighed = False, -2
    for i in range(out.shape[0]):
        a, b, c, d = (
            _row(band, 2 * i - 1),
            _row(band, 2 * i),
            _row(band, 2 * i + 1),
            _row(band, 2 * i + 2),
        )
        before, after = _row(band, 2 * i - 2), _row(band, 2 * i + 3)
        row, missing = out[i], False
        for j in range(columns):
            total = _binomial(a[j], b[j], c[j], d[j])
            sums[j + 1] = total
            missing |= np.isnan(total + (before[j] + after[j]))
        if missing:
            for k in range(max(weighed + 1, 2 * i - 1), 2 * i + 3):
                _weigh(band, k, marks, ring[k % 4])
            holes, weighed = True, 2 * i + 2
            p, q, r, s = (
                ring[(2 * i - 1) % 4],
                ring[2 * i % 4],
                ring[(2 * i + 1) % 4],
                ring[weighed % 4],
            )
            for j in range(columns):
                sums[j + 1] = _binomial(
                    or_zero(p[j] * a[j]),
                    or_zero(q[j] * b[j]),
                    or_zero(r[j] * c[j]),
                    or_zero(s[j] * d[j]),
                )
            for j in range(columns):
                weights[j + 1] = _binomial(p[j], q[j], r[j], s[j])
        _halve_row(sums, row)
        if missing:
            _halve_row(weights, cover)
            for j in range(row.size):
                row[j] = row[j] / cover[j] if cover[j] > f32(0.2) else f32(np.nan)
    return holes


@inline
def _row(band: Floats, i: int) -> Floats:
    return np.ascontiguousarray(band[min(max(i, 0), band.shape[0] - 1)])


@kernel
def _weigh(band: Floats, i: int, padded: Floats, out: Floats) -> None:
    """Weigh row i's pixels. One is on the rim if all three neighbours on a side are nodata."""
    i = min(max(i, 0), band.shape[0] - 1)
    above, here, below = padded[0], padded[1], padded[2]
    for k in range(3):
        row, marks = _row(band, i - 1 + k), padded[k]
        for j in range(out.size):
            marks[j + 1] = validity(row[j])
        marks[0], marks[-1] = marks[1], marks[-2]
    for j in range(out.size):
        north, south = (
            above[j] + above[j + 1] + above[j + 2],
            below[j] + below[j + 1] + below[j + 2],
        )
        west, east = above[j] + here[j] + below[j], above[j + 2] + here[j + 2] + below[j + 2]
        out[j] = here[j + 1] * (f32(1) if north * south * west * east > 0 else f32(_RIM))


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


@kernel
def recentre(logs: Floats) -> None:
    """Undo the shift of edges to the dark side that averaging before the logarithm causes.

    A pixel that lies a above its darker neighbour and b below its brighter one is a mixture of
    the two, and its logarithm is about a·b/2 above the mixture of theirs. Left in, that moved
    an edge of 6 dB by 0.3 pixels, and one of 20 dB by 0.9.
    """
    rows, columns = logs.shape
    above, padded = logs[0].copy(), np.empty(columns + 2, np.float32)
    below = np.empty(columns, np.float32)
    for i in range(rows):
        row, later = logs[i], logs[min(i + 1, rows - 1)]
        for j in range(columns):
            padded[j + 1], below[j] = row[j], later[j]
        padded[0], padded[-1] = row[0], row[-1]
        for j in range(columns):
            here = padded[j + 1]
            x, y = _excess(padded[j], here, padded[j + 2]), _excess(above[j], here, below[j])
            above[j], row[j] = here, here - np.sqrt(x * x + y * y)


@inline
def _excess(before: f32, here: f32, after: f32) -> f32:
    """How far averaging has raised a pixel's logarithm on a slope.

    0 at a peak, in a trough or beside NaN, and never more than the drop to the darker side.
    """
    excess = f32(0.5) * (here - before) * (after - here)
    return larger(smaller(here - smaller(before, after), excess), f32(0))
