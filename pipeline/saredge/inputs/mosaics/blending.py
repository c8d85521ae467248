"""A window of a mosaic, blended from the scenes that touch it.

Two dates differ by more than a gain, as where wind roughens the sea. So the step that is left
between two scenes is measured in every cell of their join, and each is brought to the other's
level gradually, over about 100 pixels. Where they overlap they are then averaged, with weights
that fall to nothing at a scene's rim. Cells are anchored to the mosaic and every step has a finite
reach, so a pixel does not depend on the window that holds it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.inputs.mosaics.scenes import PlacedScene, SceneIndex, compared, whole_cells, widened
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import mosaic
from saredge_kernels.imaging.mosaic import CELL, PATCH

_WIDE, _NEAR = 5, 2
"""In cells: how far a step is spread, and how far from its rim a scene has its full weight."""
_MEDIAN = 2
"""Where scenes abut, an edge beside the join upsets a cell's step. So a median is taken."""
_REACH = (_WIDE + _MEDIAN + 2) * CELL
"""One more cell each for the interpolation, and for the far side of a join."""
_HELD = 2
"""Decoded scenes are kept up to this many times the window's area, and beyond it read twice."""
_LEAST_WEIGHT = np.float32(1e-3)
_NO_STEP = np.float32(1e-3)
"""The weight of a step of 0, which prevails out of the joins' reach."""

_SQUARES = np.add.outer(*[np.arange(-_WIDE, _WIDE + 1) ** 2] * 2)
_TAPS = ((1 + _SQUARES) ** -2.0 * np.maximum(1 - _SQUARES / (_WIDE + 1) ** 2, 0)).astype(np.float32)
"""Weights by inverse distance, so that a step is sharp at the join and smoother away from it."""


@dataclass(frozen=True)
class Mosaic:
    """The pixels of one band: float32 power, or linear values, with NaN for nodata."""

    index: SceneIndex
    shape: Shape
    striped: bool
    """Whether any scene is, so that reading order is fastest."""
    dtype = np.dtype(np.float32)
    ndim = 2
    bytes_per_pixel = 4 * (_HELD + 3)
    """What a read needs besides its result."""

    def __getitem__(self, window: tuple[slice, slice]) -> Floats:
        rows, columns = (range(size)[part] for size, part in zip(self.shape, window, strict=True))
        if not (rows and columns):
            return np.empty((len(rows), len(columns)), np.float32)
        box = Box(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)
        return _blended(self.index.touching(surroundings(box)), box)[:: rows.step, :: columns.step]

    def unwritten(self, box: Box) -> Floats | None:
        return None if self.index.touching(box) else np.full((1, 1), np.nan, np.float32)

    def near(self, box: Box) -> "Mosaic":
        """The same inside `box`, without the scenes that have no bearing on it."""
        return replace(self, index=SceneIndex(self.index.touching(surroundings(box))))


def surroundings(box: Box) -> Box:
    """The pixels on which those of `box` depend."""
    return widened(whole_cells(box), _REACH)


def are_blended(one: PlacedScene, other: PlacedScene) -> bool:
    """Whether two scenes need more than their gains to be laid side by side."""
    return bool((one.box & other.box).size) or other.number in one.uneven


def _blended(scenes: Sequence[PlacedScene], box: Box) -> Floats:
    mean = np.full(box.shape, np.nan, np.float32)
    pairs = [
        pair
        for pair in combinations(scenes, 2)
        if are_blended(*pair) and any((scene.box & box).size for scene in pair)
    ]
    members, room = {}, _HELD * (area := surroundings(box)).size
    for number, scene in {scene.number: scene for pair in pairs for scene in pair}.items():
        room -= (scene.box & area).size
        members[number] = _Member(scene, area, room > 0)
    for one, other in pairs:
        _meet(members[one.number], members[other.number])
    total = np.zeros(box.shape if members else (0, 0), np.float32)
    for scene in scenes:
        if not (part := scene.box & box).size:
            continue
        if scene.number in members:
            members.pop(scene.number).add_to(mean, total, box)
        else:
            apply = np.add if scene.linear else np.multiply
            apply(scene.read(box), _gain(scene), out=mean[part.within(box).slices])
    return mean


def _gain(scene: PlacedScene) -> np.float32:
    return np.float32(scene.level if scene.linear else math.exp(scene.level))


