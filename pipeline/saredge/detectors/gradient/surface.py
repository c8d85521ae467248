"""The surface that facets are fitted to: a band's logarithm, whole or halved, and its noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.sampling import Samples
from saredge.detectors.gradient.noise import Axis, measure_axes, median
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import filters, halving
from saredge_kernels.imaging.noise import POOL_RADIUS, mean_squares, pool, spread

WHITE = Axis()
BLOCK = 16
"""The side, in the image's pixels, of the blocks on which the noise level may vary."""
_LONGEST_LAG = 4
LEVEL_REACH = BLOCK * (POOL_RADIUS + 1) + BLOCK // 2 + _LONGEST_LAG
"""A pixel's noise level comes from the two nearest blocks, their pools, and pairs out of those."""

_TEXTURE = 1 / 20
"""Real ground is never flat. It counts as further speckle of 20 looks, which empties the sea."""
_GRAIN_MARGIN = 0.04
"""Coarse grain leaves few samples to measure it by. Without this margin for each pixel of its
width, speckle with a correlation of 0.8 gave up to four times the false edges."""
_EDGE_SLOPE = 12
"""A pixel whose squared slope is this many times the noise's counts half in the noise level."""
_LEAST_LEVEL = 0.02
"""Where an image is clipped or filled, its noise counts as this share of the scene's variance."""
_NARROW = 13
"""Under this many taps, a response that stops at nodata has a third of the false edges there.
Under more, a nearby edge's response is still rising at the rim, and would peak on it."""
_OUTLIERS = 0.01
"""The share of a linear image's values, at either end, that does not count towards its span."""
_LOG_EXCESS = 0.63
"""The logarithm of L-look speckle has the variance ψ′(L): 1/L + this/L², to 2% from one look up."""


@dataclass(frozen=True)
class Surface:
    """How one band is prepared, and the noise that is then left in it."""

    step: int
    """1, or 2 to average and halve the band first: lossless for windows of σ ≥ 1.5."""
    linear: bool
    gain: float = 1.0
    """A power of two that brings the band near 1, so that brightness cannot change rounding."""
    down: Axis = WHITE
    across: Axis = WHITE
    excess: float = 1.0
    """The factor on the variance for what the two axes miss."""
    variance: float = 1.0
    """Of the noise in one of the image's own pixels, over the scene: about 1/looks."""
    ground: float = _TEXTURE
    """The variance that the ground's own texture adds to that."""
    local: bool = True
    """Whether the noise level is measured afresh round each block."""

    @property
    def reach(self) -> int:
        """How far a prepared pixel looks, with the pixel lost in aligning to the image's grid."""
        return 0 if self.step == 1 else halving.REACH + 1

    @property
    def block(self) -> int:
        return BLOCK // self.step

    @property
    def summary(self) -> dict[str, Any]:
        if self.linear:
            return {"deviation": math.sqrt(self.variance) / self.gain}
        root = math.sqrt(1 + 4 * self._excess * self.variance)
        return {"looks": (1 + root) / (2 * self.variance)}

    def given(self, looks: float) -> "Surface":
        """This surface with the noise of that many looks everywhere."""
        return replace(self, variance=(1 + self._excess / looks) / looks, local=False)

    @property
    def _excess(self) -> float:
        """The variance that the logarithm adds to speckle: none if halving has averaged it."""
        return _LOG_EXCESS if self.step == 1 else 0.0

    def deviation(self, down: Floats, across: Floats) -> float:
        """The standard deviation of the scene's noise after a separable filter of the surface."""
        return math.sqrt(self.variance * self.down.gain(down) * self.across.gain(across))

    @property
    def grain(self) -> float:
        """How many of the image's pixels make one independent sample of the noise."""
        return self.down.total * self.across.total * self.step**2

    @property
    def margin(self) -> float:
        """The factor on the measured variance that keeps false edges rare."""
        return (1 + _GRAIN_MARGIN * (math.sqrt(self.grain) - 1)) * self.excess

    @property
    def texture(self) -> float:
        """The ground's own variance over the scene's noise's."""
        return self.ground / self.variance

    @cached_property
    def noise_lags(self) -> tuple[int, int, float]:
        """The lags of the difference that measures noise, and its mean square at variance 1."""
        longest = _LONGEST_LAG // self.step
        down, across = (
            next((k for k in range(1, longest) if c[k] < 0.55 * c[0]), longest)
            for c in (self.down.covariance, self.across.covariance)
        )
        rows, columns = self.down.covariance, self.across.covariance
        return down, across, 4 * (rows[0] - rows[down]) * (columns[0] - columns[across])

    def prepare(self, band: Floats, box: Box) -> "PreparedBand":
        """A band's pixels in `box`, halved if `step` is 2, as logarithms unless `linear`."""
        top, left = box.top % self.step, box.left % self.step
        if self.step == 2:
            values, holes = halving.halve(band[top:, left:])
        else:
            values = np.array(band, order="C")
            holes = bool(np.isnan(values.min()))
        if self.linear:
            values *= np.float32(self.gain)
        else:
            filters.take_log(values, self.gain)
            if self.step == 2 and values.size:
                halving.recentre(values)
        origin = (box.top + top) // self.step, (box.left + left) // self.step
        return PreparedBand(self, values, origin, holes)

    def sample(self, window: Floats) -> "PreparedBand":
        """Prepare a sample window."""
        return self.prepare(window, Box(0, 0, *window.shape))


