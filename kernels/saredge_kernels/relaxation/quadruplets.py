"""The six three-way tests of a quadruplet, and its 13 initial probabilities (equations 5 to 8)."""

from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.elementary import exp, larger, smaller
from saredge_kernels.jit import inline, kernel
from saredge_kernels.relaxation.labels import LABELS, TESTS

f32 = np.float32

# Φ(−x)·exp(x²/2)/t as a polynomial in t = 4/(4 + x): a least-squares fit, good to 1.4e-6.
_TAIL = tuple(
    f32(c)
    for c in (-0.040078777, 0.088638981, 0.0030539026, 0.076305985,
              0.078958687, 0.093652899, 0.099732065, 0.099735578)
)  # fmt: skip
_FARTHEST = f32(1e6)
"""Contrasts are held to so many deviations, so that their squares stay finite."""
_NEGLIGIBLE = f32(-50)
"""The least exponent. Products of smaller numbers are subnormal, and those are slow."""


class Tests(NamedTuple):
    """The six tests' tables, in standard deviations of each test's Gaussian contrast."""

    weights: Floats
    """(6, 4): the contrast's mean, from the steps on the block's four sides."""
    delta: Floats
    log_k: Floats


@kernel
def gather_sides(steps: Floats, first: int, last: int) -> tuple[Ints, Ints, Floats]:
    """The blocks of some rows that have a step on any side, and no NaN.

    Gives where each row starts in the list, the blocks' columns, and their four sides. The sides
    end with those of one block that has no step, whose test serves for all such.
    """
    columns = steps.shape[2] - 1
    starts = np.empty(last - first + 1, np.int32)
    places = np.empty((last - first) * columns + 1, np.int32)
    count = starts[0] = 0
    stepped = np.empty(columns, np.uint8)
    for i in range(first, last):
        left, top, bottom = steps[0, i], steps[1, i], steps[1, i + 1]
        for j in range(columns):
            size = block_size(top[j], left[j], left[j + 1], bottom[j])
            stepped[j] = (size > 0) & (size < np.inf)
        for j in range(columns):
            places[np.uintp(count)] = j
            count += stepped[j]
        starts[i - first + 1] = count
    sides = np.empty((4, count + 1), np.float32)
    for i in range(first, last):
        for n in range(starts[i - first], starts[i - first + 1]):
            k, at = np.uintp(n), np.uint32(places[n])
            sides[0, k], sides[3, k] = steps[1, i, at], steps[1, i + 1, at]
            sides[1, k], sides[2, k] = steps[0, i, at], steps[0, i, at + 1]
    sides[0, count] = sides[1, count] = sides[2, count] = sides[3, count] = 0
    return starts, places, sides


@inline
def block_size(top: f32, left: f32, right: f32, bottom: f32) -> f32:
    """The size of a block's steps: 0 if it has none, and not finite if it cannot be tested."""
    return abs(top) + abs(left) + abs(right) + abs(bottom)


@kernel
def initial_probabilities(sides: Floats, tests: Tests) -> Floats:
    """Each label's row of probabilities, from a row of steps for each side.

    With the costs of equation 13, BB₁ = K·(I₁ + I₋₁)/(1 − I₁). Each is kept as a factor and an
    exponent until the greatest exponent is known: a strong edge's BB is far beyond float32.
    """
    count = sides.shape[1]
    out, exponents = np.empty((LABELS, count), f32), np.empty((LABELS, count), f32)
    top, total = np.empty(count, f32), np.empty(count, f32)
    for j in range(count):
        out[0, j], exponents[0, j], top[j], total[j] = 1, 0, 0, 0
    for test in range(TESTS):
        _test(sides, tests, test, out[2 * test + 1 :], exponents[2 * test + 1 :], top)
    for label in range(LABELS):
        row, exponent = out[label], exponents[label]
        for j in range(count):
            row[j] *= exp(larger(exponent[j] - top[j], _NEGLIGIBLE))
            total[j] += row[j]
    for label in range(LABELS):
        row = out[label]
        for j in range(count):
            row[j] /= total[j]
    return out


@inline
def _test(sides: Floats, tests: Tests, test: int, odds: Floats, logs: Floats, top: Floats) -> None:
    """Fill the first two rows of `odds` and `logs`, and raise `top` to the greater exponent."""
    a, b, c, d = sides[0], sides[1], sides[2], sides[3]
    weights, delta, log_k = tests.weights[test], tests.delta[test], tests.log_k[test]
    wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
    plus, minus, log_plus, log_minus = odds[0], odds[1], logs[0], logs[1]
    for j in range(top.size):
        plus[j] = wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    for j in range(top.size):
        mean = plus[j]
        near, log_near, far, log_far = _odds(smaller(abs(mean), _FARTHEST), delta)
        plus[j], minus[j] = (near, far) if mean > 0 else (far, near)
        log_plus[j] = log_k + (log_near if mean > 0 else log_far)
        log_minus[j] = log_k + (log_far if mean > 0 else log_near)
    for j in range(top.size):
        top[j] = np.maximum(top[j], larger(log_plus[j], log_minus[j]))


@inline
def _odds(mean: f32, delta: f32) -> tuple[f32, f32, f32, f32]:
    """The odds BB/K as factor and exponent, for the polarity of a mean ≥ 0 and then the other.

    The integrals of equation 6 are I₁ = Φ(mean − Δ) and I₋₁ = Φ(−mean − Δ).
    """
    inner, outer = abs(mean - delta), mean + delta
    half_square = f32(0.5) * inner * inner
    bell = exp(larger(-half_square, _NEGLIGIBLE))
    near = _scaled_tail(inner)
    far = _scaled_tail(outer) * exp(larger(f32(-2) * mean * delta, f32(-25)))
    beyond = mean > delta
    either = f32(1) - bell * (near - far) if beyond else near + far
    return (
        either / (near if beyond else f32(1) - bell * near),
        half_square if beyond else -half_square,
        either / (f32(1) - bell * far),
        f32(0) if beyond else -half_square,
    )


@inline
def _scaled_tail(x: f32) -> f32:
    """Φ(−x)·exp(x²/2), for x ≥ 0."""
    t = f32(4) / (f32(4) + x)
    total = f32(0)
    for coefficient in _TAIL:
        total = (total + coefficient) * t
    return total
