"""Unpacks stored values and screens out those that are no measurement."""

import math

import numpy as np

from saredge_kernels.arrays import Floats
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
    """In place, v = stored × scale + offset becomes v, v² or, for decibels, ln(power).

    The fill, and any v outside (low, high), becomes NaN. Unless the form is linear, a stored 0 or
    a power of 0 becomes the power `zero`.
    """
    nothing = np.float32(np.nan)
    lowest, highest = np.float32(low), np.float32(high)
    blank = np.float32(np.log(zero) if form == DECIBEL else zero)
    factor = np.float32(math.log(10) / 10 if form == DECIBEL else 1)
    faintest = np.float32(-np.inf if form == DECIBEL else FAINTEST)
    squared, sar = form == AMPLITUDE, form != LINEAR
    for i in range(values.size):
        stored = values[i]
        value = np.float32(stored * scale + offset)
        result = value * (value if squared else factor)
        result = blank if sar & ((stored == 0) | (result < faintest)) else result
        values[i] = result if (stored != fill) & (value > lowest) & (value < highest) else nothing
