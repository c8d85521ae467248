"""Random scenes of every kind, with truth to a fraction of a pixel: the network's training data."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from saredge.core.geometry import Shape
from saredge.simulation.noise import speckle
from saredge.simulation.regions import power
from saredge_kernels.arrays import Flags, Floats
from training.simulation import clutter, decoys, sensor
from training.simulation.borders import REACH, nearest_border
from training.simulation.draws import between, chance
from training.simulation.landscape import (
    SAMPLES,
    Landscape,
    figure,
    plain_landscape,
    varied_landscape,
)

LEAST_CONTRAST = 0.45
"""A border of fewer dB is no edge."""


class Surveyed(NamedTuple):
    """A scene and where its edges lie."""

    image: Floats
    """Intensity, with NaN for nodata."""
    distance: Floats
    """Pixels to the nearest edge, up to 4. An oversampled scene counts in longer units."""
    angle: Floats
    """Radians to that edge's brighter side: 0 towards the last column, π/2 towards the last row."""
    guide: Floats | None = None
    """What a teacher is shown in place of the image."""
    unsurveyed: Flags | None = None
    """Real ground, whose edges are unknown."""


def plain_scene(shape: Shape, rng: Generator) -> Surveyed:
    """Flat fields of low contrast under few looks."""
    land = plain_landscape((SAMPLES * shape[0], SAMPLES * shape[1]), rng)
    image = rendered(land, chance(0.8, rng)) * sensor.plain_speckle(shape, rng)
    return Surveyed(image, *truth(land, shape))


def varied_scene(shape: Shape, rng: Generator) -> Surveyed:
    """Any landscape, with any clutter, seen by any sensor."""
    zoom = int(rng.choice([1, 2, 4], p=[0.8, 0.14, 0.06]))
    land = varied_landscape((SAMPLES * shape[0], SAMPLES * shape[1]), rng, zoom)
    distance, angle = truth(land, shape, zoom**0.6)
    cluttered = zoom > 1 or chance(0.75, rng)
    clean = rendered(land, chance(0.1 if cluttered else 0.7, rng))
    if cluttered:
        clean = _cluttered(clean, land, distance, zoom, rng)
    if chance(0.12, rng):
        clean = clean * power(clutter.slope(shape, rng))
    image = sensor.stored(clean * sensor.varied_speckle(shape, zoom, rng), rng)
    image[sensor.gaps(shape, rng)] = np.nan
    return Surveyed(image, distance, angle)


def decoy_scene(shape: Shape, rng: Generator) -> Surveyed:
    """Open ground or any landscape, under something that only looks like edges."""
    fine = SAMPLES * shape[0], SAMPLES * shape[1]
    if chance(0.55, rng):
        land = Landscape(np.zeros(fine, np.int32), np.zeros(1, np.float32))
    else:
        land = (plain_landscape if chance(0.5, rng) else varied_landscape)(fine, rng)
    image = rendered(land, chance(0.5, rng)) * _decoy(shape, rng)
    if chance(0.4, rng):
        image[decoys.footprint(shape, rng)] = np.nan
    return Surveyed(image, *truth(land, shape))


def familiar_scene(shape: Shape, rng: Generator) -> Surveyed:
    """A varied scene or a decoy, as the first weights were taught them."""
    return (varied_scene if chance(0.75, rng) else decoy_scene)(shape, rng)


def drawn_scene(shape: Shape, rng: Generator) -> Surveyed:
    """A figure or plain fields, most often sharp and with no speckle or little."""
    fine = SAMPLES * shape[0], SAMPLES * shape[1]
    land = (figure if chance(0.6, rng) else varied_landscape)(fine, rng)
    if chance(0.35, rng):  # rectangles on the pixels' own grid
        rows, columns = (np.cumsum(rng.random(side) < between(0.005, 0.05, rng)) for side in shape)
        labels = (rows[:, None] + columns) % 2
        land = Landscape(labels.astype(np.int32), figure((8, 8), rng).levels)
        image, (distance, angle) = power(land.levels)[labels], _truth_on_grid(land)
    else:
        image, (distance, angle) = rendered(land, chance(0.7, rng)), truth(land, shape)
    if chance(0.5, rng):
        image = image * speckle(shape, between(3, 2000, rng) if chance(0.6, rng) else 4, rng=rng)
    if chance(0.15, rng):
        image[sensor.wedge(shape, rng)] = np.nan
    return Surveyed(image, distance, angle)


def _truth_on_grid(land: Landscape) -> tuple[Floats, Floats]:
    """The truth for one label to a pixel, whose borders lie midway between the pixels' centres."""
    fine = land.labels.repeat(2 * SAMPLES, 0).repeat(2 * SAMPLES, 1)
    rows, columns = land.labels.shape
    distance, angle = truth(Landscape(fine, land.levels), (2 * rows, 2 * columns), 2)
    distance = distance.reshape(rows, 2, columns, 2)
    # Samples lie 3/8 before and 1/8 after a pixel's centre.
    weights = np.float32([0.25, 0.75])
    return np.einsum("iajb,a,b->ij", distance, weights, weights), angle[1::2, 1::2].copy()


def _decoy(shape: Shape, rng: Generator) -> Floats:
    down, across = rng.permutation([rng.uniform(0.5, 0.88), rng.uniform(0, 0.88)]).tolist()
    correlation = (down, across) if chance(0.6, rng) else (max(down, across),) * 2
    kind = rng.random()
    if kind < 0.55:
        return decoys.streaked_speckle(shape, int(between(1, 6, rng)), correlation, rng)
    if kind < 0.8:
        waves = decoys.swell(shape, between(5, 16, rng), rng.uniform(0.15, 0.6), rng)
        noise = speckle(shape, between(2, 20, rng), (0.85 * down, 0.85 * across), rng)
        return noise * power(between(0.5, 1.4, rng) * waves)
    return sensor.plain_speckle(shape, rng)


def rendered(land: Landscape, sharp: bool) -> Floats:
    """Intensity at each pixel's centre, or its mean over the pixel."""
    fine = power(land.levels)[land.labels]
    for axis in () if sharp else (0, 1):
        fine = ndimage.correlate1d(fine, [0.25, 0.5, 0.25], axis)
    return np.ascontiguousarray(fine[::SAMPLES, ::SAMPLES])


def _cluttered(
    clean: Floats, land: Landscape, distance: Floats, zoom: int, rng: Generator
) -> Floats:
    if chance(0.1 if zoom == 1 else 0.7, rng):  # shores and floods that fade over some pixels
        clean = np.exp(ndimage.gaussian_filter(np.log(clean), zoom * between(0.6, 1.9, rng)))
    elif chance(0.35, rng):
        clean = clean * power(clutter.hedges(distance, rng))
    clean = clean * power(clutter.texture(land.labels[::SAMPLES, ::SAMPLES], rng))
    if chance(0.7, rng):
        blur = zoom**0.5 * between(0.3, 1, rng)
        clean = ndimage.gaussian_filter(clean, blur * rng.uniform(0.8, 1.25, 2))
    if chance(0.45, rng):
        clean *= 1 + clutter.point_targets(clean.shape, zoom**0.5, rng)
    return clean


def truth(land: Landscape, shape: Shape, unit: float = 1.0) -> tuple[Floats, Floats]:
    """The distance and the angle of `Surveyed`."""
    distance, angle = np.full(shape, REACH, np.float32), np.zeros(shape, np.float32)
    nearest_border(land.labels, land.levels, LEAST_CONTRAST, unit, distance, angle)
    return distance, angle
