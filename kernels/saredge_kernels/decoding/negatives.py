"""Tells the negative values that subtracting the noise leaves from bad pixels and from fills."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.jit import inline, kernel

REACH = 8
_FELLOWS = 15
"""In a window of 289 pixels. Where 1% are negative, two in ten million have as many."""
_LARGEST = 16
"""Over their mean size. More is a fill beside them."""


@kernel
def lift_negatives(values: Floats, share: float, out: Floats) -> None:
    """Where a negative value is one of many unlike ones, write a share of its size to `out`."""
    rows, columns = values.shape
    for y in range(rows):
        for x in range(columns):
            value = values[y, x]
            if value < 0:
                # This spares the search in a solid fill.
                solid = 0 < x < columns - 1 and values[y, x - 1] == value == values[y, x + 1]
                if not solid and _is_noise(values, y, x):
                    out[y, x] = -value * np.float32(share)


@inline
def _is_noise(values: Floats, y: int, x: int) -> bool:
    value, count, total = values[y, x], 0, 0.0
    for i in range(max(y - REACH, 0), min(y + REACH + 1, values.shape[0])):
        for other in values[i, max(x - REACH, 0) : x + REACH + 1]:
            fellow = (other < 0) & (other != value)
            count += fellow
            total += other if fellow else 0.0
        if count >= _FELLOWS:
            return bool(value * count > _LARGEST * total)
    return False
