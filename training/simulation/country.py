"""Scenes that follow real ground: shores, farmland, and Sentinel-1 itself."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from saredge.core.geometry import Shape
from saredge.simulation.noise import fractal_field, smooth_field
from saredge.simulation.regions import power
from saredge_kernels.arrays import Flags, Floats
from training.simulation import clutter, landscape, processing, sea, sensor
from training.simulation.borders import REACH
from training.simulation.draws import between, chance
from training.simulation.ground import Ground, patch, water_depth
from training.simulation.landscape import SAMPLES, Landscape
from training.simulation.survey import Surveyed, rendered, truth

_SHORE = 4
"""Within this many pixels of a shore, the shore is the only edge."""


def shore_scene(shape: Shape, rng: Generator, ground: Ground) -> Surveyed:
    """Water with wind and ships on it, beside simulated or real land."""
    wet, coarse = _water((SAMPLES * shape[0], SAMPLES * shape[1]), rng)
    depth = -between(3, 17, rng)
    level, noise = 10 ** (depth / 10), _speckle(shape, rng, ground)
    share = np.asarray(ndimage.uniform_filter(wet.astype("f4"), 3)[::SAMPLES, ::SAMPLES])
    outline, kind = Landscape(wet.astype(np.int32), np.float32([0, depth])), rng.random()
    if kind < 0.3:
        land, real = np.ones(shape, np.float32), patch(ground.scenes, shape, rng)
        noise = np.where(share < 0.5, real, patch(ground.speckle, shape, rng))
    elif kind < 0.65:
        land = patch(ground.means, shape, rng) ** np.float32(rng.uniform(0.6, 1.3))
    else:
        land, outline = _flooded_fields(wet, depth, rng)
    blur = between(1, 5 if coarse else 1.8, rng)
    softness = _stretches(shape, rng) * chance(0.6 if coarse else 0.3, rng)
    image = _shore(land, level * sea.surface(shape, rng), share, blur, softness, rng) * noise
    if chance(0.35, rng):
        image += level * sea.ships(shape, rng) * noise ** np.float32(0.5)
    if chance(0.1, rng):
        image = processing.denoised(image, level * between(0.5, 1.1, rng), rng)
    elif chance(0.06, rng):
        image = np.maximum(image, np.float32(level * between(0.7, 3, rng)))
    # A soft or faint shore cannot be placed to two pixels, yet it is surely there.
    near = ndimage.uniform_filter(share * (1 - share), 9) > 1e-4
    unit = 1 + near * np.float32(0.25 * blur * softness + max(0.7 + depth / 10, 0) * coarse)
    distance, angle = truth(outline, shape, float(unit.max()))
    distance = np.minimum(distance * unit.max() / unit, REACH)
    inland = (share < 0.5) & (distance >= _SHORE) if kind < 0.65 else None
    guide = None if inland is None else image
    return Surveyed(_delivered(image, rng), distance, angle, guide, inland)


def _flooded_fields(wet: Flags, depth: float, rng: Generator) -> tuple[Floats, Landscape]:
    """The power of simulated land, and its map with the water, which is `depth` dB darker."""
    fields = landscape.varied_landscape(wet.shape, rng)
    levels = (fields.levels - np.median(fields.levels)) * rng.uniform(0.3, 0.8)
    fields.levels = np.append(np.maximum(levels, depth + 2), depth).astype(np.float32)
    texture = clutter.texture(fields.labels[::SAMPLES, ::SAMPLES], rng)
    land = rendered(fields, False) * power(rng.uniform(0.3, 0.9) * texture)
    if chance(0.5, rng):
        land *= 1 + clutter.point_targets(land.shape, 1, rng)
    fields.labels[wet] = len(levels)
    return land, fields


def mean_scene(shape: Shape, rng: Generator, ground: Ground) -> Surveyed:
    """A real temporal mean under new speckle. The teacher sees it under little."""
    has_shore = chance(0.4, rng)
    clean = patch(ground.shores if has_shore else ground.means, shape, rng)
    wet = np.zeros((SAMPLES * shape[0], SAMPLES * shape[1]), np.int32)
    if has_shore:
        places = np.indices(wet.shape, np.float32) / SAMPLES
        wet[ndimage.map_coordinates(water_depth(clean), places, order=1, mode="nearest") > 0] = 1
    distance, angle = truth(Landscape(wet, np.float32([0, -10])), shape)
    inland = (wet[::SAMPLES, ::SAMPLES] == 0) & (distance >= _SHORE)
    clean = clean ** np.float32(rng.uniform(0.6, 1.3))
    noise = _speckle(shape, rng, ground)
    guide = clean * noise ** np.float32(0.6)
    return Surveyed(_delivered(clean * noise, rng), distance, angle, guide, inland)


def farm_scene(shape: Shape, rng: Generator, ground: Ground) -> Surveyed:
    """Parcels with crops' texture. A ditch, hedge or track between two is one edge."""
    fields = landscape.farmland((SAMPLES * shape[0], SAMPLES * shape[1]), rng)
    labels = fields.labels[::SAMPLES, ::SAMPLES]
    distance, angle = truth(fields, shape)
    clean = rendered(fields, False) * power(rng.uniform(0.2, 0.8) * clutter.texture(labels, rng))
    if chance(0.85, rng):
        clean = _lined(clean, distance, rng)
    clean = ndimage.gaussian_filter(clean, between(0.4, 1, rng) * rng.uniform(0.7, 1.4, 2))
    if chance(0.5, rng):
        clean *= 1 + clutter.point_targets(shape, 1, rng)
    return Surveyed(_delivered(clean * _speckle(shape, rng, ground), rng), distance, angle)


