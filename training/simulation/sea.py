"""What varies on open water and is no edge: wind, fronts, swell, ships and their ghosts."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from saredge.core.geometry import Shape
from saredge.simulation.noise import fractal_field, smooth_field
from saredge.simulation.regions import power, turned
from saredge_kernels.arrays import Floats
from training.simulation import clutter, decoys
from training.simulation.draws import between, chance, heading


def surface(shape: Shape, rng: Generator) -> Floats:
    """The water's power, near 1."""
    total = np.zeros(shape, np.float32)
    for kind, probability in (_wind, 0.7), (_streaks, 0.3), (_fronts, 0.35), (swell, 0.25):
        if chance(probability, rng):
            total += kind(shape, rng)
    return power(total) * (1 + _ghosts(shape, rng) if chance(0.3, rng) else 1)


def swell(shape: Shape, rng: Generator) -> Floats:
    """A train of waves in dB, regular or scattered."""
    wavelength = between(9, 50, rng)
    if chance(0.4, rng):
        return between(0.4, 1.1, rng) * decoys.swell(
            shape, wavelength, between(0.04, 0.5, rng), rng
        )
    rows, columns = np.indices(shape, np.float32)
    phase = turned((rows, columns), heading(rng))[0] * np.float32(2 * np.pi / wavelength)
    phase += rng.uniform(0, 2) * chance(0.4, rng) * smooth_field(shape, between(30, 90, rng), rng)
    return np.asarray(between(0.75, 1.5, rng) * np.sin(phase + rng.uniform(0, 7)), np.float32)


def stretched_field(shape: Shape, length: float, stretch: float, rng: Generator) -> Floats:
    """A fractal surface whose hills are `stretch` times as long as they are wide."""
    rows, columns = np.indices(shape, np.float32)
    across, along = turned((rows, columns), heading(rng))
    across += length * rng.uniform(0, 1.2) * smooth_field(shape, 5 * length, rng)
    across, along = across - across.min(), (along - along.min()) / stretch
    size = int(across.max()) + 2, int(along.max()) + 2
    field = fractal_field(size, length, max(length / 8, 2), rng.uniform(0.35, 0.7), rng)
    return np.asarray(ndimage.map_coordinates(field, [across, along], order=1), np.float32)


def ships(shape: Shape, rng: Generator) -> Floats:
    """Bright targets whose side lobes run far along the axes, as multiples of the water's power."""
    total = clutter.point_targets(shape, 1, rng) if chance(0.4, rng) else np.zeros(shape, "f4")
    for _ in range(rng.integers(4)):
        down, across = (np.arange(side, dtype="f4") - rng.uniform(0, side) for side in shape)
        lobes = [
            np.exp(-0.5 * (lag / between(0.7, 1.8, rng)) ** 2)
            + between(0.002, 0.05, rng) / (1 + (lag / between(2, 7, rng)) ** 2)
            for lag in (down, across)
        ]
        total += between(30, 5000, rng) * np.outer(*lobes).astype(np.float32)
    return total


def _wind(shape: Shape, rng: Generator) -> Floats:
    field = fractal_field(shape, between(10, 120, rng), 3, rng.uniform(0.45, 0.9), rng)
    return between(0.25, 1.5, rng) * field


def _streaks(shape: Shape, rng: Generator) -> Floats:
    field = stretched_field(shape, between(4, 30, rng), between(2, 10, rng), rng)
    return between(0.25, 1.1, rng) * field


def _fronts(shape: Shape, rng: Generator) -> Floats:
    """Patches of rougher water, whose outlines fade over many pixels."""
    length = between(30, 150, rng)
    field = fractal_field(shape, length, 8, rng.uniform(0.3, 0.6), rng) - rng.uniform(-1, 1)
    step = between(0.7, 3, rng)
    width = step * between(1.5, 7, rng)
    fading = 1 + 0.4 * smooth_field(shape, 50, rng)
    return np.asarray(step / 2 * fading * np.tanh(field * length / width), np.float32)


def _ghosts(shape: Shape, rng: Generator) -> Floats:
    """Moving targets and azimuth ambiguities: smears along one axis."""
    seeds = rng.exponential(1, shape).astype(np.float32) * (
        rng.random(shape) < between(3e-5, 4e-4, rng)
    )
    widths = rng.permutation([between(0.8, 2.5, rng), between(3, 12, rng)])
    peak = between(0.7, 4, rng) * 2 * np.pi * float(widths.prod())
    return np.asarray(peak * ndimage.gaussian_filter(seeds, widths, truncate=3), np.float32)
