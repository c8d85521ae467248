"""One gain and one weight for each scene, from the steps and the noise at all joins."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from saredge.inputs.mosaics.joins import Join
from saredge.inputs.mosaics.scenes import PlacedScene
from saredge_kernels.arrays import Doubles

_ROUNDS = 12
_SLIGHT = 0.1
"""A gain of under so many dB is not applied, so that frames of one image keep their values."""
_LONG = 4.5
"""In a mosaic of more scenes than this a side, a step that all joins share is a drift."""
_MOST_WEIGHT = 8


def levelled(scenes: Sequence[PlacedScene], joins: Sequence[Join]) -> list[PlacedScene]:
    """The scenes, each with its level, its weight and its uneven joins."""
    if not joins:
        return list(scenes)
    levels = _levels(scenes, joins)
    uneven = defaultdict(set)
    noises: dict[int, list[float]] = defaultdict(list)
    for join in joins:
        if join.is_uneven(levels[join.one] - levels[join.other]):
            uneven[join.one].add(join.other)
            uneven[join.other].add(join.one)
        for number, noise in zip((join.one, join.other), join.noises, strict=True):
            noises[number] += [noise] if noise else []
    own = {number: float(np.mean(found)) for number, found in noises.items() if found}
    usual = float(np.median(list(own.values()) or [1.0]))
    weights = [(usual / own.get(scene.number, usual)) ** 2 for scene in scenes]
    weights = np.clip(weights, 1 / _MOST_WEIGHT, _MOST_WEIGHT).tolist()
    return [
        replace(scene, level=level, weight=weight, uneven=frozenset(uneven[scene.number]))
        for scene, level, weight in zip(scenes, levels.tolist(), weights, strict=True)
    ]


def _levels(scenes: Sequence[PlacedScene], joins: Sequence[Join]) -> Doubles:
    """The levels that leave the least sum of absolute steps, so that no odd join spreads.

    In each group of linked scenes, the median scene keeps its brightness.
    """
    ends = np.array([(join.one, join.other) for join in joins])
    signs, rows = np.tile([1.0, -1.0], len(joins)), np.arange(len(joins)).repeat(2)
    design = sparse.csr_array((signs, (rows, ends.ravel())), (len(joins), len(scenes)))
    steps = _without_drift(_steps(joins), scenes, design)
    if not steps.any():
        return np.zeros(len(scenes))
    slight = _SLIGHT * (joins[0].decibel or float(np.abs(steps).max()) / 10)
    groups = connected_components(design.T @ design, directed=False)[1]
    anchors = np.zeros(len(scenes))
    anchors[np.unique(groups, return_index=True)[1]] = 1
    weights = sureness = np.sqrt([join.steps.size for join in joins])
    for _ in range(_ROUNDS):
        weighted = design.T @ sparse.diags_array(weights)
        normal = (weighted @ design + sparse.diags_array(anchors)).tocsc()
        levels: Doubles = spsolve(normal, weighted @ steps)
        weights = sureness * slight / np.maximum(np.abs(design @ levels - steps), 3 * slight)
    order = np.lexsort((levels, groups))
    sizes = np.bincount(groups)
    levels -= levels[order[np.cumsum(sizes) - sizes + (sizes - 1) // 2]][groups]
    return np.where(np.abs(levels) < slight, 0.0, levels)


def _steps(joins: Sequence[Join]) -> Doubles:
    """Each join's step: none between scenes that all their joins show to be frames of one image."""
    apart = {end for join in joins if join.parts_images for end in (join.one, join.other)}
    return np.array([join.step if {join.one, join.other} & apart else 0.0 for join in joins])


def _without_drift(
    steps: Doubles, scenes: Sequence[PlacedScene], design: sparse.csr_array
) -> Doubles:
    """The steps, less any that nearly all joins along an axis share.

    A scene is darker at far range than its neighbour at near range. Gains that removed this step
    would pile up from scene to scene, so it is left to the blending.
    """
    boxes = np.array([(s.box.top, s.box.left, s.box.bottom, s.box.right) for s in scenes], float)
    starts, ends = boxes[:, :2], boxes[:, 2:]
    size = np.median(ends - starts, axis=0)
    moves = design @ ((starts + ends) / 2 / size)
    for axis in np.flatnonzero(np.ptp(starts, axis=0) / size + 1 > _LONG):
        along = np.abs(moves[:, axis]) > np.maximum(np.abs(moves[:, 1 - axis]), 0.25)
        slopes = steps[along] / moves[along, axis]
        if abs(np.sign(slopes).sum()) > max(slopes.size / 2, 3):
            steps = steps - np.median(slopes) * moves[:, axis]
    return steps
