"""Gradients at two scales, blended so that a strong edge does not hide its weak neighbours.

With f the fine gradient over its noise, and P and K a narrow and a wide window:

    G = (base + lift·(1 − ω))·f + coarse·K∗(ω·f)        ω = 1/(1 + (P∗|f|²/knee)³)

ω is near 1 on flat ground and falls to 0 where f is strong. So strong edges keep the fine scale's
position and stay out of the coarse scale, which can then follow a weak edge up to a junction.
"""

from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.imaging.filters import filter_row
from saredge_kernels.jit import inline, kernel

f32 = np.float32

SPACING = 2
"""f is smooth already, so P and K need only every other tap."""


class Blend(NamedTuple):
    """The constants that blend the fine and coarse gradients. Pairs are for x and y."""

    fine: tuple[float, float]
    """What turns the surface's central differences into f."""
    pooling: Floats
    wide: Floats
    knee: float
    base: float
    lift: float
    coarse: tuple[float, float]


@kernel
def blend_gradients(surface: Floats, trust: Floats, blend: Blend, size: Floats) -> None:
    """Blend the two scales: |G| goes in `size`, Gx in `trust`, and Gy in `surface`.

    Rows stream through rings that stay in the cache: whole-array passes took twice as long.
    """
    rows, columns = surface.shape
    near, far = blend.pooling.size // 2 * SPACING, blend.wide.size // 2 * SPACING
    early = max(near, 1)  # row i of the surface is last read for row i + 1
    stride = columns + 16
    fine = np.empty((3, early + near + 1, stride), np.float32)
    weak = np.empty((2, 2 * far + 1, stride), np.float32)
    padded = np.empty(columns + 2 * (near + far + 1), np.float32)
    line = np.empty(columns, np.float32)
    spacing, repeat = np.intp(SPACING), np.bool_(False)
    for i in range(rows + early + far):
        if i < rows:
            n = i % fine.shape[1]
            _differentiate(surface, i, trust[i], blend.fine, padded, fine[0, n], fine[1, n])
            _square(fine[0, n], fine[1, n], fine[2, n, :columns])
        k = i - early
        if 0 <= k < rows:
            filter_row(
                fine[2], k, rows, blend.pooling, blend.pooling, spacing, repeat, padded, line
            )
            _calm(line, f32(1 / blend.knee))
            n, m = k % fine.shape[1], k % weak.shape[1]
            _split(line, fine[0, n], blend, weak[0, m], trust[k])
            _split(line, fine[1, n], blend, weak[1, m], surface[k])
        k -= far
        if k >= 0:
            filter_row(weak[0], k, rows, blend.wide, blend.wide, spacing, repeat, padded, line)
            filter_row(weak[1], k, rows, blend.wide, blend.wide, spacing, repeat, padded, size[k])
            _join(line, size[k], blend.coarse, trust[k], surface[k])


@inline
def _differentiate(
    surface: Floats, i: int, trust: Floats, factors: tuple[float, float],
    padded: Floats, x: Floats, y: Floats,
) -> None:  # fmt: skip
    """Central differences, times each axis's factor and the pixel's trust. NaN gives 0."""
    rows, columns = surface.shape
    north, here, south = surface[max(i - 1, 0)], surface[i], surface[min(i + 1, rows - 1)]
    across, down = f32(factors[0]), f32(factors[1])
    for j in range(columns):
        padded[j + 1] = here[j]
        y[j] = _number(trust[j] * down * (south[j] - north[j]))
    padded[0], padded[columns + 1] = here[0], here[-1]
    for j in range(columns):
        x[j] = _number(trust[j] * across * (padded[j + 2] - padded[j]))


@inline
def _number(x: f32) -> f32:
    return x if x == x else f32(0)


@inline
def _square(x: Floats, y: Floats, out: Floats) -> None:
    for j in range(out.size):
        out[j] = x[j] * x[j] + y[j] * y[j]


@inline
def _calm(energy: Floats, per_knee: f32) -> None:
    for j in range(energy.size):
        busy = energy[j] * per_knee
        energy[j] = f32(1) / (f32(1) + busy * busy * busy)


@inline
def _split(calm: Floats, fine: Floats, blend: Blend, weak: Floats, strong: Floats) -> None:
    most, lift = f32(blend.base + blend.lift), f32(blend.lift)
    for j in range(calm.size):
        weak[j] = calm[j] * fine[j]
        strong[j] = (most - lift * calm[j]) * fine[j]


@inline
def _join(
    wide_x: Floats, wide_y: Floats, coarse: tuple[float, float], x: Floats, y: Floats
) -> None:
    """Add the coarse scale to x and y, and put their length in place of `wide_y`."""
    across, down = f32(coarse[0]), f32(coarse[1])
    for j in range(x.size):
        gx, gy = x[j] + across * wide_x[j], y[j] + down * wide_y[j]
        x[j], y[j], wide_y[j] = gx, gy, np.sqrt(gx * gx + gy * gy)
