"""What a network takes for edges unless it is shown otherwise: streaks, swell and rims."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from saredge.core.geometry import Shape
from saredge.simulation.noise import Correlation
from saredge.simulation.regions import turned
from saredge_kernels.arrays import Flags, Floats
from training.simulation.draws import between, chance, heading

_RUN_IN = 40


def streaked_speckle(shape: Shape, looks: int, correlation: Correlation, rng: Generator) -> Floats:
    """Speckle whose correlation falls off geometrically, as after an exponential filter."""
    field = rng.standard_normal((2 * looks, shape[0] + _RUN_IN, shape[1] + _RUN_IN), np.float32)
    for axis, value in enumerate(correlation, 1):
        field = signal.lfilter([np.sqrt(1 - value)], [1, -np.sqrt(value)], field, axis)
    return np.asarray(np.square(field[:, _RUN_IN:, _RUN_IN:]).mean(axis=0), np.float32)


def swell(shape: Shape, wavelength: float, spread: float, rng: Generator) -> Floats:
    """Waves of variance 1, whose frequencies scatter by this share round that of one train."""
    rows, columns = np.meshgrid(
        *(fft.fftfreq(side).astype(np.float32) * wavelength for side in shape), indexing="ij"
    )
    along, across = turned((rows, columns), heading(rng))
    spectrum = np.exp(-((along - 1) ** 2 + across**2) / (2 * spread**2))
    waves = fft.ifft2(spectrum * fft.fft2(rng.standard_normal(shape, np.float32))).real
    return np.asarray(waves / waves.std(), np.float32)


def footprint(shape: Shape, rng: Generator) -> Flags:
    """Nodata in straight bands, at any slant or at one that repeats on the pixel grid."""
    angle = heading(rng) if chance(0.6, rng) else float(np.arctan2(*rng.integers(-3, 4, 2)))
    rows, columns = np.indices(shape, np.float32)
    period = between(70, 300, rng)
    phase = turned((rows, columns), angle)[0] / period + rng.random()
    return np.asarray(phase % 1 < rng.uniform(0.1, 0.5))