def processed_scene(shape: Shape, rng: Generator, ground: Ground) -> Surveyed:
    """Open ground or plain fields, under a filter, swell, a slope, interference or a fill's rim."""
    fine = SAMPLES * shape[0], SAMPLES * shape[1]
    land, kind = Landscape(np.zeros(fine, np.int32), np.zeros(1, np.float32)), rng.random()
    if chance(0.8 if kind > 0.8 else 0.35, rng):
        maps = landscape.varied_landscape, landscape.plain_landscape, landscape.figure
        land = maps[rng.integers(3)](fine, rng)
    plain = chance(0.65, rng)
    noise = sensor.plain_speckle(shape, rng) if plain else _speckle(shape, rng, ground)
    image = rendered(land, chance(0.5, rng)) * noise
    if kind < 0.22:
        image = processing.filtered(image, rng)
    elif kind < 0.52:
        image *= power(sea.swell(shape, rng))
    elif kind < 0.72:
        image = processing.interference(image, rng)
    elif kind < 0.76:
        other = image / noise * _speckle(shape, rng, ground)
        image = np.where(sensor.wedge(shape, rng), image, other)
    elif kind < 0.8:
        image = processing.denoised(image, float(np.median(image)) * between(0.6, 1.5, rng), rng)
    else:
        image = processing.rimmed(image, sensor.wedge(shape, rng), rng)
    if chance(0.15, rng):
        image *= power(clutter.slope(shape, rng))
    return Surveyed(image, *truth(land, shape))


