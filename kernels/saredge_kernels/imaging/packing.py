"""From decided ridge pixels to the layers' bytes."""

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Ints
from saredge_kernels.codes import DIRECTION_STEPS, NODATA, OFFSET_STEPS, OFFSET_ZERO, STRENGTH_STEPS
from saredge_kernels.elementary import larger, smaller, turns
from saredge_kernels.imaging.ridges import Ridges, Window, span
from saredge_kernels.jit import kernel

f32 = np.float32

ORDER = ("edges", "strength", "direction", "offset")
"""The rows of `encode`'s result."""
_BACKGROUND = (0, 0, NODATA, NODATA)
"""Each layer's byte away from the ridges."""


@kernel
def encode(ridges: Ridges, margin: Floats) -> Bytes:
    """Each ridge pixel's four bytes. It is an edge where its margin m, in log odds, is above 0.

    Strength is (1 + m/(4 + |m|))/2, which nears 0 and 1 slowly enough to rank strong edges.
    """
    codes = np.empty((4, margin.size), np.uint8)
    edges, strength, direction, offset = codes[0], codes[1], codes[2], codes[3]
    half = f32(STRENGTH_STEPS // 2)
    for k in range(margin.size):
        m = smaller(larger(margin[k], f32(-1e6)), f32(1e6))
        edges[k] = m > 0
        code = half + half * m / (f32(4) + abs(m))
        strength[k] = np.int32(code + f32(0.5) if m > 0 else smaller(code, half - f32(1)))
    nx, ny, shift = ridges.nx, ridges.ny, ridges.offset
    for k in range(margin.size):
        angle = np.int32(turns(-ny[k], nx[k]) * f32(DIRECTION_STEPS) + f32(0.5))
        angle = np.int32(0) if angle == DIRECTION_STEPS else angle
        direction[k] = angle if margin[k] > 0 else np.int32(NODATA)
    for k in range(margin.size):
        code = shift[k] * f32(OFFSET_STEPS) + f32(OFFSET_ZERO + 0.5)
        steps = np.int32(smaller(larger(code, f32(0)), f32(NODATA - 1)))
        offset[k] = steps if margin[k] > 0 else np.int32(NODATA)
    return codes


@kernel
def scatter(
    ridges: Ridges, codes: Bytes, kinds: Ints, missing: Bytes, part: Window, out: Bytes
) -> None:
    """Fill `out` with a part of the ridges' window: a layer for each of `kinds`, as in `ORDER`."""
    top, left, bottom, right = part
    for i in range(top, bottom):
        first, last = span(ridges, i, left, right)
        columns = ridges.columns[first:last]
        for layer, kind in enumerate(kinds):
            row, values = out[layer, i - top], codes[kind, first:last]
            background = np.uint8(_BACKGROUND[kind])
            if missing.size:
                holes = missing[i, left:right]
                for j in range(row.size):
                    row[j] = holes[j] | background
            else:
                for j in range(row.size):
                    row[j] = background
            for k in range(columns.size):
                row[np.uintp(columns[k] - left)] = values[k]


@kernel
def look_up(table: Floats, codes: Bytes, out: Floats) -> None:
    """Write table[codes] to `out`. NumPy would widen the codes to 64 bits first."""
    for k in range(codes.size):
        out[k] = table[codes[k]]
