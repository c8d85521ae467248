"""The responses of compass masks and of the ratio of means."""

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import log
from saredge_kernels.jit import inline, kernel

f32 = np.float32


@kernel
def compass(padded: Floats, masks: Floats, normals: Floats, signed: bool) -> Floats:
    """The greatest response of several square masks, and that mask's normal: three planes.

    If `signed`, each mask also stands for its negative.
    """
    side = masks.shape[1]
    rows, columns = padded.shape[0] - side + 1, padded.shape[1] - side + 1
    out = np.zeros((3, rows, columns), np.float32)
    response = np.empty(columns, np.float32)
    for i in range(rows):
        size, gx, gy = out[0, i], out[1, i], out[2, i]
        for m in range(len(masks)):
            _apply(padded[i : i + side], masks[m], response)
            nx, ny = normals[m, 0], normals[m, 1]
            for j in range(columns):
                sign = f32(-1) if signed and response[j] < 0 else f32(1)
                better = sign * response[j] > size[j]
                gx[j], gy[j] = (sign * nx, sign * ny) if better else (gx[j], gy[j])
                size[j] = sign * response[j] if better else size[j]
    return out


@inline
def _apply(rows: Floats, mask: Floats, out: Floats) -> None:
    out[:] = 0
    for a in range(len(mask)):
        for b in range(len(mask)):
            weight, row = mask[a, b], rows[a, b:]
            if weight:
                for j in range(out.size):
                    out[j] += weight * row[j]


@kernel
def contrast(
    before: Floats, before_weight: Floats, after: Floats, after_weight: Floats, linear: bool
) -> Floats:
    """ln(μ_after/μ_before) from weighted sums, or for linear values the means' difference.

    It is scaled by √(2·w₁·w₂/(w₁ + w₂)), which keeps its noise the same where a side is cut short.
    The sums have a rim of one pixel, which the result lacks.
    """
    out = np.empty((before.shape[0] - 2, before.shape[1] - 2), np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            u, v = before_weight[i + 1, j + 1], after_weight[i + 1, j + 1]
            a, b = before[i + 1, j + 1] / u, after[i + 1, j + 1] / v
            step = (b - a if linear else log(b / a)) * np.sqrt(f32(2) * u * v / (u + v))
            out[i, j] = step if u * v > 0 else f32(0)
    return out