class _Member:
    """A scene that is blended with others, in the cells of one area that lie within its reach."""

    def __init__(self, scene: PlacedScene, area: Box, hold: bool) -> None:
        self.scene, self.area = scene, surroundings(scene.box) & area
        values = scene.read(self.area)
        self.values = values if hold else None
        self.levels = scene.levels(values, self.area)
        self.levels += np.float32(scene.level)
        counts = np.zeros([side // CELL for side in self.area.shape], np.float32)
        mosaic.count_patches(self.levels, counts)
        self.near, self.wide = _covered(counts, _NEAR), np.square(_covered(counts, _WIDE))
        """How much of the ground round each cell it covers. `wide` is its say in the level."""
        self.nearest, self.says = self.near.copy(), self.wide.copy()
        """The largest `near` and the sum of `wide`, over the scene and those that it has met."""
        self.pull = np.zeros_like(counts)
        """The sum of the steps to those scenes, each times that scene's say."""

    def part(self, array: Floats, box: Box, side: int = CELL) -> Floats:
        """The cells or patches of `box` in one of its arrays."""
        return array[_divided(box.within(self.area), side).slices]

    def add_to(self, mean: Floats, total: Floats, box: Box) -> None:
        scene, part = self.scene, self.scene.box & box
        if self.values is None:
            values = scene.read(box)
        else:
            values = np.ascontiguousarray(self.values[part.within(scene.box & self.area).slices])
        fields = np.stack(list(self._fields()))
        corner, place = ((b.top, b.left) for b in (part.within(self.area), part.within(box)))
        mosaic.blend(values, fields, corner, scene.linear, place, mean, total)

    def _fields(self) -> Iterator[Floats]:
        """Each cell's gain, then its weight."""
        tiny = np.float32(1e-9)
        shift: Floats = np.divide(self.pull, np.maximum(self.says, tiny), dtype=np.float32)
        if self.scene.linear:
            yield shift + _gain(self.scene)
        else:
            mosaic.exponentiate(shift.ravel())
            yield shift * _gain(self.scene)
        inside = np.maximum(2 * self.near / np.maximum(self.nearest, tiny) - 1, 0)
        yield np.maximum(inside * self.wide, _LEAST_WEIGHT) * np.float32(self.scene.weight)


def _meet(one: _Member, other: _Member) -> None:
    """Tell each of two scenes how much the other covers, and how much brighter it is."""
    shared = one.area & other.area
    join = whole_cells(widened(one.scene.box, CELL) & widened(other.scene.box, CELL)) & shared
    first, second = (member.part(member.levels, join, PATCH) for member in (one, other))
    abut = other.scene.number in one.scene.uneven
    counts, steps, _ = compared(first, second, abut)
    if abut:
        mosaic.median_steps(counts, steps.copy(), _MEDIAN, steps)
    reached = widened(join, _WIDE * CELL)
    spread = np.zeros((2, *_divided(reached, CELL).shape), np.float32)
    mosaic.scatter(counts, steps, _TAPS, spread)
    moved = reached & shared
    step = (spread[1] / (spread[0] + _NO_STEP))[_divided(moved.within(reached), CELL).slices]
    for own, facing, rise in (one, other, step), (other, one, -step):
        own.part(own.pull, moved)[:] += rise * facing.part(facing.wide, moved)
        own.part(own.says, shared)[:] += facing.part(facing.wide, shared)
        nearest = own.part(own.nearest, shared)
        np.maximum(nearest, facing.part(facing.near, shared), out=nearest)


def _covered(counts: Floats, radius: int) -> Floats:
    """The share of valid patches in the square round each cell. Its sums are exact."""
    side = 2 * radius + 1
    sums = np.zeros([size + side for size in counts.shape], np.int64)
    sums[radius + 1 : -radius, radius + 1 : -radius] = counts
    sums = sums.cumsum(axis=0).cumsum(axis=1)
    sums = sums[side:] - sums[:-side]
    whole = np.float32((side * CELL // PATCH) ** 2)
    return (sums[:, side:] - sums[:, :-side]).astype(np.float32) / whole


def _divided(box: Box, side: int) -> Box:
    return Box(box.top // side, box.left // side, box.bottom // side, box.right // side)
