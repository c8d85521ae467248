"""The scenes of one band of a mosaic, found by place."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from saredge.core.geometry import Box
from saredge.core.scene import Band
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import mosaic
from saredge_kernels.imaging.mosaic import CELL, PATCH

DECIBEL = math.log(10) / 10
"""In the logarithm of power."""


@dataclass(frozen=True)
class PlacedScene:
    """One band of one scene, and how it enters the mosaic. Boxes count from the mosaic's corner."""

    number: int
    band: Band
    box: Box
    level: float = 0.0
    """What is added to the logarithm of its power, or to its values if they are linear."""
    weight: float = 1.0
    """Greater if it has less noise."""
    uneven: frozenset[int] = frozenset()
    """The scenes that it abuts with a step which `level` does not remove."""

    @property
    def linear(self) -> bool:
        return self.band.radiometry.units == "linear"

    def stored_box(self, box: Box) -> Box:
        """The scene's own pixels on which its part of `box` depends."""
        return (box & self.box).within(self.box).grown(self.band.radiometry.reach, self.box.shape)

    def read(self, box: Box) -> Floats:
        """The decoded values of its part of `box`."""
        stored = self.stored_box(box)
        values = self.band.radiometry.decode(self.band.read(stored), stored)
        return np.ascontiguousarray(values[(box & self.box).within(self.box).within(stored).slices])

    def levels(self, values: Floats, area: Box) -> Floats:
        """The level of each patch of an area of whole cells, given its part of that area."""
        part = (area & self.box).within(area)
        levels = np.full((area.shape[0] // PATCH, area.shape[1] // PATCH), np.nan, np.float32)
        mosaic.patch_levels(values, part.top, part.left, self.linear, levels)
        return levels


class SceneIndex:
    """Finds the scenes that touch a box, among those that start in the rows near it."""

    def __init__(self, scenes: Iterable[PlacedScene]) -> None:
        self.scenes = tuple(scenes)
        """In reading order of their corners."""
        boxes = [(s.box.top, s.box.left, s.box.bottom, s.box.right) for s in self.scenes]
        self._sides = np.array(boxes, np.int64).reshape(-1, 4).T.copy()
        self._tallest = max((scene.box.shape[0] for scene in self.scenes), default=0)

    def touching(self, box: Box) -> list[PlacedScene]:
        first, last = self._sides[0].searchsorted([box.top - self._tallest, box.bottom])
        _, left, bottom, right = self._sides[:, first:last]
        found = np.flatnonzero((bottom > box.top) & (left < box.right) & (right > box.left))
        return [self.scenes[first + n] for n in found]


def widened(box: Box, margin: int) -> Box:
    """A box with a margin all round, which may exceed the mosaic."""
    return Box(box.top - margin, box.left - margin, box.bottom + margin, box.right + margin)


def whole_cells(box: Box) -> Box:
    """The smallest box of whole cells that holds this one."""
    top, left = box.top - box.top % CELL, box.left - box.left % CELL
    return Box(top, left, box.bottom + -box.bottom % CELL, box.right + -box.right % CELL)


def compared(one: Floats, other: Floats, across: bool) -> Floats:
    """For each cell: its compared patches, and the sums of their steps and of their levels."""
    sums = np.zeros((3, *(side * PATCH // CELL for side in one.shape)), np.float32)
    mosaic.compare(np.ascontiguousarray(one), np.ascontiguousarray(other), across, sums)
    return sums
