"""Elementary functions in float32 that vectorise. Numba's own stay scalar, 5 to 40 times slower."""

import numpy as np

from saredge_kernels.jit import inline

f32 = np.float32


@inline
def log(x: f32) -> f32:
    """ln x for x > 0, to 2e-7 of max(1, |ln x|). NaN stays NaN.

    With x = 2ᵉ·m, m near 1 and t = (m − 1)/(m + 1): ln x = e·ln 2 + 2·atanh t.
    """
    bits = f32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    m = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (m - f32(1)) / (m + f32(1))
    u = t * t
    series = t * (f32(2) + u * (f32(2 / 3) + u * (f32(2 / 5) + u * f32(2 / 7))))
    return f32(f32(exponent) * f32(0.6931471805599453) + series) if x == x else x


@inline
def exp(x: f32) -> f32:
    """eˣ, to 1e-5 of itself, with x held to ±80: 2ⁿ times a Taylor series of the remainder."""
    y = smaller(larger(x, f32(-80)), f32(80)) * f32(1.4426950408889634)
    whole = np.floor(y + f32(0.5))
    r = (y - whole) * f32(0.6931471805599453)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    return f32(series * np.int32((np.int32(whole) + 127) << 23).view(np.float32))


@inline
def turns(y: f32, x: f32) -> f32:
    """The angle of (x, y) in turns, from 0 to 1, to a tenth of a degree."""
    ax, ay = abs(x), abs(y)
    t = smaller(ax, ay) / larger(larger(ax, ay), f32(1e-30))
    angle = t * (f32(0.125) + (f32(1) - t) * (f32(0.03895) + f32(0.01055) * t))
    angle = f32(0.25) - angle if ay > ax else angle
    angle = f32(0.5) - angle if x < 0 else angle
    return f32(f32(1) - angle if y < 0 else angle)


@inline
def larger(a: f32, b: f32) -> f32:
    """The larger of two values, in one instruction; b if either is NaN."""
    return a if a > b else b


@inline
def smaller(a: f32, b: f32) -> f32:
    """The smaller of two values, in one instruction; b if either is NaN."""
    return a if a < b else b
