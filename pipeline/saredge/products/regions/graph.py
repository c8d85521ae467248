"""Regions and their shared borders, as arrays."""

from dataclasses import dataclass

import numpy as np

from saredge_kernels.arrays import Doubles, Flags, Ints, Longs
from saredge_kernels.regions import basins, graph, merging

DB = 10 / np.log(10)
"""Decibels in one unit of a natural logarithm."""


@dataclass(frozen=True)
class RegionGraph:
    """The integer sums of `saredge_kernels.regions.graph`, and what they mean."""

    regions: Longs
    borders: Longs
    reference: float
    """The power in units of which the sums were taken."""

    def __len__(self) -> int:
        return len(self.regions)

    @property
    def area(self) -> Longs:
        """Each region's pixels."""
        return self.regions[:, graph.AREA]

    @property
    def centroid(self) -> Doubles:
        """Each region's (column, row), from the image's corner."""
        return np.asarray(self.regions[:, [graph.COLUMNS, graph.ROWS]] / self.area[:, None] + 0.5)

    @property
    def mean_db(self) -> Doubles:
        """Each region's mean power over all bands, in dB. NaN for additive values."""
        steps = self.regions[:, graph.POWER] / self.counts.sum(axis=1)
        power = np.where(steps > 0, steps, np.nan) * self.reference / graph.POWER_STEPS
        return np.asarray(DB * np.log(power))

    @property
    def counts(self) -> Longs:
        """The valid values of each region in each group of bands."""
        return self._groups(graph.COUNT)

    @property
    def log_means(self) -> Doubles:
        """The mean of ln(power / reference), by region and group. NaN without a valid value."""
        return self._per_value(graph.LOGS) / graph.LOG_STEPS

    @property
    def pairs(self) -> Longs:
        """Each border's two regions."""
        return self.borders[:, : graph.B + 1]

    @property
    def length(self) -> Longs:
        """Each border's length, in sides of a pixel."""
        return self.borders[:, graph.LENGTH]

    @property
    def evidence(self) -> Doubles:
        """Each border's mean probability of an edge."""
        return np.asarray(self.borders[:, graph.EVIDENCE] / (self.length * graph.EVIDENCE_STEPS))

    def owners_after(self, rule: merging.Rule, frozen: Flags | None = None) -> Ints:
        """Each region's owner once neighbours have merged by a rule."""
        if rule.one_round:
            return merging.absorb(self.regions, self.borders, rule)
        frozen = np.zeros(len(self), bool) if frozen is None else frozen
        return merging.merge(self.regions.copy(), self.borders.copy(), rule, frozen)

    def owners_across(self, pairs: Longs) -> Ints:
        """Each region's owner once these pairs of regions are joined."""
        first, second = np.ascontiguousarray(pairs.T, np.int32)
        return basins.connected_sets(len(self), first, second)

    def contracted(self, owners: Ints) -> "RegionGraph":
        """The graph of the owners."""
        count = int(owners.max(initial=-1)) + 1
        return RegionGraph(
            *graph.contract(self.regions, self.borders, owners, count), self.reference
        )

    def in_raster_order(self, owners: Ints) -> tuple["RegionGraph", Ints]:
        """The graph of the owners in the one form that no tiling changes, and each region's place.

        Owners without a pixel are dropped, and have the place −1.
        """
        firsts = np.full(owners.max(initial=-1) + 1, graph.NO_PIXEL)
        np.minimum.at(firsts, owners, self.regions[:, graph.FIRST])
        ranks = np.empty(len(firsts), np.int32)
        ranks[np.argsort(firsts)] = np.arange(len(firsts))
        moved = self.contracted(places := ranks[owners])
        one, other = moved.pairs.T
        borders = moved.borders.take(np.argsort(one * len(moved) + other), axis=0)
        count = np.count_nonzero(moved.area)
        places[places >= count] = -1
        return RegionGraph(moved.regions[:count], borders, self.reference), places

    def _groups(self, column: int) -> Longs:
        return self.regions[:, graph.GROUPS + column :: 3]

    def _per_value(self, column: int) -> Doubles:
        return np.asarray(self._groups(column) / np.where(self.counts > 0, self.counts, np.nan))


def merged(regions: RegionGraph, *rules: merging.Rule) -> tuple[RegionGraph, Ints]:
    """The graph after merging by each rule in turn, and each former region's place in it."""
    places = np.arange(len(regions), dtype=np.int32)
    for rule in rules:
        owners = regions.owners_after(rule)
        regions, places = regions.contracted(owners), owners[places]
    return regions, places
