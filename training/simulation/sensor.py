"""What a radar and its processor do to a scene: speckle, resampling, rounding and gaps."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from saredge.core.geometry import Shape
from saredge.simulation.noise import Correlation, smooth_field, speckle
from saredge.simulation.regions import plane, turned
from saredge_kernels.arrays import Flags, Floats
from training.simulation.draws import between, chance, heading


def plain_speckle(shape: Shape, rng: Generator) -> Floats:
    """Speckle of the few looks at which edges are hardest to find."""
    looks = 1 if chance(0.35, rng) else between(1.5, 9, rng)
    return speckle(shape, looks, _correlation(0.35, rng), rng)


def varied_speckle(shape: Shape, zoom: int, rng: Generator) -> Floats:
    """Speckle of any looks and correlation, perhaps resampled, or joined from two products."""
    looks = 1 if chance(0.15, rng) else between(1, 30, rng)
    if chance(0.15, rng):
        looks = between(20, 150, rng) if chance(0.7, rng) else between(150, 1e5, rng)
    correlation = _correlation(0.7, rng)
    if zoom > 1 and chance(0.6, rng):  # oversampling widens the speckle too
        correlation = rng.uniform(0.5, 0.9), rng.uniform(0.5, 0.9)
    noise = speckle(shape, looks, correlation, rng)
    if chance(0.1, rng):  # geocoding turns the axes of the correlation
        slant = np.diag([rng.uniform(0, 1), 1, rng.uniform(0, 1)])[:: rng.choice([-1, 1])]
        noise = ndimage.correlate(noise, slant / slant.sum())
    if chance(0.07, rng):  # nearest-neighbour resampling repeats pixels
        rows, columns = ((np.arange(side) / between(1, 3, rng)).astype(int) for side in shape)
        noise = noise[rows][:, columns]
    if chance(0.05, rng):
        other = speckle(shape, between(1, 20, rng), _correlation(0.5, rng), rng)
        noise = np.where(wedge(shape, rng), other, noise)
    return noise


def product_speckle(shape: Shape, rng: Generator) -> Floats:
    """Speckle as multi-looked, geocoded products have it."""
    down, across = rng.uniform(0.1, 0.75, 2).tolist()
    correlation = (down, across) if chance(0.5, rng) else (max(down, across),) * 2
    looks = between(3, 12, rng) if chance(0.75, rng) else between(1, 60, rng)
    return speckle(shape, looks, correlation if chance(0.85, rng) else (0, 0), rng)


def focused_speckle(shape: Shape, rng: Generator) -> Floats:
    """One look through a band-limited aperture, oversampled, and halved if much so."""
    oversampling = between(1.2, 5, rng)
    step = 2 if oversampling > rng.uniform(2, 3) else 1
    taper = rng.uniform(0.55, 1)
    windows = []
    for side in shape:
        place = fft.fftfreq(step * side) * oversampling * between(0.8, 1.25, rng)
        windows.append((taper + (1 - taper) * np.cos(2 * np.pi * place)) * (np.abs(place) < 0.5))
    aperture = np.outer(*windows).astype(np.complex64)
    inside = aperture != 0
    aperture[inside] *= rng.standard_normal(2 * int(inside.sum()), np.float32).view(np.complex64)
    look = np.abs(fft.ifft2(aperture)) ** 2
    look = sum(look[i::step, j::step] for i in range(step) for j in range(step))
    return np.asarray(np.maximum(look / look.mean(), 1e-6), np.float32)


def _correlation(probability: float, rng: Generator) -> Correlation:
    if not chance(probability, rng):
        return 0, 0
    down, across = rng.uniform(0, 0.85, 2).tolist()
    return (down, across) if chance(0.5, rng) else (down, down)


def stored(image: Floats, rng: Generator) -> Floats:
    """The image, or what is left of it after rounding to few levels or a stretch for display."""
    if chance(0.06, rng):
        amplitude = np.sqrt(image / np.median(image)) * between(2, 30, rng)
        return np.asarray(np.maximum(np.rint(amplitude), 0.5) ** 2, np.float32)
    if chance(0.06, rng):
        values = np.log(image) if chance(0.6, rng) else np.sqrt(image)
        low, high = np.quantile(values, [between(0.002, 0.3, rng), 1 - between(1e-4, 0.02, rng)])
        counts = np.rint(255 * (values - low) / (high - low + 1e-6))
        return np.asarray(np.clip(counts, between(0.5, 8, rng), 255) ** 2, np.float32)
    return image


def gaps(shape: Shape, rng: Generator) -> Flags:
    """Nodata: a swath's edge, a mask, lost lines, single pixels, or what pads a small image."""
    missing = np.zeros(shape, bool)
    if chance(0.12, rng):
        missing |= wedge(shape, rng)
    if chance(0.05, rng):
        missing |= smooth_field(shape, between(3, 60, rng), rng) > rng.uniform(-0.3, 1.5)
    if chance(0.02, rng):
        lines = (shape[0], 1) if chance(0.5, rng) else (1, shape[1])
        missing |= rng.random(lines) < between(0.005, 0.1, rng)
    if chance(0.05, rng):
        missing |= rng.random(shape) < between(0.002, 0.4, rng)
    if chance(0.08, rng):
        missing[shape[0] - int(between(1, shape[0], rng)) :] = True
        missing[:, shape[1] - int(between(1, shape[1], rng)) :] = True
    return missing


def wedge(shape: Shape, rng: Generator) -> Flags:
    """One side of a straight or ragged line."""
    ragged = between(0.5, 6, rng) * chance(0.3, rng)
    across = turned(plane(shape, ragged, between(1, 10, rng), rng), heading(rng))[0]
    return np.asarray(across < np.quantile(across[::4, ::4], rng.uniform(0.02, 0.6)))
