"""Stretches of the outlines of regions, in pixel coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saredge_kernels.arrays import Doubles, Flags, Longs
from saredge_kernels.contours import rings

FACTS = np.dtype(
    [("pixels", np.int64), ("label", np.int32), ("mean", np.uint16), ("shore", bool)], align=True
)
"""A path's share of its region's pixels, which for a hole is negative; that region's label and
packed mean; and whether land lies on the other side."""


@dataclass(frozen=True)
class Paths:
    """Path i is points[bounds[i]:bounds[i + 1]]. Its region is on its left, with rows running down.

    Points are (column, row), counted from the image's corner. A ring ends with its first point.
    """

    points: Doubles
    bounds: Longs
    facts: NDArray[np.void]

    @classmethod
    def together(cls, parts: Sequence["Paths"] = ()) -> "Paths":
        """All the paths of the parts, in order."""
        sizes = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
        points = np.concatenate([np.empty((0, 2)), *(part.points for part in parts)])
        facts = np.concatenate([np.empty(0, FACTS), *(part.facts for part in parts)], dtype=FACTS)
        return cls(points, np.cumsum(sizes), facts)

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, chosen: Longs | Flags) -> "Paths":
        members = np.arange(len(self))[chosen]
        each = np.arange(len(members) + 1)
        return Paths(*rings.gathered(self.points, self.bounds, members, each), self.facts[members])

    @property
    def firsts(self) -> Doubles:
        return self.points[self.bounds[:-1]]

    @property
    def lasts(self) -> Doubles:
        return self.points[self.bounds[1:] - 1]

    def reversed(self) -> "Paths":
        """The last path first, and each from its end to its start."""
        return Paths(
            self.points[::-1].copy(), self.bounds[-1] - self.bounds[::-1], self.facts[::-1]
        )

    def joined(self) -> "Paths":
        """With those of one label that meet end to start made into one."""
        members, runs = rings.linked(self.points, self.bounds, self.facts["label"].copy())
        facts: Any = self.facts[members[runs[:-1]]]
        facts["pixels"] = np.add.reduceat(self.facts["pixels"][members], runs[:-1])
        facts["mean"] = np.minimum.reduceat(self.facts["mean"][members], runs[:-1])
        return Paths(*rings.gathered(self.points, self.bounds, members, runs), facts)

    def order(self) -> Longs:
        """By lowest point: an order that no tiling changes, in which strip follows strip."""
        lowest = np.maximum.reduceat(self.points[:, 1], self.bounds[:-1])
        return np.lexsort((self.facts["label"], *self.firsts.T, lowest))