def _water(shape: Shape, rng: Generator) -> tuple[Flags, bool]:
    """Where there is water, and whether its outline is coarse enough to stand a wide blur."""
    kind = rng.random()
    if kind < 0.08:  # open sea
        return np.ones(shape, bool), True
    if kind < 0.18:  # flooded parcels
        parcels = landscape.varied_landscape(shape, rng)
        flooded = rng.random(len(parcels.levels)) < rng.uniform(0.2, 0.6)
        return np.asarray(flooded[parcels.labels]), False
    if kind < 0.33:  # braided channels
        field = sea.stretched_field(shape, SAMPLES * between(6, 50, rng), between(2, 6, rng), rng)
        return np.asarray(field < rng.uniform(-0.9, 0.7)), False
    if kind < 0.5:  # a flood
        longest, shortest = SAMPLES * between(6, 40, rng), SAMPLES * between(2, 4, rng)
        field = fractal_field(shape, longest, shortest, rng.uniform(0.5, 0.9), rng)
        return np.asarray(field + smooth_field(shape, 150, rng) / 2 < rng.uniform(-1.5, 0.5)), False
    longest, shortest = SAMPLES * between(50, 250, rng), SAMPLES * between(2, 8, rng)
    field = fractal_field(shape, longest, shortest, rng.uniform(0.4, 0.65), rng)
    if kind < 0.9:  # a coast
        return np.asarray(field < np.quantile(field[::8, ::8], rng.uniform(0.2, 0.9))), True
    return np.asarray(np.abs(field - np.median(field[::8, ::8])) < between(0.03, 0.4, rng)), False


def _stretches(shape: Shape, rng: Generator) -> Floats:
    """Patches of 1 among patches of 0."""
    field = smooth_field(shape, between(15, 80, rng), rng) + rng.normal(0.5, 0.7)
    return np.clip(field, 0, 1)


def _shore(
    land: Floats, water: Floats, share: Floats, blur: float, softness: Floats, rng: Generator
) -> Floats:
    """Join land and water, sharply or blurred in dB, perhaps with layover on one side."""
    if chance(0.3, rng):
        wetness = ndimage.gaussian_filter(share, between(1, 2.5, rng))
        slopes = np.gradient(wetness, axis=int(rng.integers(2))) * int(rng.choice([-1, 1]))
        facing = np.maximum(slopes, 0) / (np.abs(slopes).max() + 1e-6)
        land = land * power(between(2, 9, rng) * facing * _stretches(land.shape, rng))
    sharp = np.log(land + share * (water - land))
    soft = np.log(land) + ndimage.gaussian_filter(share, blur) * np.log(water / land)
    clean = np.exp(sharp + softness * (soft - sharp))
    return np.asarray(ndimage.gaussian_filter(clean, between(0.3, 1, rng)), np.float32)


def _lined(clean: Floats, distance: Floats, rng: Generator) -> Floats:
    """Put strips of other ground, up to four pixels wide, along stretches of the borders."""
    shape = clean.shape
    width = between(0.8, 3, rng) * np.exp(0.3 * smooth_field(shape, 60, rng))
    cover = np.clip(np.minimum(width, 4) / 2 + 0.5 - distance, 0, 1)
    cover *= np.clip(1 + smooth_field(shape, between(20, 80, rng), rng) + rng.normal(0, 0.5), 0, 1)
    decibels = rng.normal(-1, 3) + between(1.5, 5, rng) * smooth_field(
        shape, between(25, 90, rng), rng
    )
    strip = np.exp(ndimage.uniform_filter(np.log(clean), 15)) * power(decibels)
    return np.asarray(clean + cover * (strip - clean), np.float32)


def _speckle(shape: Shape, rng: Generator, ground: Ground) -> Floats:
    kind = rng.random()
    if kind < 0.25:
        return patch(ground.speckle, shape, rng)
    if kind < 0.5:
        return sensor.focused_speckle(shape, rng)
    return sensor.product_speckle(shape, rng)


def _delivered(image: Floats, rng: Generator) -> Floats:
    """The image, at times filtered, under a wrong tone curve, or with nodata."""
    if chance(0.06, rng):
        image = processing.filtered(image, rng)
    image = processing.toned(image, rng) if chance(0.2, rng) else sensor.stored(image, rng)
    if chance(0.05, rng):
        return processing.rimmed(image, sensor.wedge(image.shape, rng), rng)
    return np.where(sensor.gaps(image.shape, rng) & chance(0.4, rng), np.float32(np.nan), image)
