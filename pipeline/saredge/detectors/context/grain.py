"""How often to halve an oversampled scene, from the grain of its speckle."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Floats
from saredge_kernels.context.network_input import halved

_BLOCK = 32
_CALM_SHARE = 0.25
_CLIPPED = 0.1
"""A block with this share of its pixels at its least value is clipped, and shows no grain."""
_CHANGING = 0.15
"""Speckle sets at least this share of pixels apart from their neighbours. Drawn figures do not."""
_FILTERED = 15
"""With more looks than this, a wide grain is a filter's, and edges may still be sharp."""


class Coarseness(NamedTuple):
    """How coarse speckle is."""

    side: float
    """The side, in pixels, of one independent sample."""
    growth: float
    """The ratio of the mean differences of logarithms 2 pixels and 1 apart: 1 in white speckle."""
    near: float
    far: float
    """The medians of those differences. Dense edges widen the side, but hardly move these."""

    @property
    def is_coarse(self) -> bool:
        """Whether halving would lose no detail.

        Sentinel-1 GRD, with a side of 3 to 3.9, has the looks to show what halving would lose.
        """
        one_look = self.side > 2.3 and self.far > max(0.6, 1.22 * self.near)
        interpolated = self.side > 4.2 and self.growth > 1.68
        repeated = self.side > 2.5 and self.near == 0
        return one_look or interpolated or repeated


def halvings(windows: Sequence[Floats], most: int = 3) -> int:
    """The halvings after which the speckle in these windows of power is no longer coarse."""
    grain = measure(windows) if most else None
    if grain is None or not grain.is_coarse:
        return 0
    return 1 + halvings([halved(np.ascontiguousarray(window)) for window in windows], most - 1)


def measure(windows: Sequence[Floats]) -> Coarseness | None:
    """The grain of the calmest blocks, or None if they hold no unfiltered speckle."""
    calm = _calm_blocks(windows)
    if not calm.size or np.median(variances := calm.var(axis=(1, 2))) < 1 / _FILTERED:
        return None
    steps = _steps(calm, 1)
    if min(np.mean(step != 0) for step in steps) < _CHANGING:
        return None
    losses = [np.median((step**2).mean(axis=(1, 2)) / (2 * variances)) for step in steps]
    # A Gaussian correlation that is ρ between neighbours sums to √(π / −ln ρ) along its axis.
    widths = np.sqrt(np.pi / -np.log(np.clip(1 - np.array(losses), 0.04, 0.999)))
    logs = np.log(np.maximum(calm, 1e-3))
    near, far = (np.abs(np.concatenate(_steps(logs, lag), axis=None)) for lag in (1, 2))
    growth = float(far.mean() / near.mean())
    return Coarseness(math.sqrt(widths.prod()), growth, *(float(np.median(x)) for x in (near, far)))


def _steps(blocks: Floats, lag: int) -> tuple[Floats, Floats]:
    """The differences between pixels this far apart, down and across."""
    return blocks[:, lag:] - blocks[:, :-lag], blocks[:, :, lag:] - blocks[:, :, :-lag]


def _calm_blocks(windows: Sequence[Floats]) -> Floats:
    """The square blocks with the least texture, each over its own mean."""
    rows = [np.empty((0, _BLOCK**2), np.float32)]
    for window in windows:
        down, across = (side // _BLOCK for side in window.shape)
        squares = window[: down * _BLOCK, : across * _BLOCK].reshape(down, _BLOCK, across, _BLOCK)
        rows.append(squares.swapaxes(1, 2).reshape(-1, _BLOCK**2))
    blocks = np.concatenate(rows)
    least = blocks.min(axis=1, keepdims=True)
    blocks = blocks[(least[:, 0] >= 0) & ((blocks == least).mean(axis=1) < _CLIPPED)]
    blocks /= blocks.mean(axis=1, keepdims=True)
    order = np.argsort(blocks.var(axis=1), kind="stable")
    calm: Floats = blocks[order[: math.ceil(_CALM_SHARE * len(blocks))]]
    return calm.reshape(-1, _BLOCK, _BLOCK)
