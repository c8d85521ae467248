"""Speckle, and the smooth random fields from which shapes and textures are made."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from saredge.core.geometry import Shape
from saredge.errors import InputError
from saredge_kernels.arrays import Floats

Correlation = tuple[float, float]
"""The correlation of neighbouring intensities, down and across."""

MOST_COHERENT_LOOKS = 4
"""Beyond this a cubed Gaussian field stands in for the sum of looks, at the cost of half a look."""


def speckle(
    shape: Shape,
    looks: float = 1,
    correlation: Correlation = (0.0, 0.0),
    rng: Generator | int | None = None,
) -> Floats:
    """Intensity of mean 1 and variance 1/looks. `rng` is a generator or a seed."""
    if looks < 1 or not all(0 <= value <= 0.9 for value in correlation):
        raise InputError(
            f"speckle needs looks of 1 or more and correlations from 0 to 0.9, "
            f"not {looks} and {correlation}"
        )
    rng = np.random.default_rng(rng)
    if not any(correlation):
        intensity = rng.standard_gamma(looks, shape, np.float32) / np.float32(looks)
    elif looks <= MOST_COHERENT_LOOKS:
        intensity = _sum_of_looks(shape, looks, correlation, rng)
    else:
        # Wilson and Hilferty: the cube root of a gamma variable is nearly Gaussian.
        spread = (9 * float(looks)) ** -0.5
        root = 1 - spread**2 + spread * _correlated(shape, correlation, rng)
        intensity = root * root * root
    return np.asarray(np.maximum(intensity, 1e-9), np.float32)


def smooth_field(shape: Shape, length: float, rng: Generator) -> Floats:
    """A random surface of variance near 1, whose hills are about `length` pixels wide."""
    knots = int(shape[0] / length) + 5, int(shape[1] / length) + 5
    field = rng.standard_normal(knots, np.float32)
    across = _spline(np.ascontiguousarray(field.T), shape[1], length, rng.random())
    return _spline(np.ascontiguousarray(across.T), shape[0], length, rng.random())


def fractal_field(
    shape: Shape, longest: float, shortest: float, roughness: float, rng: Generator
) -> Floats:
    """Octaves of smooth fields, each `roughness` times as high as the last, of variance near 1."""
    weights = roughness ** np.arange(max(1, int(np.log2(longest / shortest)) + 1))
    field = np.zeros(shape, np.float32)
    for octave, weight in enumerate(weights / np.linalg.norm(weights)):
        field += float(weight) * smooth_field(shape, longest / 2**octave, rng)
    return field


def _spline(knots: Floats, rows: int, length: float, phase: float) -> Floats:
    """Rows of the cubic B-spline through rows of knots, scaled to keep their variance."""
    place = np.arange(rows) / length + phase
    first = place.astype(int)
    t = (place - first).astype(np.float32)[:, None]
    weights = (1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, 3 * (t + t**2 - t**3) + 1, t**3
    total: Floats = sum(w * knots[first + k] for k, w in enumerate(weights))  # type: ignore[assignment]
    return total / np.float32(6 * np.sqrt(151 / 315))


def _sum_of_looks(shape: Shape, looks: float, correlation: Correlation, rng: Generator) -> Floats:
    """Looks of filtered complex Gaussian noise. The last is weighted to give a fraction of one."""
    whole = int(looks)
    weights = [1.0] * whole
    if looks > whole:  # solves (whole + w)² = looks (whole + w²)
        weights.append((whole - (whole * looks * (whole + 1 - looks)) ** 0.5) / (looks - 1))
    coherence = correlation[0] ** 0.5, correlation[1] ** 0.5
    total = np.zeros(shape, np.float32)
    for weight in weights * 2:
        total += float(weight / (2 * sum(weights))) * _correlated(shape, coherence, rng) ** 2
    return total


def _correlated(shape: Shape, correlation: Correlation, rng: Generator) -> Floats:
    """Gaussian noise of variance 1."""
    down, across = (_taps(value) for value in correlation)
    white = rng.standard_normal((shape[0] + len(down) - 1, shape[1] + len(across) - 1), np.float32)
    rows = np.zeros((shape[0], white.shape[1]), np.float32)
    for shift, tap in enumerate(down):
        rows += tap * white[shift : shift + shape[0]]
    field = np.zeros(shape, np.float32)
    for shift, tap in enumerate(across):
        field += tap * rows[:, shift : shift + shape[1]]
    return field


@lru_cache(maxsize=8)
def _taps(correlation: float) -> Floats:
    """The Gaussian filter of unit energy that gives white noise this lag-1 correlation."""
    widths = np.geomspace(0.1, 3, 400)[:, None]
    taps = np.exp(-0.5 * (np.arange(-9, 10) / widths) ** 2)
    taps /= np.linalg.norm(taps, axis=1, keepdims=True)
    best = taps[np.abs((taps[:, 1:] * taps[:, :-1]).sum(axis=1) - correlation).argmin()]
    return np.asarray(best[best > 2e-3], np.float32)
