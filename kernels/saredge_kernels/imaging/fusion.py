"""Fusing the gradients of several bands, one band at a time."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger
from saredge_kernels.jit import kernel

f32 = np.float32

PLANES = 6
"""Σgx², Σgx·gy, Σgy², Σ|g|·gx, Σ|g|·gy and the number of bands with a gradient."""


@kernel
def add_band(sums: Floats, response: Floats, gx: Floats, gy: Floats) -> None:
    """Add a band whose response is in units of its own noise, and 0 where it has no data."""
    for i in range(gx.shape[0]):
        m, x, y = response[i], gx[i], gy[i]
        xx, xy, yy = sums[0, i], sums[1, i], sums[2, i]
        for j in range(m.size):
            weight = m[j] * m[j] / larger(x[j] * x[j] + y[j] * y[j], f32(1e-30))
            xx[j] += weight * x[j] * x[j]
            xy[j] += weight * x[j] * y[j]
            yy[j] += weight * y[j] * y[j]
        sx, sy, count = sums[3, i], sums[4, i], sums[5, i]
        for j in range(m.size):
            sx[j] += m[j] * x[j]
            sy[j] += m[j] * y[j]
            count[j] += f32(m[j] > 0)


@kernel
def fuse(sums: Floats, independent: float) -> None:
    """Leave the fused response and gradient in the first three planes.

    The gradient is the structure tensor's main axis (Di Zenzo), turned to the side that the
    strongest bands find brighter. For n independent bands of noise the root of its eigenvalue
    lies √(n − ½) − √½ above one band's response, with the same spread, so that is taken off.
    Bands with correlated noise count as `independent` of a band each.
    """
    share = f32(independent)
    for i in range(sums.shape[1]):
        xx, xy, yy = sums[0, i], sums[1, i], sums[2, i]
        sx, sy, count = sums[3, i], sums[4, i], sums[5, i]
        for j in range(xx.size):
            half, cross = f32(0.5) * (xx[j] - yy[j]), xy[j]
            root = np.sqrt(half * half + cross * cross)
            x, y = (half + root, cross) if half > 0 else (cross, root - half)
            sign = f32(-1) if x * sx[j] + y * sy[j] < 0 else f32(1)
            n = larger(count[j] * share, f32(1))
            eigenvalue = (f32(0.5) * (xx[j] + yy[j]) + root) * n / larger(count[j], f32(1))
            excess = np.sqrt(n - f32(0.5)) - np.sqrt(f32(0.5))
            xx[j], xy[j], yy[j] = larger(np.sqrt(eigenvalue) - excess, f32(0)), sign * x, sign * y
