"""The papers' test images, and stand-ins for those that they only picture."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from saredge.simulation import coast, speckle
from saredge.simulation.regions import boundaries
from saredge_kernels.arrays import Doubles, Flags


class KnownImage(NamedTuple):
    """An image without noise, and its edges."""

    clean: Doubles
    truth: Flags

    def noisy(self, deviation: float | Doubles, draws: int) -> Iterator[Doubles]:
        """Seeded Gaussian noise: the same fields at every level, which keeps curves smooth."""
        for seed in range(draws):
            yield np.random.default_rng(seed).normal(self.clean, deviation)


def vertical_edge() -> KnownImage:
    """64×64: 115 on the left, 140 on the right and one column of 128."""
    clean = np.tile(np.repeat([115.0, 128, 140], [32, 1, 31]), (64, 1))
    return KnownImage(clean, clean == 128)


def rings() -> KnownImage:
    """Three rings of 140 on 115, drawn at 512×512 and averaged to 128×128."""
    radius = np.hypot(*(np.mgrid[:512, :512] - 255.5))
    bright = np.isin(radius // 32, (2, 4, 6)).reshape(128, 4, 128, 4).mean(axis=(1, 3))
    return KnownImage(115 + 25 * bright, boundaries(np.asarray(bright > 0.5, np.int32)))


def bars(width: int) -> KnownImage:
    """50×100: bars of 0 and 175, averaged 2×2 so that each edge is one grey column."""
    profile = 175.0 * (np.arange(100) // width % 2)
    clean = np.tile((profile + np.append(profile[0], profile[:-1])) / 2, (50, 1))
    return KnownImage(clean, clean == 87.5)


def objects() -> KnownImage:
    """A 128×128 range image: a wedge, a cylinder and a bored dome on a sloping floor."""
    y, x = np.mgrid[:128, :128].astype(float)
    u, v = 0.94 * (x - 42) + 0.34 * (y - 38), 0.94 * (y - 38) - 0.34 * (x - 42)
    s, t = 0.8 * (x - 78) - 0.6 * (y - 90), 0.8 * (y - 90) + 0.6 * (x - 78)
    radius = np.hypot(x - 100, y - 28)
    parts = [
        ((abs(u) < 26) & (abs(v) < 19), 135 + 1.2 * u),
        ((abs(s) < 32) & (abs(t) < 12), 210 - 0.2 * t * t),
        ((radius < 19) & (radius > 7), 170 - 0.1 * radius**2),
        ((abs(x - 42) < 28) & (abs(y - 98) < 17), 95 + 0.3 * (x - 42) + 0.5 * (y - 98)),
    ]
    inside, heights = zip(*parts, strict=True)
    labels = np.select(inside, range(1, len(parts) + 1)).astype(np.int32)
    clean = np.select(inside, heights, 10 + 0.1 * y)
    return KnownImage(ndimage.uniform_filter(clean, 2, origin=-1), boundaries(labels))


def disc() -> KnownImage:
    """100×100: a disc of radius 30 and contrast 10. Its edge is its own outermost pixels."""
    inside = np.hypot(*(np.mgrid[:100, :100] - 49.5)) < 30
    return KnownImage(10.0 * inside, _outline(inside))


def shore(seed: int) -> tuple[Doubles, Flags]:
    """250×250: four-look amplitude of even land and dark water, and the land's outermost pixels.

    The paper uses one Δ for this and the disc, so both have a step of 10 and noise of variance 4.
    """
    labels = coast((250, 400), rng=seed).labels
    land = labels[:, 150:] < labels.max()
    return np.where(land, 11.0, 1.0) * np.sqrt(speckle((250, 250), 4, rng=seed)), _outline(land)


def _outline(region: Flags) -> Flags:
    return np.asarray(region & ~ndimage.binary_erosion(region, border_value=1))
