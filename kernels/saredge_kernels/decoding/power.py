"""Unpacks stored values and screens out those that are no measurement."""

import math

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import exp
from saredge_kernels.jit import kernel

LINEAR, INTENSITY, AMPLITUDE, DECIBEL = range(4)
FAINTEST = 1e-30
"""Less power than this is zero, so that float32 has room for ratios."""


@kernel
def screen(
    values: Floats,
    fill: np.float32,
    scale: float,
    offset: float,
    low: float,
    high: float,
    form: int,
    zero: float,
) -> None:
    """Unpack v = stored × scale + offset in place, to v, v² or 10^(v/10) by its form.

    The fill, and any v outside (low, high), becomes NaN. Unless the form is linear, a stored 0 or
    a power of 0 becomes the power `zero`.
    """
    lowest, highest, blank = np.float32(low), np.float32(high), np.float32(zero)
    for i in range(values.size):
        stored = values[i]
        value = np.float32(stored * scale + offset)
        result = value * value if form == AMPLITUDE else value
        if form == DECIBEL:
            result = exp(value * np.float32(math.log(10) / 10))
        if (form != LINEAR) & ((stored == 0) | (result < np.float32(FAINTEST))):
            result = blank
        valid = (stored != fill) & (value > lowest) & (value < highest)
        values[i] = result if valid else np.float32(np.nan)


@kernel
def all_between(values: Floats, low: float, high: float, fill: np.float32) -> bool:
    """Whether every value lies inside (low, high), and none is the fill."""
    lowest, highest = np.float32(low), np.float32(high)
    for i in range(values.shape[0]):
        row, stray = np.ascontiguousarray(values[i]), False
        for j in range(row.size):
            stray |= (not row[j] > lowest) | (row[j] >= highest) | (row[j] == fill)
        if stray:
            return False
    return True


@kernel
def modulus(parts: Floats, fill: np.float32, result: Floats) -> None:
    """√(re² + im²) of interleaved parts, and NaN where re is the fill.

    NumPy's own rounds differently for strided arrays, so its bits would depend on the tiling.
    """
    for i in range(result.size):
        real, imaginary = parts[2 * i], parts[2 * i + 1]
        size = np.sqrt(real * real + imaginary * imaginary)
        result[i] = np.float32(np.nan) if real == fill else size
