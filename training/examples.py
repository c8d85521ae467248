"""Scenes as the network's inputs, with the outputs that it should give and their weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.context import network_input
from saredge_kernels.context.network_output import (
    AXIS,
    CHANNELS,
    NEAR,
    RIDGE,
    SIDE,
    STEPS,
    UNIT,
    ZERO,
)
from saredge_kernels.jit import inline, kernel
from training.simulation.survey import Surveyed

Teacher = Callable[[Bytes], Bytes]

_WEIGHTS = np.repeat(np.float32([2 / 16, 1 / 4, 0.25 / 8, 0.1 / 8]), [16, 4, 8, 8])
"""Of each channel's loss: the ridge, nearness, the axis and the brighter side."""
_LOGITS = (np.arange(256, dtype=np.float32) - ZERO) / STEPS
_CHANCES = 1 / (1 + np.exp(-_LOGITS))

_PIXELS, _CELLS = np.arange(NEAR).reshape(4, 4), np.arange(NEAR, CHANNELS).reshape(5, 2, 2)
_TURNED = (
    np.append(_PIXELS[::-1, ::-1], _CELLS[:, ::-1, ::-1]),
    np.repeat(np.int16([1, -1]), [SIDE, 8]),
)
_TRANSPOSED = (
    np.append(_PIXELS.T, _CELLS[[0, 1, 2, 4, 3]].swapaxes(1, 2)),
    np.repeat(np.int16([1, -1, 1]), [AXIS, 4, 12]),
)
"""The order and the signs of the channels that undo a view."""


class Example(NamedTuple):
    """One input, or a batch of them."""

    codes: Bytes
    targets: Floats
    """For each output: a probability, or a cosine or sine."""
    weights: Floats


def example(scene: Surveyed, teacher: Teacher, trust: float) -> Example:
    """Targets are the truth, mixed with this share of the teacher's answer.

    On unsurveyed ground they are the teacher's alone.
    """
    missing = np.isnan(scene.image)
    codes = _codes(scene.image)
    shares = np.full(missing.shape, trust, np.float32)
    if scene.unsurveyed is not None:
        shares[scene.unsurveyed] = 1
    shape = missing.shape[0] // 4, missing.shape[1] // 4, CHANNELS
    said = np.zeros(shape, np.uint8)
    if shares.any():
        said = _second_opinion(teacher, scene.image if scene.guide is None else scene.guide)
    targets, weights = np.zeros((2, *shape), np.float32)
    _fill(scene.distance, scene.angle, shares, said, targets, weights)
    # Without this, the most crowded scenes would take most of the network.
    weights *= _WEIGHTS / (shape[0] * shape[1] * (0.5 + 2.5 * targets[..., NEAR:AXIS].mean()))
    if missing.any():  # A block beside valid pixels counts too: thinning reads it.
        padded = np.pad(missing, 2, "edge")[::2, ::2]
        rows = padded[:-2:2] & padded[1:-1:2] & padded[2::2] & padded[3::2]
        weights[rows[:, :-2:2] & rows[:, 1:-1:2] & rows[:, 2::2] & rows[:, 3::2]] = 0
    return Example(codes, targets, weights)


def cropped(scene: Surveyed, side: int, rng: Generator) -> Surveyed:
    """A random square of a scene, in one of its eight orientations."""
    top, left = (rng.integers(size - side + 1) for size in scene.image.shape)
    down, across = rng.choice([-1, 1], 2).tolist()
    swap = bool(rng.integers(2))

    def cut(plane: Any) -> Any:
        if plane is None:
            return plane
        square = plane[top : top + side, left : left + side][::down, ::across]
        return np.ascontiguousarray(square.T if swap else square)

    angle = down * (cut(scene.angle) if across > 0 else np.pi - cut(scene.angle))
    angle = np.pi / 2 - angle if swap else angle
    return Surveyed(
        cut(scene.image), cut(scene.distance), angle, cut(scene.guide), cut(scene.unsurveyed)
    )


def _second_opinion(teacher: Teacher, image: Floats) -> Bytes:
    """The mean of the teacher's answers for the image turned half round, and for it transposed.

    Its errors differ from view to view, so the pupil learns their mean, which is better than any.
    """
    turned = teacher(_codes(np.ascontiguousarray(image[::-1, ::-1])))[::-1, ::-1]
    transposed = teacher(_codes(np.ascontiguousarray(image.T))).swapaxes(0, 1)
    views = (turned, *_TURNED), (transposed, *_TRANSPOSED)
    total = sum((said[..., order].astype(np.int16) - ZERO) * signs for said, order, signs in views)
    return np.ascontiguousarray(np.clip(total // 2 + ZERO, 0, 255), np.uint8)


def _codes(image: Floats) -> Bytes:
    missing = np.isnan(image)
    if missing.any():
        image = np.where(
            network_input.whole_cells(network_input.rim(missing), 2), np.float32(np.nan), image
        )
    return network_input.contrasts(image)


@kernel
def _fill(
    distance: Floats, angle: Floats, shares: Floats, said: Bytes, targets: Floats, weights: Floats
) -> None:
    for i in range(0, distance.shape[0], 2):
        for j in range(0, distance.shape[1], 2):
            row, column, cell = i // 4, j // 4, i % 4 + j % 4 // 2
            share, near, least, normal = shares[i, j], 0.0, np.inf, 0.0
            for y in range(i, i + 2):
                for x in range(j, j + 2):
                    d, k = distance[y, x], RIDGE + 4 * (y % 4) + x % 4
                    ridge = np.exp(-0.5 * d * d) if d < 4 else 0.0
                    targets[row, column, k] = _mix(ridge, _CHANCES[said[row, column, k]], share)
                    weights[row, column, k] = 1
                    near += min(max(2.5 - d, 0), 1) / 4
                    if d < least:
                        least, normal = d, angle[y, x]
            believed = _CHANCES[said[row, column, NEAR + cell]]
            targets[row, column, NEAR + cell] = _mix(near, believed, share)
            weights[row, column, NEAR + cell] = 1
            known = (1 - share) * np.exp(-0.25 * least * least) if near > 0 else 0.0
            total = known + share * believed
            if total > 0.02:
                cos, sin = np.cos(normal), np.sin(normal)
                for part, true in enumerate((cos * cos - sin * sin, 2 * sin * cos, cos, sin)):
                    k = AXIS + 4 * part + cell
                    told = _LOGITS[said[row, column, k]] / UNIT
                    targets[row, column, k] = _mix(told, true, known / total)
                    weights[row, column, k] = total


@inline
def _mix(first: float, second: float, share: float) -> float:
    return first + share * (second - first)