@dataclass(frozen=True)
class PreparedBand:
    """One prepared band of one tile. Distances are in its own pixels, `step` of the image's."""

    surface: Surface
    values: Floats
    """NaN for nodata."""
    origin: Shape
    holes: bool
    """Whether the band has any nodata."""

    def smoothed(self, *stages: Floats) -> list[Floats]:
        """The weighted mean of the valid pixels, after each stage of a cascade of filters.

        It runs on into nodata for as far as the taps reach, and is NaN beyond.
        """
        means, sums = [], self._split[0] if self.holes else self.values
        for taps, weights in zip(stages, self._weights(stages), strict=True):
            sums = filters.correlate(sums, taps, taps, True)
            means.append(sums if weights is None else filters.divide(sums, weights))
        return means

    def filled(self, taps: Floats) -> Floats:
        """The values, with the local mean in place of nodata, and 0 beyond the taps' reach."""
        if not self.holes:
            return self.values
        return np.where(np.isnan(self.values), np.nan_to_num(self.smoothed(taps)[0]), self.values)

    def variances(self) -> Floats:
        """Each block's own estimate of the noise variance; NaN where it is mostly nodata."""
        surface = self.surface
        down, across, unit = surface.noise_lags
        damping = 1 / (_EDGE_SLOPE * unit * surface.variance * (1 + surface.texture))
        squares = mean_squares(self.values, self.origin, surface.block, down, across, damping)
        return squares / np.float32(unit)

    def levels(self) -> Floats:
        """The variance of noise and texture round each block, over that of the scene's noise."""
        blocks = self.variances() / np.float32(self.surface.variance)
        levels = pool(blocks, 1.0) if self.surface.local else np.ones_like(blocks)
        levels *= np.float32(self.surface.margin)
        return np.maximum(levels + np.float32(self.surface.texture), np.float32(_LEAST_LEVEL))

    def trust(self, taps: Floats) -> Floats:
        """Each pixel's factor from a response over the scene's noise to one over its local noise.

        It allows for the local noise level, and for the share of the window `taps` that holds
        valid pixels. So it fades into nodata, and under a narrow window it stops at the rim.
        """
        out = self.spread(np.reciprocal(np.sqrt(self.levels())))
        filters.scale_rim(out, *(filters.coverage(taps, size) for size in out.shape))
        if self.holes:
            valid = self._split[1]
            if taps.size <= _NARROW:
                out *= valid
            out *= filters.correlate(valid, taps, taps, True)
        return out

    def spread(self, blocks: Floats) -> Floats:
        """Interpolate blocks' values to every pixel."""
        rows, columns = self.values.shape
        return spread(blocks, self.origin, self.surface.block, (rows, columns))

    @cached_property
    def _split(self) -> tuple[Floats, Floats]:
        return filters.split_valid(self.values)

    def _weights(self, stages: Sequence[Floats]) -> list[Floats | None]:
        if not self.holes:
            return [None] * len(stages)
        weights = [self._split[1]]
        for taps in stages:
            weights.append(filters.correlate(weights[-1], taps, taps, True))
        return [*weights[1:]]


def measure_surfaces(samples: Samples, step: int, looks: float | None) -> tuple[Surface, ...]:
    """Each band's surface. A number of looks, if given, takes the place of the measured level."""
    blank = Surface(step, samples.scene.linear)
    bands = range(len(samples.scene.bands))
    return tuple(_measure(blank, samples.of_band(index), looks) for index in bands)


def _measure(surface: Surface, windows: Sequence[Floats], looks: float | None) -> Surface:
    size = max((float(np.fmax.reduce(np.abs(window), None)) for window in windows), default=1.0)
    gain = 2.0 ** -min(max(math.frexp(size)[1], -100), 100)
    scaled = [window * np.float32(gain) for window in windows]
    down, across, excess = measure_axes(scaled, surface.linear)
    if surface.step == 2:
        down, across = down.halved(), across.halved()
    surface = replace(surface, gain=gain, down=down, across=across, excess=excess)
    if looks is not None and not surface.linear:
        return surface.given(looks)
    least = 1e-4
    if surface.linear:
        least = _least_deviation(scaled) ** 2
        surface = replace(surface, ground=least)
    return replace(surface, variance=max(_typical_variance(surface, windows), least))


def _typical_variance(surface: Surface, windows: Sequence[Floats]) -> float:
    """The blocks' median noise variance, or single-look speckle's if none can be measured."""
    prepared = map(surface.sample, windows)
    blocks = np.concatenate([np.empty(0, np.float32), *(p.variances().ravel() for p in prepared)])
    valid = blocks[blocks == blocks]
    return float(median(valid)) if valid.size else 1.0


def _least_deviation(windows: Sequence[Floats]) -> float:
    """The least noise deviation of a linear image, whose values lie within ±1 here.

    It is 1% of their span. Outliers are left out of that, or one hot pixel would hide every edge.
    """
    ordered = [np.sort(x[x == x]) for x in windows]

    def span(trim: float) -> float:
        return max((float(x[-1 - (k := int(trim * x.size))] - x[k]) for x in ordered), default=0.0)

    return max(1e-2 * (span(_OUTLIERS) or span(0)), 1e-5)
