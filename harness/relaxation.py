"""The relaxation paper's disc and settings, and counts of the flaws in a map's contours."""

import numpy as np
from scipy import ndimage

from saredge_kernels.contours.skeleton import thinned

PAPER = {
    "method": "relaxation",
    "units": "linear",
    "quadruplets": "pixels",
    "iterations": 13,
    "delta": 7,
    "k": 2e6,
    "rho": 0.96,
    "noise_rho": 0,
    "signal_variance": 20.2,
    "noise_variance": 4,
}
"""Table 1."""

_EIGHT = np.ones((3, 3), np.uint8)


def disc(seed, noise=2):
    """Table 1's scene, and the disc's outermost pixels."""
    inside = np.hypot(*np.indices((100, 100)) - 49.5) < 30
    image = 10 * inside + np.random.default_rng(seed).normal(0, noise, inside.shape)
    return image, inside & ~ndimage.binary_erosion(inside)


def specks(edges):
    """How many isolated pixels and two-pixel segments there are."""
    pieces, _ = ndimage.label(edges == 1, _EIGHT)
    return np.count_nonzero(np.bincount(pieces.ravel())[1:] <= 2)


def loose_ends(edges):
    """The ends and the pixels of the thinned map, less a border of 8. A lone pixel is one end."""
    thin = thinned(edges == 1)
    ends = thin & (ndimage.correlate(thin.view(np.uint8), _EIGHT) <= 2)
    return np.array([ends[8:-8, 8:-8].sum(), thin[8:-8, 8:-8].sum()])
