"""Haralick's cubic facet, and the paper's likelihood ratio on it."""

from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.elementary import larger, log, smaller
from saredge_kernels.imaging.filters import correlate
from saredge_kernels.jit import inline, kernel

f32 = np.float32

# The paper leaves its variances to a thesis. These suit simulated bars, steps and rings.
_NO_EDGE_VARIANCE = 4.5
"""2σ² + σ_q² of equation 27, in units of the noise σ_q²."""
_EDGE_SPREAD = 7.0
"""λσ of equation 26."""
_MOST_FROM_GRADIENT = 0.6
"""A pixel beside an edge has nearly the edge's gradient, so only A and B may count for more."""
_A_SPREAD, _B_ON_EDGE, _B_OFF_EDGE = 0.1, 0.035, 2.0
"""The scene's variances in equations 29 and 30, as shares of an ideal step's A² and B²."""


class Facet(NamedTuple):
    """A least-squares cubic round each pixel, seen along its gradient."""

    gx: Floats
    """The first-order orthogonal terms, which are less noisy than the cubic's own slope."""
    gy: Floats
    third: Floats
    """A of equation 25: the third derivative along the gradient."""
    second: Floats
    """B: the second derivative. It crosses zero at −B/A."""


def basis(window: int) -> list[Floats]:
    """Taps that give the coefficients of the window's monic orthogonal polynomials, 0 to 3."""
    x = np.arange(window) - window // 2
    polynomials = [x**0, x, x**2 - np.mean(x**2), x**3 - x * np.sum(x**4) / np.sum(x**2)]
    return [np.asarray(p / np.sum(p * p), np.float32) for p in polynomials]


def fit(image: Floats, window: int) -> Facet:
    """Fit every window of an image without NaN. The outermost pixels repeat beyond the border."""
    taps = basis(window)
    orders = (0, 1), (1, 0), (0, 2), (1, 1), (2, 0), (0, 3), (1, 2), (2, 1), (3, 0)
    terms = [correlate(image, taps[down], taps[across], False) for down, across in orders]
    return Facet(terms[0], terms[1], *_along_gradient(*terms))


@kernel
def _along_gradient(
    gx: Floats, gy: Floats, xx: Floats, xy: Floats, yy: Floats,
    xxx: Floats, xxy: Floats, xyy: Floats, yyy: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """A = 6(k₇s³ + k₈s²c + k₉sc² + k₁₀c³) and B = 2(k₄s² + k₅sc + k₆c²)."""
    third, second = np.empty_like(gx), np.empty_like(gx)
    for i in range(gx.shape[0]):
        for j in range(gx.shape[1]):
            scale = f32(1) / np.sqrt(larger(gx[i, j] * gx[i, j] + gy[i, j] * gy[i, j], f32(1e-30)))
            c, s = gx[i, j] * scale, gy[i, j] * scale
            second[i, j] = f32(2) * (xx[i, j] * c * c + xy[i, j] * s * c + yy[i, j] * s * s)
            third[i, j] = f32(6) * (
                c * c * (xxx[i, j] * c + xxy[i, j] * s) + s * s * (xyy[i, j] * c + yyy[i, j] * s)
            )
    return third, second


@kernel
def log_ratio(slope: Floats, third: Floats, second: Floats, dip: float, bend: float) -> Floats:
    """ln P(k | edge)/P(k | no edge), equations 25 to 30, with g, A and B over their noise.

    The scene's share of each variance follows from the pixel's own gradient g: an ideal step
    gives A = −dip·g on its centre, and |B| = bend·g one pixel off.
    """
    out = np.empty_like(slope)
    spread, one = f32(_EDGE_SPREAD), f32(1)
    for i in range(slope.shape[0]):
        for j in range(slope.shape[1]):
            g, a, b = slope[i, j], third[i, j], second[i, j]
            a_step, b_step = f32(dip) * g, f32(bend) * g
            edge = _log_normal(g - f32(np.sqrt(np.pi / 2)) * spread, f32(2) * spread * spread + one)
            total = smaller(edge - _log_normal(g, f32(_NO_EDGE_VARIANCE)), f32(_MOST_FROM_GRADIENT))
            a_variance = one + f32(_A_SPREAD) * a_step * a_step
            total += _log_normal(a + a_step, a_variance) - _log_normal(a, a_variance)
            total += _log_normal(b, one + f32(_B_ON_EDGE) * b_step * b_step)
            total -= _log_normal(b, one + f32(_B_OFF_EDGE) * b_step * b_step)
            out[i, j] = total if g > f32(0.1) else f32(-80)  # a zero gradient is never an edge
    return out


@inline
def _log_normal(x: f32, variance: f32) -> f32:
    return f32(-0.5) * (x * x / variance + log(variance))
