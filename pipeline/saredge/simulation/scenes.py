"""Scenes of flat regions under speckle."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from saredge.core.geometry import Shape
from saredge.simulation import regions
from saredge.simulation.noise import Correlation, fractal_field, smooth_field, speckle
from saredge_kernels.arrays import Flags, Floats, Ints


class Simulated(NamedTuple):
    """A scene and its truth."""

    image: Floats
    """Intensity under speckle."""
    truth: Flags
    """Boundaries one pixel wide, on the side of the lower row or column."""
    clean: Floats
    """Intensity without speckle."""
    labels: Ints
    """Each pixel's region."""


def fields(
    shape: Shape = (512, 512),
    looks: float = 4,
    correlation: Correlation = (0.0, 0.0),
    rng: Generator | int | None = None,
    *,
    size: float = 48,
    contrast: tuple[float, float] = (1, 7),
    curved: bool = False,
) -> Simulated:
    """Voronoi fields of mean area size², whose neighbours differ by this range of dB."""
    rng = np.random.default_rng(rng)
    labels = regions.voronoi(regions.plane(shape, size / 8 * curved, size / 2, rng), size, rng)
    decibels = regions.levels(labels, contrast, rng)[labels]
    return _observed(decibels, labels, speckle(shape, looks, correlation, rng))


def coast(
    shape: Shape = (1024, 1024),
    looks: float = 4,
    correlation: Correlation = (0.0, 0.0),
    rng: Generator | int | None = None,
    *,
    size: float = 44,
) -> Simulated:
    """Farmland with a river that winds into a sea with islands, at Sentinel-1's brightness."""
    rng = np.random.default_rng(rng)
    labels = _farmland(shape, size, rng)
    decibels = regions.levels(labels, (2, 10), rng)[labels] - 14
    water = _water(shape, rng)
    labels[water] = labels.max() + 1
    decibels[water] = (0.4 * smooth_field(shape, max(shape) / 6, rng) - 21)[water]
    return _observed(decibels, labels, speckle(shape, looks, correlation, rng))


def _farmland(shape: Shape, size: float, rng: Generator) -> Ints:
    """Estates, each cut into parcels that lie one of three ways."""
    points = regions.plane(shape, size / 6, 3 * size, rng)
    estates = regions.voronoi(points, 6 * size, rng)
    labels = np.zeros(shape, np.int64)
    for way, angle in enumerate(rng.uniform(0, np.pi) + np.array([0, 0.5, 1.1])):
        inside = estates % 3 == way
        if inside.any():
            rows, columns = regions.turned((points[0][inside], points[1][inside]), angle, 1.6)
            labels[inside] = regions.parcels((rows, columns), size, rng)
    return regions.renumbered(labels * (estates.max() + 1) + estates)


def _water(shape: Shape, rng: Generator) -> Flags:
    extent = max(shape)
    rows, columns = np.indices(shape, np.float32)
    down, across = rows / shape[0], columns / shape[1]
    height = (
        0.8 - 0.85 * across - 0.3 * down + 0.09 * fractal_field(shape, extent / 7, 6, 0.55, rng)
    )
    bends = 0.07 * np.sin(17 * across + 7 * rng.random()) + 0.3 * across + 0.25
    course = down - bends + 0.025 * fractal_field(shape, extent / 12, extent / 30, 0.4, rng)
    river = np.abs(course) < 0.008 + 0.03 * across**2
    return np.asarray((height < 0) | river)


def _observed(decibels: Floats, labels: Ints, noise: Floats) -> Simulated:
    clean = regions.power(decibels)
    return Simulated(clean * noise, regions.boundaries(labels), clean, labels)
