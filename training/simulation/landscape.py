"""Random maps of fields, coasts, rivers, roads and plots, with two samples to a pixel."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from saredge.core.geometry import Shape
from saredge.simulation import regions
from saredge.simulation.noise import fractal_field
from saredge_kernels.arrays import Flags, Floats, Ints
from training.simulation.draws import between, chance, heading

SAMPLES = 2
"""Samples to a pixel on each axis. Lengths in this module count samples."""


@dataclass
class Landscape:
    """Numbered regions and their brightness in dB."""

    labels: Ints
    levels: Floats

    def paint(self, where: Flags, contrast: float) -> None:
        """Add a region that differs by this many dB from the mean of what it covers."""
        if where.any():
            level = self.levels[self.labels[where]].mean() + contrast
            self.labels[where] = len(self.levels)
            self.levels = np.append(self.levels, np.float32(level))


def plain_landscape(shape: Shape, rng: Generator) -> Landscape:
    """Voronoi fields of low contrast, straight or curved."""
    size = SAMPLES * between(18, 90, rng)
    length = SAMPLES * between(10, 50, rng)
    bend = length * rng.uniform(0.05, 0.35) * chance(0.45, rng)
    labels = regions.voronoi(regions.plane(shape, bend, length, rng), size, rng)
    contrast = rng.uniform(0.7, 1.4), rng.uniform(5, 10)
    return Landscape(labels, regions.levels(labels, contrast, rng))


def varied_landscape(shape: Shape, rng: Generator, zoom: int = 1) -> Landscape:
    """Any ground, under any of water, roads and plots, enlarged `zoom` times."""
    grounds = _cells, _parcels, _estates, _patches, _figure, _open
    ground = grounds[rng.choice(len(grounds), p=[0.13, 0.2, 0.2, 0.2, 0.1, 0.17])]
    labels = ground((-(-shape[0] // zoom), -(-shape[1] // zoom)), rng)
    land = Landscape(labels, _levels(labels, rng))
    rarity = 0.4 if ground in (_figure, _open) else 1
    for add, probability in (_add_plots, 0.35), (_add_roads, 0.45), (_add_water, 0.3):
        if chance(probability * rarity, rng):
            add(land, rng)
    enlarged = land.labels.repeat(zoom, 0).repeat(zoom, 1)[: shape[0], : shape[1]]
    return Landscape(np.ascontiguousarray(enlarged), land.levels)


def farmland(shape: Shape, rng: Generator) -> Landscape:
    """Parcels under a few crops, so that some neighbours are nearly alike."""
    labels = (_parcels if chance(0.35, rng) else _estates)(shape, rng, least=24)
    count = labels.max() + 1
    crops = between(1.5, 5, rng) * rng.standard_normal(rng.integers(4, 14))
    levels = rng.choice(crops, count) + between(0.4, 1.5, rng) * rng.standard_normal(count)
    land = Landscape(labels, levels.astype(np.float32))
    if chance(0.3, rng):
        _add_plots(land, rng)
    return land


def figure(shape: Shape, rng: Generator) -> Landscape:
    """A test figure of two levels."""
    return Landscape(_figure(shape, rng), np.array([0, _contrast(1.5, 30, 0.5, rng)], np.float32))


def _levels(labels: Ints, rng: Generator) -> Floats:
    if chance(0.35, rng) or labels.max() < 4:
        most = between(2, 20, rng)
        return regions.levels(labels, (max(0.5, most / rng.integers(1, 9)), most), rng)
    levels: Floats = rng.standard_normal(labels.max() + 1, np.float32)
    levels *= between(1.2, 5, rng)
    return levels


def _bent(shape: Shape, most: float, rng: Generator) -> regions.Coordinates:
    length = SAMPLES * between(8, 120, rng)
    return regions.plane(shape, length * most * rng.random() * chance(0.6, rng), length, rng)


def _cells(shape: Shape, rng: Generator) -> Ints:
    points = regions.turned(_bent(shape, 0.3, rng), heading(rng), between(1, 3, rng))
    return regions.voronoi(points, SAMPLES * between(12, 150, rng), rng)


def _parcels(shape: Shape, rng: Generator, least: float = 9) -> Ints:
    rows, columns = regions.turned(_bent(shape, 0.05, rng), heading(rng), between(0.3, 3, rng))
    shear = np.float32(rng.normal(0, 0.25) * chance(0.4, rng))
    return regions.parcels((rows, columns + shear * rows), SAMPLES * between(least, 70, rng), rng)


def _estates(shape: Shape, rng: Generator, least: float = 13) -> Ints:
    """Large blocks, each cut into parcels in one of three ways."""
    points, angle = _bent(shape, 0.05, rng), heading(rng)
    square = chance(0.5, rng)
    cut = regions.parcels if square else regions.voronoi
    estates = cut(regions.turned(points, angle), SAMPLES * between(50, 150, rng), rng)
    size = SAMPLES * between(least, 50, rng)
    labels = np.zeros(shape, np.int64)
    for way in range(3):
        if (inside := estates % 3 == way).any():
            turn = angle + (way * np.pi / 2 if square else rng.uniform(0, np.pi))
            own = regions.turned((points[0][inside], points[1][inside]), turn, between(1, 4, rng))
            labels[inside] = regions.parcels(own, size * between(0.7, 1.5, rng), rng)
    return regions.renumbered(labels * (estates.max() + 1) + estates)


def _terrain(shape: Shape, longest: float, rng: Generator) -> Floats:
    shortest = min(longest, SAMPLES * between(2.5, 16, rng))
    return fractal_field(shape, longest, shortest, rng.uniform(0.3, 0.65), rng)


def _patches(shape: Shape, rng: Generator) -> Ints:
    """Floods, floes and forest: what fractal surfaces leave above a level."""
    labels = np.zeros(shape, np.int32)
    for layer in range(1, rng.integers(2, 5)):
        above = _terrain(shape, SAMPLES * between(8, 90, rng), rng) > rng.uniform(-0.2, 1.3)
        labels[above] = layer
    return labels


def _figure(shape: Shape, rng: Generator) -> Ints:
    """A step, bars, a chequerboard or a disc."""
    rows, columns = regions.turned(regions.plane(shape, 0, 1, rng), heading(rng))
    rows, columns = (axis - rng.choice(axis.ravel()) for axis in (rows, columns))
    width = SAMPLES * between(4, 80, rng)
    figures = (
        rows > 0.5,
        rows // width % 2,
        (rows // (1.2 * width) + columns // (1.2 * width)) % 2,
        np.hypot(rows, columns) < 1.5 * width,
    )
    return np.asarray(figures[rng.integers(len(figures))], np.int32)


def _open(shape: Shape, rng: Generator) -> Ints:
    return np.zeros(shape, np.int32)


def _contrast(low: float, high: float, darker: float, rng: Generator) -> float:
    return between(low, high, rng) * (-1 if chance(darker, rng) else 1)


def _add_water(land: Landscape, rng: Generator) -> None:
    height = _terrain(land.labels.shape, SAMPLES * between(25, 200, rng), rng)
    if chance(0.65, rng):
        land.paint(height < rng.uniform(-1.2, 0.4), _contrast(3, 20, 0.85, rng))
    else:
        slope = np.hypot(*np.gradient(height))
        width = SAMPLES * between(1.5, 16, rng) * (slope + slope.mean()) / 2
        land.paint(np.abs(height) < width / 2, _contrast(3, 18, 0.9, rng))


def _add_roads(land: Landscape, rng: Generator) -> None:
    points = _bent(land.labels.shape, 0.15, rng)
    for _ in range(rng.integers(1, 5)):
        across, along = regions.turned(points, heading(rng))
        centre, end = rng.choice(across.ravel()), rng.choice(along.ravel())
        road = np.abs(across - centre) < SAMPLES * between(1, 9, rng) / 2
        land.paint(road & (along < end) if chance(0.3, rng) else road, _contrast(2, 12, 0.6, rng))


def _add_plots(land: Landscape, rng: Generator) -> None:
    """Yards, ponds and copses."""
    angle = heading(rng)
    for _ in range(int(between(1, 30, rng))):
        radius = SAMPLES * between(2.5, 18, rng)
        top, left = (rng.integers(side) for side in land.labels.shape)
        side = int(5 * radius)
        window = Landscape(land.labels[top : top + side, left : left + side], land.levels)
        rows, columns = np.indices(window.labels.shape, np.float32) - np.float32(side / 2)
        turn = angle if chance(0.7, rng) else heading(rng)
        y, x = regions.turned((rows, columns), turn, between(1, 3, rng))
        extent = np.maximum(abs(y), abs(x)) if chance(0.6, rng) else np.hypot(y, x)
        window.paint(extent < radius, _contrast(2, 12, 0.4, rng))
        land.levels = window.levels
