"""The correlation of a band's noise between neighbours, and the noise that a filter then leaves."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from saredge_kernels.arrays import Doubles, Floats
from saredge_kernels.imaging.noise import mean_squares

_LAGS = np.array([1, 2, 3, 5, 8, 11])
_BLOCK = 16
_FEWEST_BLOCKS, _ENOUGH_BLOCKS = 6, 1024
_MOST_COMPARED = 256
_SKEW = 4.5
"""Speckle drawn out along a slant, as geocoding leaves it, is up to 3 times as strong under a
window as its axes imply. The excess rose at about this rate with the skew."""


@dataclass(frozen=True)
class Axis:
    """Noise along one axis: its covariance at lags 0, 1, 2 …, for pixels of variance 1."""

    covariance: tuple[float, ...] = (1.0, 0.0)

    @property
    def correlation(self) -> float:
        """The correlation between neighbours."""
        return self.covariance[1] / self.covariance[0]

    @property
    def total(self) -> float:
        """The covariance summed over all lags, which is what a wide window sees."""
        return 2 * sum(self.covariance) - self.covariance[0]

    def gain(self, taps: Floats | Doubles) -> float:
        """The noise's variance after a filter with these taps."""
        overlap = np.correlate(taps, taps, "full")[taps.size - 1 :][: len(self.covariance)]
        return float(
            2 * overlap @ self.covariance[: overlap.size] - overlap[0] * self.covariance[0]
        )

    def halved(self) -> "Axis":
        """The noise after averaging with [1 3 3 1]/8 and keeping every other pixel."""
        both_sides = np.concatenate([self.covariance[:0:-1], self.covariance])
        spread = np.convolve(both_sides, np.array([1, 6, 15, 20, 15, 6, 1]) / 64)
        return Axis(tuple(spread[spread.size // 2 :: 2].tolist()))


def measure_axes(windows: Sequence[Floats], linear: bool) -> tuple[Axis, Axis, float]:
    """The noise's correlation down and across, and a factor on its variance for what those miss.

    Speckle's correlation is usually longest in power. Where it is longer in the logarithm, its
    dark spots are broad: that correlation then counts, with a margin for the heavier tail.
    """
    valid = np.cumsum([np.count_nonzero(window == window) for window in windows])
    some = windows[: int(np.searchsorted(valid, _ENOUGH_BLOCKS * _BLOCK**2)) + 1]
    axes, excess = _fit_both(some), 1 + _SKEW * _skew(windows)
    if linear or max(axis.correlation for axis in axes) < 0.1:
        return *axes, excess
    logs = _fit_both([np.log(np.maximum(window, np.float32(1e-30))) for window in some])
    down, across = (max(pair, key=lambda axis: axis.total) for pair in zip(axes, logs, strict=True))
    return down, across, excess * down.total * across.total / (axes[0].total * axes[1].total)


def _skew(windows: Sequence[Floats]) -> float:
    """How much more often neighbours are alike on one diagonal than on the other: 0 to 1."""
    lean = pairs = 0
    for x in (window[: len(window) // 2 * 2] for window in windows):
        upper, lower = x[::8], x[1::8]
        excess = np.abs(upper[:, :-1] - lower[:, 1:]) - np.abs(upper[:, 1:] - lower[:, :-1])
        more, less = int(np.count_nonzero(excess > 0)), int(np.count_nonzero(excess < 0))
        lean, pairs = lean + more - less, pairs + int(np.count_nonzero(excess == excess))
    return max(abs(lean) - 2 * math.sqrt(pairs), 0) / max(pairs, 1)


def measure_independence(windows: Iterable[Floats]) -> float:
    """The share of an independent band that each is worth: n/Σρ², over all pairs of the n bands.

    The correlations ρ come from the signs of the noise, which no brightness or target can sway.
    Of very many bands, an even spread is compared with all, so that the cost stays linear.
    """
    signs = np.array([_noise_signs(window) for window in windows])
    if not signs.size:
        return 1.0
    some = np.linspace(0, len(signs) - 1, min(len(signs), _MOST_COMPARED)).round().astype(int)
    agreement = signs[some] @ signs.T / np.maximum(np.abs(signs[some]) @ np.abs(signs).T, 1)
    agreement[np.arange(some.size), some] = 1
    return some.size / float(np.sum(np.sin(np.pi / 2 * agreement.astype(float)) ** 2))


def median(values: Floats) -> Floats:
    """The median along the last axis. NumPy's takes longer to start than this to finish."""
    return np.asarray(np.sort(values)[..., values.shape[-1] // 2])


def _noise_signs(window: Floats) -> Floats:
    across = window[::2, :-2:3] - window[::2, 2::3]
    return np.ravel(np.sign(np.nan_to_num(across[1:] - across[:-1])))


def _fit_both(windows: Sequence[Floats]) -> tuple[Axis, Axis]:
    """Fit each axis's noise on the differences along the other, which cancel most of the scene."""
    down = np.array([_blocks(windows, lag, 1) for lag in _LAGS])
    across = np.array([_blocks(windows, 1, lag) for lag in _LAGS])
    return _fit(down), _fit(across)


def _blocks(windows: Sequence[Floats], down: int, across: int) -> Floats:
    blocks = [mean_squares(x, (0, 0), _BLOCK, down, across, 0.0).ravel() for x in windows]
    return np.concatenate([np.empty(0, np.float32), *blocks])


def _fit(blocks: Floats) -> Axis:
    """Fit variance·(1 − ρ(k)) + slope·k to the variogram. The slope takes up the scene itself.

    Each block is scaled by its own level first, so brightness and looks may differ between them.
    """
    levels = blocks.mean(axis=0)
    usable = (levels > 0) & (levels < np.inf)
    if np.count_nonzero(usable) < _FEWEST_BLOCKS:
        return Axis()
    variogram = median(blocks[:, usable] / levels[usable]).astype(float)
    models, rise, solvers = _candidates()
    variance, slope = (solvers @ variogram).T
    flat = (slope < 0) | (variance < 0)
    variance = np.where(flat, (rise @ variogram) / (rise * rise).sum(axis=1), variance)
    misfit = variance[:, None] * rise + np.where(flat, 0, slope)[:, None] * _LAGS - variogram
    first, shape = models[np.argmin(np.square(misfit) @ (1 / _LAGS))]
    return Axis(tuple((first ** (np.arange(32) ** shape)).tolist()))


@cache
def _candidates() -> tuple[Doubles, Doubles, Doubles]:
    """The correlation models ρ(k) = first^(k^shape): shape 1 is autoregressive, 2 Gaussian.

    Gives each (first, shape) tried, its 1 − ρ(k), and its solver for variance and slope.
    """
    first, shape = np.meshgrid(np.arange(0, 0.95, 0.01), [2.4, 2, 1.7, 1.45, 1.25, 1.1, 1])
    models = np.stack([first.ravel(), shape.ravel()], axis=1)
    rise = 1 - models[:, :1] ** (_LAGS ** models[:, 1:])
    design = np.stack([rise, np.broadcast_to(_LAGS, rise.shape)], axis=1)
    return models, rise, np.linalg.solve(design @ design.transpose(0, 2, 1), design)
