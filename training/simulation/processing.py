"""What users' software does to a scene: speckle filters, floors, tone curves and warped rims."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from saredge_kernels.arrays import Flags, Floats
from training.simulation.draws import between, chance


def filtered(image: Floats, rng: Generator) -> Floats:
    """The image after one of the common speckle filters."""
    side, kind = int(rng.choice([3, 5, 7, 7, 9])), rng.random()
    if kind < 0.15:
        return np.asarray(ndimage.uniform_filter(image, min(side, 7)), np.float32)
    if kind < 0.22:
        return np.asarray(ndimage.median_filter(image, min(side, 5)), np.float32)
    mean, square = _whole_window(image, side)
    noise = float(np.median(square / mean**2 - 1)) * between(0.75, 1.4, rng)
    return lee_filter(image, side, noise, refined=kind < 0.6, damped=chance(0.6, rng))


def lee_filter(
    image: Floats, side: int, noise: float, refined: bool = False, damped: bool = True
) -> Floats:
    """Lee's filter, for speckle of variance `noise`. The refined one always has a side of 7."""
    mean, square = _calmer_half(image) if refined else _whole_window(image, side)
    variance = np.maximum(square - mean**2, 1e-12 * mean**2)
    weight = np.clip(1 - noise * mean**2 / variance, 0, 1) / (1 + noise * damped)
    return np.asarray(np.maximum(mean + weight * (image - mean), image.min()), np.float32)


def _whole_window(image: Floats, side: int) -> tuple[Floats, Floats]:
    """The mean and the mean square round each pixel."""
    return ndimage.uniform_filter(image, side), ndimage.uniform_filter(image**2, side)


def _calmer_half(image: Floats) -> tuple[Floats, Floats]:
    """The Refined Lee filter's mean and mean square: over the pixel's own half of a 7×7 window."""
    down, across = np.mgrid[-3:4, -3:4]
    steps = (0, 1), (1, 1), (1, 0), (1, -1)
    local = ndimage.uniform_filter(image, 3)
    sides = np.array(
        [[np.roll(local, (-s * i, -s * j), (0, 1)) for s in (2, -2)] for i, j in steps]
    )
    axis = np.abs(sides[:, 0] - sides[:, 1]).argmax(axis=0)
    gaps = np.abs(np.take_along_axis(sides, axis[None, None], 0)[0] - local)
    choice = 2 * axis + gaps.argmin(axis=0)
    halves = [s * (i * down + j * across) >= 0 for i, j in steps for s in (1, -1)]
    mean, square = (
        np.choose(choice, [ndimage.correlate(plane, half / half.sum()) for half in halves])
        for plane in (image, image**2)
    )
    return mean, square


def interference(image: Floats, rng: Generator) -> Floats:
    """The image with single bright rows or columns, as other radars leave them."""
    result = np.array(image)
    lines = result if chance(0.7, rng) else result.T
    gain = between(1.5, 30, rng)
    chosen = np.flatnonzero(rng.random(len(lines)) < between(0.008, 0.08, rng))
    if chance(0.25, rng):
        chosen = np.arange(rng.integers(8), len(lines), int(between(8, 70, rng)))
    added, spread = chance(0.4, rng), rng.uniform(0, 0.7) * chance(0.6, rng)
    for row in chosen:
        base = np.median(image) if added else lines[row]
        lines[row] += gain * np.exp(spread * rng.normal()) * base
    return result


def denoised(image: Floats, noise: float, rng: Generator) -> Floats:
    """The image less its thermal noise, with a floor for what is then not positive."""
    floor = noise * (between(0.02, 0.5, rng) if chance(0.6, rng) else between(1e-5, 0.02, rng))
    rest = image - np.float32(noise)
    return np.where(rest > (floor if chance(0.5, rng) else 0), rest, np.float32(floor))


def toned(image: Floats, rng: Generator) -> Floats:
    """The image as it is read under a wrong guess of its units."""
    image, kind = image / np.median(image[::4, ::4]), rng.random()
    if kind < 0.8:
        exponent = 0.5 if kind < 0.4 else 2 if kind < 0.55 else between(0.3, 1.6, rng)
        return np.asarray(np.clip(image, 1e-7, 1e7) ** np.float32(exponent), np.float32)
    decibels = 10 * np.log10(image)
    low, high = np.quantile(decibels[::4, ::4], [between(0.001, 0.2, rng), 0.99])
    counts = 255 * (decibels - low) / (high - low + 1e-3) + between(1, 300, rng)
    return np.asarray(np.clip(np.rint(counts), 3, 560) ** 2, np.float32)


def rimmed(image: Floats, missing: Flags, rng: Generator) -> Floats:
    """The image with NaN for nodata, after resampling or compression mixed zeros into its rim."""
    if chance(0.3, rng):
        return _compressed(image, missing, rng)
    depth = ndimage.distance_transform_edt(~missing).astype(np.float32)
    width = between(2, 6.5, rng)
    if chance(0.3, rng):
        gain = np.where(depth <= width, np.float32(between(0.02, 0.7, rng)), np.float32(1))
    else:
        gain = np.minimum(depth / (width + 1), 1) ** np.float32(between(0.7, 5, rng))
    return np.where(missing, np.float32(np.nan), image * gain)


def _compressed(image: Floats, missing: Flags, rng: Generator) -> Floats:
    """Amplitude in bytes, quantised in blocks of 8×8 as JPEG does it. Zeros are nodata."""
    counts = np.minimum(np.sqrt(image / np.median(image)) * between(40, 130, rng), 255) * ~missing
    blocks = counts.reshape(len(counts) // 8, 8, -1, 8)
    order = np.arange(8, dtype=np.float32)
    steps = between(1.5, 12, rng) * (1 + 0.7 * (order[:, None, None] + order))
    spectrum = np.rint(fft.dctn(blocks, axes=(1, 3), norm="ortho") / steps) * steps
    counts = np.rint(fft.idctn(spectrum, axes=(1, 3), norm="ortho")).reshape(image.shape)
    return np.asarray(np.where(counts > 0, np.minimum(counts, 255) ** 2, np.nan), np.float32)
