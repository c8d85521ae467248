"""A graph of regions as steps in brightness, with sums over each region's borders."""

from functools import cached_property

import numpy as np

from saredge.products.regions.graph import DB, RegionGraph
from saredge.products.water.surroundings import Surroundings
from saredge_kernels.arrays import Doubles, Flags

Values = Doubles | Flags | float
"""One value for each border, or one for all."""

_CELL = 128
NEARBY = 3000.0
"""The length of border that makes a neighbourhood: on land, a few hundred pixels across."""


def levels(regions: RegionGraph) -> Doubles:
    """Each region's mean of dB over all bands. Unlike its mean power, a ship hardly moves it."""
    total = np.nansum(regions.log_means * regions.counts, axis=1)
    return np.asarray(DB * (total / regions.counts.sum(axis=1) + np.log(regions.reference)))


class Steps:
    """Borders, from a `dark` region up to a `bright` one. Sizes are in the network's pixels."""

    def __init__(self, regions: RegionGraph, pixel: float) -> None:
        self.regions, self.level = regions, levels(regions)
        one, other = regions.pairs.T
        falls = self.level[one] > self.level[other]
        self.dark, self.bright = np.where(falls, other, one), np.where(falls, one, other)
        self.step = self.level[self.bright] - self.level[self.dark]
        self.length, self.area = regions.length / pixel, regions.area / pixel**2
        # The smaller region's centroid is the nearer to the border.
        smaller = np.where(self.area[one] < self.area[other], one, other)
        self.surroundings = Surroundings.of(regions.centroid[smaller], _CELL * pixel)

    def upward(self, values: Values) -> Doubles:
        """For each region, the sum of value × length over its borders with brighter ones."""
        return np.asarray(np.bincount(self.dark, values * self.length, len(self.level)))

    def downward(self, values: Values) -> Doubles:
        """The same over its borders with darker ones."""
        return np.asarray(np.bincount(self.bright, values * self.length, len(self.level)))

    def around(self, values: Doubles) -> Doubles:
        """Each region's mean over its borders, or over all borders if nodata surrounds it."""
        means = np.full(len(self.level), np.average(values, weights=self.length))
        total = self.upward(values) + self.downward(values)
        return np.divide(total, self.perimeter, out=means, where=self.perimeter > 0)

    def nearby(self, values: Doubles, weights: Values, enough: float = NEARBY) -> Doubles:
        """For each border, the mean over the borders near it, weighted also by their length."""
        return self.surroundings.mean(values, weights * self.length, enough)

    @cached_property
    def perimeter(self) -> Doubles:
        """The length of each region's borders. Nodata and the image's rim do not count."""
        return self.upward(1.0) + self.downward(1.0)

    @cached_property
    def width(self) -> Doubles:
        """Twice the area over the perimeter: a strip's width, or a disc's radius."""
        return 2 * self.area / np.maximum(self.perimeter, 1)
