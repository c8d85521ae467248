"""Gradients at two scales, blended so that a strong edge does not hide its weak neighbours.

With f the fine gradient and K a wide window:   G = (a + b·(1 − ω))·f + K∗(ω·f)

ω is near 1 on flat ground and falls to 0 where f is strong. So strong edges keep the fine scale's
position and stay out of the coarse scale, which can then follow a weak edge up to a junction.
"""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.jit import inline, kernel

f32 = np.float32


@kernel
def differentiate(
    surface: Floats, across: float, down: float, trust: Floats, gx: Floats, gy: Floats
) -> None:
    """Central differences, each times its axis's factor and the pixel's trust.

    `trust` is replaced by the squared length of the result. NaN gives 0.
    """
    rows, columns = surface.shape
    padded = np.empty(columns + 2, np.float32)
    for i in range(rows):
        north, here, south = surface[max(i - 1, 0)], surface[i], surface[min(i + 1, rows - 1)]
        x, y, t = gx[i], gy[i], trust[i]
        for j in range(columns):
            padded[j + 1] = here[j]
        padded[0], padded[-1] = here[0], here[-1]
        for j in range(columns):
            x[j] = _number(t[j] * f32(across) * (padded[j + 2] - padded[j]))
        for j in range(columns):
            y[j] = _number(t[j] * f32(down) * (south[j] - north[j]))
            t[j] = x[j] * x[j] + y[j] * y[j]


@inline
def _number(x: f32) -> f32:
    return x if x == x else f32(0)


@kernel
def split(
    energy: Floats, knee: float, a: float, b: float, gx: Floats, gy: Floats, wx: Floats, wy: Floats
) -> None:
    """Put ω·f in w, and (a + b·(1 − ω))·f in place of f, with ω = 1/(1 + (energy/knee)³)."""
    for i in range(energy.shape[0]):
        e, x, y, u, v = energy[i], gx[i], gy[i], wx[i], wy[i]
        for j in range(e.size):
            busy = e[j] * f32(1 / knee)
            e[j] = f32(1) / (f32(1) + busy * busy * busy)
        for j in range(e.size):
            u[j] = e[j] * x[j]
            x[j] *= f32(a + b) - f32(b) * e[j]
        for j in range(e.size):
            v[j] = e[j] * y[j]
            y[j] *= f32(a + b) - f32(b) * e[j]


@kernel
def add_scaled(field: Floats, other: Floats, factor: float) -> None:
    """field += factor·other."""
    for i in range(field.shape[0]):
        a, b = field[i], other[i]
        for j in range(a.size):
            a[j] += f32(factor) * b[j]


@kernel
def length(gx: Floats, gy: Floats, out: Floats) -> None:
    for i in range(gx.shape[0]):
        x, y, size = gx[i], gy[i], out[i]
        for j in range(x.size):
            size[j] = np.sqrt(x[j] * x[j] + y[j] * y[j])
