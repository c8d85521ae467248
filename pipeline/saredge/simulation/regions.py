"""Maps of numbered regions, their brightness and their boundaries."""

import numpy as np
from numpy.random import Generator

from saredge.core.geometry import Shape
from saredge.simulation.noise import smooth_field
from saredge_kernels.arrays import Flags, Floats, Ints, Longs
from saredge_kernels.voronoi import nearest_seed

Coordinates = tuple[Floats, Floats]
"""Each pixel's row and column in the plane on which regions are drawn."""

SEEDS_IN_A_SQUARE = 3


def plane(shape: Shape, bend: float, length: float, rng: Generator) -> Coordinates:
    """Pixel coordinates, displaced by about `bend` pixels in waves `length` long."""
    rows, columns = np.indices(shape, np.float32)
    if bend:
        rows += np.float32(bend) * smooth_field(shape, length, rng)
        columns += np.float32(bend) * smooth_field(shape, length, rng)
    return rows, columns


def turned(points: Coordinates, angle: float, stretch: float = 1.0) -> Coordinates:
    """The plane rotated, so that regions come out `stretch` times as long as they are wide."""
    rows, columns = points
    cos, sin, root = float(np.cos(angle)), float(np.sin(angle)), float(stretch) ** 0.5
    return (cos * rows + sin * columns) * root, (cos * columns - sin * rows) / root


def voronoi(points: Coordinates, size: float, rng: Generator) -> Ints:
    """Voronoi cells of mean area size²."""
    side = np.float32(size * SEEDS_IN_A_SQUARE**0.5)
    rows, columns = ((axis - axis.min()) / side + np.float32(1 + rng.random()) for axis in points)
    grid = int(rows.max()) + 2, int(columns.max()) + 2
    seeds = rng.random((*grid, SEEDS_IN_A_SQUARE, 2), np.float32)
    seeds += np.moveaxis(np.indices(grid, np.float32), 0, -1)[:, :, None]
    labels = np.empty(rows.shape, np.int32)
    nearest_seed(rows, columns, seeds, labels)
    return labels


def parcels(points: Coordinates, size: float, rng: Generator) -> Ints:
    """Rectangles of mean area size², in strips of uneven width that are each cut on their own."""
    rows, columns = ((axis - axis.min()) / np.float32(size) for axis in points)
    strip = np.searchsorted(_cuts(float(rows.max()), rng), rows)
    period = float(columns.max()) + 2
    along = columns + strip * period
    return np.asarray(np.searchsorted(_cuts(float(along.max()), rng), along), np.int32)


def _cuts(extent: float, rng: Generator) -> Floats:
    widths = rng.uniform(0.35, 1.65, int(extent / 0.35) + 3)
    return np.asarray(np.cumsum(widths) - rng.random() * widths[0], np.float32)


def renumbered(keys: Longs) -> Ints:
    """Regions numbered from 0, one for each distinct key."""
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape).astype(np.int32)


def power(decibels: Floats) -> Floats:
    return np.asarray(np.exp(decibels * np.float32(np.log(10) / 10)))


def levels(labels: Ints, contrast: tuple[float, float], rng: Generator) -> Floats:
    """Each region's brightness in dB, from 0 to the larger contrast.

    Neighbours differ by the smaller contrast or more, wherever that range leaves room.
    """
    least, most = contrast
    steps = np.linspace(0, most, int(most / max(least, most / 64) + 1e-6) + 1, dtype=np.float32)
    earlier: list[list[int]] = [[] for _ in range(labels.max() + 1)]
    for first, second in _neighbours(labels):
        earlier[second].append(first)
    chosen: list[int] = []
    for neighbours, draw in zip(earlier, rng.random(len(earlier)), strict=True):
        taken = {chosen[other] for other in neighbours}
        free = [step for step in range(len(steps)) if step not in taken] or list(range(len(steps)))
        chosen.append(free[int(draw * len(free))])
    return steps[chosen]


def _neighbours(labels: Ints) -> list[tuple[int, int]]:
    """The pairs of regions that touch, the lower number first."""
    count, keys = int(labels.max()) + 1, []
    for one, other in (labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]):
        differ = one != other
        a, b = one[differ].astype(np.int64), other[differ]
        keys.append(np.minimum(a, b) * count + np.maximum(a, b))
    return [divmod(key, count) for key in np.unique(np.concatenate(keys)).tolist()]


def boundaries(regions: Ints | Floats) -> Flags:
    """The pixels that differ from the next one down or across, thinned to 8-connected lines."""
    marked = np.zeros((regions.shape[0] + 2, regions.shape[1] + 2), bool)
    inner = marked[1:-1, 1:-1]
    inner[:-1] = regions[1:] != regions[:-1]
    inner[:, :-1] |= regions[:, 1:] != regions[:, :-1]
    # A staircase has two pixels to a step. Drop the outer one, which a diagonal link replaces.
    up, down, left, right = marked[:-2, 1:-1], marked[2:, 1:-1], marked[1:-1, :-2], marked[1:-1, 2:]
    inner &= ~(up & right & ~(down | left | marked[2:, :-2]))
    inner &= ~(down & left & ~(up | right | marked[:-2, 2:]))
    return inner.copy()
