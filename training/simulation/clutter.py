"""What varies inside a region and is no edge: texture, drift, hedges and point targets."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from saredge.core.geometry import Shape
from saredge.simulation.noise import fractal_field, smooth_field
from saredge.simulation.regions import turned
from saredge_kernels.arrays import Floats, Ints
from training.simulation.draws import between, chance, heading


def texture(labels: Ints, rng: Generator) -> Floats:
    """Variation in dB. Each kind has its own strength in each region."""
    shape = labels.shape
    total = np.zeros(shape, np.float32)
    if chance(0.6, rng):
        total += between(0.2, 2, rng) * smooth_field(shape, between(40, 200, rng), rng)
    for kind, probability, most in (_grain, 0.6, 3.2), (_mottle, 0.55, 1.7), (_rows, 0.15, 0.8):
        if chance(probability, rng):
            share = rng.random(labels.max() + 1, np.float32) ** np.float32(rng.uniform(0, 2.5))
            total += between(most / 8, most, rng) * share[labels] * kind(shape, rng)
    return total


def slope(shape: Shape, rng: Generator) -> Floats:
    """A steady fall in dB, as with the angle of incidence."""
    rows, columns = np.indices(shape, np.float32)
    return turned((rows, columns), heading(rng))[0] * np.float32(between(0.01, 0.2, rng))


def _grain(shape: Shape, rng: Generator) -> Floats:
    return smooth_field(shape, between(0.8, 4, rng), rng)


def _mottle(shape: Shape, rng: Generator) -> Floats:
    return fractal_field(shape, between(5, 50, rng), 2, rng.uniform(0.6, 1.1), rng)


def _rows(shape: Shape, rng: Generator) -> Floats:
    """Swell and furrows."""
    rows, columns = np.indices(shape, np.float32)
    phase = turned((rows, columns), heading(rng))[0] * (2 * np.pi / between(3, 16, rng))
    waves = np.sin(phase + rng.uniform(0, 3) * smooth_field(shape, between(10, 50, rng), rng))
    return np.asarray(waves * (1 + smooth_field(shape, 20, rng)), np.float32)


def hedges(distance: Floats, rng: Generator) -> Floats:
    """Bright hedges and dark ditches along some stretches of the borders, in dB."""
    strength = smooth_field(distance.shape, between(15, 60, rng), rng) + rng.normal(0, 0.7)
    profile = np.exp(-0.5 * (distance / between(0.4, 1.2, rng)) ** 2)
    return np.asarray(between(0.7, 4, rng) * strength * profile, np.float32)


def point_targets(shape: Shape, size: float, rng: Generator) -> Floats:
    """Ships, pylons and towns, as multiples of the intensity round them."""
    density = between(3e-5, 1e-3, rng) * np.ones(shape)
    if chance(0.4, rng):
        towns = smooth_field(shape, between(10, 60, rng), rng) > rng.uniform(0.3, 1.8)
        density += between(2e-3, 4e-2, rng) * towns
    where = rng.random(shape) < density / size**2
    points = np.zeros(shape, np.float32)
    decibels = 5 + rng.exponential(between(2, 7, rng), np.count_nonzero(where))
    points[where] = 10 ** (np.minimum(decibels, 35) / 10)
    lags = np.arange(-12, 13)
    for axis in 0, 1:
        width = size * between(0.35, 1.2, rng)
        lobes = between(1e-3, 0.05, rng) / (1 + (lags / (3 * width)) ** 2)
        points = ndimage.correlate1d(points, np.exp(-0.5 * (lags / width) ** 2) + lobes, axis)
    return points
