"""Simulated scenes with known water, and scenes with none."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from saredge.simulation import coast, fields, regions, speckle
from saredge.simulation.noise import fractal_field, smooth_field

Scene = tuple[np.ndarray, np.ndarray]
"""Float32 intensity, and which pixels are water."""
SHAPE = (512, 512)
WIDE = (384, 1536)


def farmland(rng: Generator, shape=SHAPE, size=36, span=7) -> np.ndarray:
    """Fields in dB, round Sentinel-1's usual -10."""
    labels = regions.voronoi(regions.plane(shape, size / 8, size, rng), size, rng)
    return regions.levels(labels, (1, span), rng)[labels] - 10 - span / 2


def hills(rng: Generator, shape=SHAPE) -> np.ndarray:
    """Slopes in dB, with strips of radar shadow."""
    slope = fractal_field((shape[0] // 3 + 1, shape[1]), 20, 4, 0.7, rng).repeat(3, 0)[: shape[0]]
    return 1.5 * slope - 10 - 4 * np.clip(-slope - 1.7, 0, 1)


def lowest(rng: Generator, share: float, length: float, shape=SHAPE) -> np.ndarray:
    """The lowest share of a rough surface whose basins are about `length` wide."""
    height = fractal_field(shape, length, 8, 0.45, rng)
    return height < np.quantile(height, share)


def observed(
    rng: Generator, land, water, wet: np.ndarray, looks: float = 4, gain: float = 0
) -> Scene:
    """Land and water, both in dB, through a sensor's blur and speckle."""
    decibels = (np.where(wet, water, land) + gain).astype(np.float32)
    power = ndimage.gaussian_filter(regions.power(decibels), 0.6)
    return power * speckle(wet.shape, looks, (0.4, 0.4), rng), wet


def sea(rng: Generator, share: float, level: float = -20, **seen: float) -> Scene:
    """Farmland of which this share lies under water."""
    water = level + 0.5 * smooth_field(SHAPE, 90, rng)
    return observed(rng, farmland(rng), water, lowest(rng, share, 200), **seen)


def river(rng: Generator) -> Scene:
    rows, columns = np.indices(SHAPE)
    course = rows - 256 - 70 * np.sin(columns / 50 + rng.random()) - 0.2 * columns
    return observed(rng, farmland(rng), -19, np.abs(course) < 7)


def flood(rng: Generator) -> Scene:
    """Small fields, some of which are under water of uneven brightness."""
    labels = regions.parcels(regions.turned(regions.plane(SHAPE, 2, 40, rng), 0.4, 2), 11, rng)
    count = labels.max() + 1
    low = np.bincount(labels.ravel(), smooth_field(SHAPE, 90, rng).ravel(), count)
    wet = low / np.maximum(np.bincount(labels.ravel()), 1) + rng.normal(0, 0.8, count) < -0.6
    land, water = rng.normal(-10, 1.6, count), rng.normal(-18.5, 1.3, count)
    return observed(rng, land[labels], water[labels], wet[labels])


def ramp(rng: Generator) -> Scene:
    """Lakes under a gain of 12 dB from side to side: some water is brighter than some land."""
    gain = np.linspace(6, -6, WIDE[1])
    return observed(rng, farmland(rng, WIDE) + gain, gain - 19, lowest(rng, 0.25, 70, WIDE))


def mosaic(rng: Generator) -> Scene:
    """One coast across three passes, each with a wind and a gain of its own."""
    rows, columns = np.indices(WIDE)
    wet = rows + 35 * fractal_field(WIDE, 120, 8, 0.45, rng) > 190
    gain, level = np.array([[-3, 3, 0], [-23, -15.5, -20]])[:, columns * 3 // WIDE[1]]
    water = level + smooth_field(WIDE, 100, rng)
    return observed(rng, farmland(rng, WIDE) + gain, water + gain, wet)


def estuary(rng: Generator) -> Scene:
    scene = coast(SHAPE, 4, (0.3, 0.3), rng)
    return scene.image, scene.labels == scene.labels.max()


def town(rng: Generator) -> Scene:
    """Even forest with a bright town and a lake."""
    land = np.where(lowest(rng, 0.15, 120), -2 + 2.5 * smooth_field(SHAPE, 4, rng), -8.5)
    return observed(rng, land, -20, lowest(rng, 0.1, 150))


def dry(image: np.ndarray) -> Scene:
    return image, np.zeros(image.shape, bool)


def _dry(rng: Generator, land: np.ndarray) -> Scene:
    return observed(rng, land, 0, np.zeros(land.shape, bool))


WET: dict[str, Callable[[Generator], Scene]] = {
    "1% water": lambda rng: sea(rng, 0.01),
    "half water": lambda rng: sea(rng, 0.5),
    "99% water": lambda rng: sea(rng, 0.99),
    "1% water, uncalibrated": lambda rng: sea(rng, 0.01, gain=50),
    "99% water, uncalibrated": lambda rng: sea(rng, 0.99, gain=50),
    "windy, one look": lambda rng: sea(rng, 0.4, -16, looks=1, gain=30),
    "even land": lambda rng: observed(rng, 0, -7, lowest(rng, 0.3, 150)),
    "bay under hills": lambda rng: observed(rng, hills(rng), -17, lowest(rng, 0.03, 300), gain=27),
    "river": river,
    "flood": flood,
    "estuary": estuary,
    "town": town,
    "ramp": ramp,
    "mosaic": mosaic,
}
DRY: dict[str, Callable[[Generator], Scene]] = {
    "speckle": lambda rng: dry(speckle(SHAPE, 1, rng=rng)),
    "dark speckle": lambda rng: dry(speckle(SHAPE, 4, (0.5, 0.5), rng) / 150),
    "fields": lambda rng: dry(fields(rng=rng).image),
    "fields, one look": lambda rng: dry(fields(looks=1, rng=rng).image / 30),
    "small fields": lambda rng: dry(fields(rng=rng, size=22).image / 30),
    "large fields": lambda rng: dry(fields(rng=rng, size=110).image),
    "fields over 10 dB": lambda rng: dry(fields(rng=rng, contrast=(2, 10)).image / 30),
    "fields on a ramp": lambda rng: _dry(rng, farmland(rng, WIDE) + np.linspace(5, -5, WIDE[1])),
    "hills": lambda rng: _dry(rng, hills(rng)),
}
