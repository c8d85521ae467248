"""The gradients of two smoothed surfaces, mixed in shares that vary from block to block."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.jit import inline, kernel
from saredge_kernels.noise import between, widen

f32 = np.float32


@kernel
def blend_gradients(
    fine: Floats, coarse: Floats, fine_share: Floats, coarse_share: Floats,
    origin: tuple[int, int], block: int, scales: Floats,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """|G|, Gx and Gy, for G = fine_share·f + coarse_share·c, from central differences f and c.

    `scales` holds the factors of fx, fy, cx and cy.
    """
    rows, columns = fine.shape
    size, gx, gy = np.empty_like(fine), np.empty_like(fine), np.empty_like(fine)
    wide_fine = widen(fine_share, origin[1], block, columns)
    wide_coarse = widen(coarse_share, origin[1], block, columns)
    share = np.empty(columns, np.float32)
    for i in range(rows):
        above, below, part = between(i, origin[0], block, fine_share.shape[0])
        m, x, y = size[i], gx[i], gy[i]
        x[:] = 0
        y[:] = 0
        _mix(wide_fine[above], wide_fine[below], part, share)
        _add_gradient(fine, i, share, scales[0], scales[1], x, y)
        _mix(wide_coarse[above], wide_coarse[below], part, share)
        _add_gradient(coarse, i, share, scales[2], scales[3], x, y)
        for j in range(columns):
            m[j] = np.sqrt(x[j] * x[j] + y[j] * y[j])
    return size, gx, gy


@inline
def _mix(a: Floats, b: Floats, part: f32, out: Floats) -> None:
    for j in range(out.size):
        out[j] = a[j] + part * (b[j] - a[j])


@inline
def _add_gradient(
    surface: Floats, i: int, share: Floats, across: f32, down: f32, x: Floats, y: Floats
) -> None:
    rows, columns = surface.shape
    north, here, south = surface[max(i - 1, 0)], surface[i], surface[min(i + 1, rows - 1)]
    for j in range(columns):
        y[j] += share[j] * down * (south[j] - north[j])
    for j in range(columns - 2):
        x[j + 1] += share[j + 1] * across * (here[j + 2] - here[j])
    if columns > 1:
        x[0] += share[0] * across * (here[1] - here[0])
        x[-1] += share[-1] * across * (here[-1] - here[-2])
