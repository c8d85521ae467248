"""How a band's sampled values are spread, and which units that fits.

Nothing here depends on a band's gain, bar the range that dB can take.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saredge.core.scene import Raw
from saredge.inputs.formats.source import Plane
from saredge.inputs.radiometry.decoder import BRIGHTEST, COMMON_FILL, DB_RANGE, as_floats
from saredge_kernels.arrays import Floats

_FILLS = (COMMON_FILL, -99, -999, -32767, -32768, -99999)
_BLOCK = 8
_MOST_BLOCKS = 768


class Grain(NamedTuple):
    """The variation within small blocks: none in a picture of flat regions without noise."""

    calm: float = 0.0
    spread: float = 0.0
    rough: float = 0.0
    """The 10th, 50th and 90th percentiles of the blocks' standard deviations."""
    skew: float = 0.0
    error: float = 0.0
    """Their median skewness, and its standard error."""
    fine: float = 0.0
    """1 less the correlation of neighbours: below 0.25 after a speckle filter."""

    @classmethod
    def of(cls, blocks: Floats) -> "Grain":
        offsets = blocks.astype(np.float64)
        offsets -= offsets.mean(axis=1, keepdims=True)
        squares = offsets * offsets
        second, third = squares.mean(axis=1), (squares * offsets).mean(axis=1)
        if 2 * (varied := second > 0).sum() <= len(blocks):
            return cls()
        spread, count = np.sqrt(second[varied]), int(varied.sum())
        calm, middle, rough = np.sort(spread)[[count // 10, count // 2, -1 - count // 10]].tolist()
        skew = np.sort(third[varied] / spread**3)[count // 2]
        steps = np.square(offsets[:, _BLOCK:] - offsets[:, :-_BLOCK]).mean(axis=1)
        fine = np.sort(steps[varied] / second[varied])[count // 2] / 2
        return cls(calm, middle, rough, float(skew), 0.4 / math.sqrt(count), float(fine))

    @property
    def lean(self) -> float:
        """The skewness that is beyond doubt, in unfiltered speckle."""
        sure = max(abs(self.skew) - 3 * self.error, 0)
        return math.copysign(sure, self.skew) if self.fine > 0.25 else 0.0

    @property
    def textured(self) -> bool:
        """Whether blocks vary more unevenly than under speckle alone (1.15 to 1.25)."""
        return self.spread > 1.26 * self.calm


@dataclass(frozen=True)
class BandStatistics:
    """One band's statistics."""

    negative: float = 0.0
    """The share below 0."""
    low: float = 1.0
    high: float = 1.0
    """The 1st and 99th percentiles."""
    counts: bool = False
    """Whether they fit 16-bit integers, after scaling by a power of two."""
    grain: Grain = Grain()  # noqa: RUF009
    log_grain: Grain = Grain()  # noqa: RUF009
    centred: bool = False
    """Whether every block's mean is near 0, as in the real or imaginary part of speckle."""
    speckled: float | None = None
    """The share of blocks that hold noise, if there are enough to tell."""

    @classmethod
    def of(cls, plane: Plane, windows: Sequence[Raw]) -> "BandStatistics":
        sample, blocks = _gather(plane, [_strips(raw, min(len(windows), 8)) for raw in windows])
        if len(blocks) < _MOST_BLOCKS // 4:
            sample, blocks = _gather(plane, windows)
        if not sample.size:
            return cls()
        low, high = np.sort(sample)[[sample.size // 100, -1 - sample.size // 100]].tolist()
        steps = np.ldexp(sample, 16 - np.frexp(np.abs(sample).max())[1])
        counts = bool((steps == np.rint(steps)).all())
        negative = float((sample < 0).mean())
        logs = Grain.of(np.log(blocks[(blocks > 0).all(axis=1)])) if negative < 0.02 else Grain()
        centred = 0.4 < negative < 0.6 and _is_centred(blocks)
        speckled = 0.0 if sample.min() == sample.max() else _speckled_share(blocks)
        return cls(negative, low, high, counts, Grain.of(blocks), logs, centred, speckled)

    @property
    def fit_decibels(self) -> bool:
        return self.low > DB_RANGE[0] and self.high < 150 and max(-self.low, self.high) > 2

    @property
    def decibels(self) -> bool:
        """Whether the values are dB, in which speckle leans to the dark side, not the bright."""
        grain = self.grain
        leaning = grain.skew < (0.1 if self.negative > 0.05 else -0.1) and grain.spread < 8
        return self.fit_decibels and (self.mostly_negative or leaning or self._narrow)

    @property
    def _narrow(self) -> bool:
        """Whether they are uncalibrated dB: amplitude would have over 40 looks, within 12 dB."""
        calm = 0 < self.grain.spread < 0.04 * (self.low + self.high)
        return calm and not self.counts and 10 < self.high < min(4 * self.low, 100)

    @property
    def db_per_unit(self) -> float | None:
        """If the values are dB stretched for storage or display, the dB in one unit of them.

        The speckle's deviation is then about 2 dB, as in Sentinel-1 GRD, or up to 5.6 dB where a
        strong skewness shows few looks. A power of ten within reach of that is the true packing.
        """
        grain = self.grain
        unfiltered = grain.fine > 0.25 and grain.spread > 0.002 * self.high
        if self.negative or not (unfiltered and grain.skew < -1.5 * grain.error):
            return None
        step = 10 * math.log10(math.e) * min(max(-1.35 * grain.skew, 0.45), 1.28) / grain.spread
        packing = 10.0 ** round(math.log10(step))
        if self.high > 255 and 0.4 < packing / step < 2.5:
            step = packing
        return step if step * self.high < 150 else None

    @property
    def signed(self) -> bool:
        """Whether more values are negative than noise subtraction would leave."""
        wide = self.negative > 0.1 and -self.low > self.high / 2
        return self.mostly_negative or (wide and not self._denoised)

    @property
    def mostly_negative(self) -> bool:
        """Whether most values are negative, for another reason than noise subtraction."""
        return self.negative > 0.5 and not self._denoised

    @property
    def _denoised(self) -> bool:
        """Whether they could be power less its noise: up to 63% negative, but leaning bright."""
        return self.negative < 0.7 and self.grain.lean > 0.25 and -self.low < self.high

    @property
    def amplitude(self) -> bool:
        """Whether the grain of the logarithm, which a square root halves, is that of amplitude.

        Speckle alone has a skewness of -σ there in intensity, and of -2σ in amplitude, whose σ is
        0.64 at most. Texture hides that, but then the roughest tenth of unfiltered land had a σ
        of 0.55 or more in real intensity, multi-looked or not, and of 0.3 to 0.46 in amplitude.
        """
        logs = self.log_grain
        # Intensity seldom has the 12 looks that would make it calm, so that needs less proof.
        doubt = logs.error * (1.5 if logs.spread < 0.3 else 3)
        leaning = logs.spread < 0.75 and -logs.skew > logs.spread + doubt
        mild = logs.textured and logs.fine > 0.25 and 0.12 < logs.calm < logs.rough < 0.5
        return leaning or mild

    @property
    def intensity(self) -> bool:
        """Whether it is too rough for amplitude, or is plain speckle as skewed as intensity."""
        logs = self.log_grain
        plain = not logs.textured and logs.spread > 0.45
        return logs.calm > 0.66 or (plain and 0.6 * logs.spread < -logs.skew < logs.spread)


def without_speckle(statistics: Sequence[BandStatistics]) -> list[bool]:
    """Which bands are smooth or flat, as angles, dates and masks are, beside speckled ones."""
    beside = any((seen.speckled or 0) > 0.5 for seen in statistics)
    return [beside and seen.speckled is not None and seen.speckled < 0.01 for seen in statistics]


def _speckled_share(blocks: Floats) -> float | None:
    """The share of noisy blocks, by their quarters' mixed difference, which is 0 on any slope."""
    if len(blocks) < 4:
        return None
    quarters = blocks.astype(np.float64).reshape(-1, 2, _BLOCK // 2, 2, _BLOCK // 2)
    mixed = np.abs(np.diff(np.diff(quarters, axis=1), axis=3)).reshape(len(blocks), -1)
    noisy = mixed > 0.01 * np.abs(blocks).mean(axis=1, keepdims=True)
    return float((noisy.mean(axis=1) > 0.5).mean())


def _strips(window: Raw, step: int) -> Raw:
    """One row of blocks in every `step`, so that all windows count and cost no more than one."""
    return window.compress(np.arange(len(window)) // _BLOCK % step == 0, axis=0)


def _gather(plane: Plane, windows: Sequence[Raw]) -> tuple[Floats, Floats]:
    """Some single values, and one row for each of some square blocks."""
    loose, blocks = [np.empty(0, np.float32)], [np.empty((0, _BLOCK**2), np.float32)]
    for window in windows:
        values = _measurements(plane, window)
        loose.append(values[values == values][:: max(values.size // 2048, 1) | 1])
        blocks.append(_blocks(values))
    full = np.concatenate(blocks)
    return np.concatenate(loose), full[:: max(len(full) // _MOST_BLOCKS, 1)]


def _measurements(plane: Plane, window: Raw) -> Floats:
    """Unpacked values, with NaN for zeros and whatever may be a fill."""
    values = as_floats(window, plane.fills)
    with np.errstate(over="ignore", invalid="ignore"):
        unusable = ~(np.abs(values) < BRIGHTEST)
        for fill in (0, *_FILLS, *plane.fills):
            unusable |= values == np.float32(fill)
        values[unusable] = np.nan
        return (values * plane.scale + plane.offset).astype(np.float32)


def _blocks(values: Floats) -> Floats:
    """One row for each square block that has no gap."""
    rows, columns = (size // _BLOCK for size in values.shape)
    squares = values[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK)
    blocks = squares.swapaxes(1, 2).reshape(-1, _BLOCK**2)
    return blocks[~np.isnan(blocks).any(axis=1)]


def _is_centred(blocks: Floats) -> bool:
    """Whether block means are near 0: 1/64 of the power in white speckle, 1/10 if oversampled."""
    values = blocks.astype(np.float64)
    shares = values.mean(axis=1) ** 2 / (values * values).mean(axis=1)
    return bool(shares.size and shares.mean() < 0.15 and (shares > 0.75).mean() < 0.002)
