"""Random choices that the landscape and the sensor share."""

import numpy as np
from numpy.random import Generator


def between(low: float, high: float, rng: Generator) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def chance(probability: float, rng: Generator) -> bool:
    return bool(rng.random() < probability)


def heading(rng: Generator) -> float:
    """An angle. Survey grids and test patterns often follow the image's axes."""
    if chance(0.3, rng):
        return float(rng.integers(4) * np.pi / 2 + rng.normal(0, 0.04) * chance(0.7, rng))
    return float(rng.uniform(0, 2 * np.pi))
