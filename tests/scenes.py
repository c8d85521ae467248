"""Small images that many tests share."""

import numpy as np

from saredge.simulation import speckle


def flat(shape=(256, 256), looks=4, correlation=(0.0, 0.0), seed=0):
    """Pure speckle of mean 1."""
    return speckle(shape, looks, correlation, np.random.default_rng(seed))


def step(shape=(256, 256), looks=4, db=6.0, seed=0):
    """Speckle whose right half is brighter."""
    image = flat(shape, looks, seed=seed)
    image[:, shape[1] // 2 :] *= np.float32(10 ** (db / 10))
    return image
