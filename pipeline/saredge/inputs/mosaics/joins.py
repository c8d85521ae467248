"""Measures the step in brightness between neighbouring scenes, on sample windows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import DisjointSet

from saredge.core.geometry import Box
from saredge.core.sampling import windows
from saredge.inputs.mosaics.scenes import (
    DECIBEL,
    PlacedScene,
    SceneIndex,
    compared,
    whole_cells,
    widened,
)
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging.mosaic import PATCH

_STRIP = 2 * PATCH
"""How far into each other's side abutting scenes are compared."""
_LEAST_JOINS = 2
"""A scene is compared with this many earlier ones that it overlaps, and more only to link it."""
_MOST_WINDOWS = 48
_USEFUL_WINDOWS = 8
_WINDOW_SHARE = 8
"""Of a smaller overlap, one window in so many is enough, if that makes two."""
_FEWEST_PATCHES = 3
_SURE, _DOUBT = 3.5, 20
"""A step is sure at `_SURE` + `_DOUBT` / cells standard errors: a short join may follow a road."""
_RUN = 8
"""A step that follows a join for so many cells is taken to be no edge of the ground. With 4, the
borders of fields were taken for steps, and removing them marked 3% of the joins."""
_ENOUGH_CELLS = 32


@dataclass(frozen=True)
class Join:
    """The sampled cells that two scenes share, or that lie where they abut."""

    one: int
    other: int
    steps: Floats
    """The level of `other` less that of `one`, in order along each window."""
    brightness: Floats
    abuts: bool
    noises: tuple[float, float]
    """Of a patch of each scene, as deviations."""
    decibel: float
    """1 dB as a level, or 0 if levels are linear."""

    @property
    def step(self) -> float:
        """The typical step.

        Bright ground counts if there is enough of it, as wind changes the sea from date to date.
        """
        steps = self.steps
        if self.decibel and steps.size >= _ENOUGH_CELLS:
            steps = steps[self.brightness >= _quantile(self.brightness, 0.85) - 4 * self.decibel]
        return _quantile(steps, 0.5)

    @property
    def parts_images(self) -> bool:
        """Whether the scenes overlap, or abut with a step beyond those of the ground itself."""
        return not self.abuts or self._is_sure(self.steps)

    def is_uneven(self, removed: float) -> bool:
        """Whether the scenes abut with a step, all along or in part, once `removed` is gone."""
        if not self.abuts:
            return False
        left = self.steps - np.float32(removed)
        if self._is_sure(left) or left.size < _RUN:
            return self._is_sure(left)
        noise, runs = math.hypot(*self.noises), sliding_window_view(left, _RUN)
        lasting = max(runs.min(axis=1).max(), -runs.max(axis=1).min())
        common = _quantile(np.abs(left), 0.4) if left.size > 1.5 * _RUN else 0
        return bool(lasting > max(self.decibel, noise / 2) or common > max(self.decibel, noise))

    def _is_sure(self, steps: Floats) -> bool:
        middle = _quantile(steps, 0.5)
        spread = max(1.5 * _quantile(np.abs(steps - middle), 0.5), 0.4 * math.hypot(*self.noises))
        error = 1.25 * spread / math.sqrt(steps.size)
        return abs(middle) > max((_SURE + _DOUBT / steps.size) * error, 0.3 * self.decibel)


def measure_joins(index: SceneIndex) -> list[Join]:
    """Every join where scenes abut, and enough overlaps to link each scene with its neighbours."""
    joins, linked = [], DisjointSet(range(len(index.scenes)))
    for scene in index.scenes:
        count, near = 0, index.touching(widened(scene.box, 1))
        earlier = [other for other in near if other.number < scene.number]
        for other in sorted(earlier, key=lambda other: -_region(other, scene).size):
            abuts = not (other.box & scene.box).size
            if abuts and max(_region(other, scene).shape) <= 2 * _STRIP:  # at a corner
                continue
            needed = abuts or count < _LEAST_JOINS
            if (needed or not linked.connected(other.number, scene.number)) and (
                join := _measure(other, scene)
            ):
                joins.append(join)
                linked.merge(other.number, scene.number)
                count += 1
    return joins


def _region(one: PlacedScene, other: PlacedScene) -> Box:
    return widened(one.box, _STRIP) & widened(other.box, _STRIP)


def _measure(one: PlacedScene, other: PlacedScene) -> Join | None:
    """The join, or None if no sample window finds the two scenes' valid pixels together."""
    boxes = list(islice(_windows(_region(one, other)), _MOST_WINDOWS))
    enough = min(max(2, len(boxes) // _WINDOW_SHARE), _USEFUL_WINDOWS)
    found: dict[bool, list[tuple[Floats, Floats, Floats]]] = {False: [], True: []}
    for box in boxes:
        first, second = (scene.levels(scene.read(box), box) for scene in (one, other))
        for abuts in (False, True):
            sums = compared(first, second, abuts).reshape(3, -1)
            if (full := sums[0] >= _FEWEST_PATCHES).any():
                found[abuts].append((sums[1:, full] / sums[0, full], first, second))
                break
        if len(found[False]) >= enough or len(found[True]) >= _USEFUL_WINDOWS:
            break
    abuts = len(found[True]) > len(found[False])
    if not found[abuts]:
        return None
    cells, firsts, seconds = zip(*found[abuts], strict=True)
    steps, brightness = np.concatenate(cells, axis=1)
    noises, decibel = (_noise(firsts), _noise(seconds)), 0 if one.linear else DECIBEL
    return Join(one.number, other.number, steps, brightness, abuts, noises, decibel)


def _windows(region: Box) -> Iterator[Box]:
    """Windows of whole cells, spread over a region."""
    region = whole_cells(region)
    for box in windows(region.shape):
        yield box.placed_in(region)


def _noise(levels: Sequence[Floats]) -> float:
    """The deviation of a patch's level, from the differences between neighbours."""
    steps = np.concatenate([np.diff(each, axis=n).ravel() for each in levels for n in (0, 1)])
    steps = np.abs(steps[steps == steps])
    return 1.05 * _quantile(steps, 0.5) if steps.size else 0.0


def _quantile(values: Floats, share: float) -> float:
    """NumPy's takes longer to start than this to finish."""
    return float(np.sort(values)[int(share * values.size)])
