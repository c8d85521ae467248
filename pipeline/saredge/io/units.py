"""What the stored values are: as the user says, else the metadata, else the values."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saredge.errors import InputError
from saredge.io.radiometry import BRIGHTEST, COMMON_FILL, DB_RANGE, as_floats
from saredge.io.source import Plane
from saredge.scene import Raw
from saredge_kernels.arrays import Floats
from saredge_kernels.values import FAINTEST

_WORDS = {
    "db": r"\b(db|decibels?)\b",
    "intensity": r"\b(intensity|power|m2 m2|m2 m 2|m 2 m 2)\b",
    "amplitude": r"\b(amplitude|magnitude)\b",
}
_FILLS = (COMMON_FILL, -99, -999, -32767, -32768, -99999)
_BLOCK = 8
_MOST_BLOCKS = 768


class Units(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True)
class Looks:
    """How a band's sampled values are spread."""

    negative: float = 0.0
    """The share below 0."""
    low: float = 1.0
    high: float = 1.0
    """The 1st and 99th percentiles."""
    counts: bool = False
    """Whether they fit 16-bit integers, after scaling by a power of two."""
    spread: float = 0.0
    skew: float = 0.0
    """Within small blocks."""
    rooted: float = -1.0
    """Above 0 if the speckle is surely that of amplitude."""
    centred: bool = False
    """Whether every block's mean is near 0, as in the real or imaginary part of speckle."""

    @classmethod
    def of(cls, plane: Plane, windows: Sequence[Raw]) -> "Looks":
        blocks, loose, count = [], [], 0
        for window in windows:
            values = _measurements(plane, window)
            loose.append(values[values == values][:: max(values.size // 2048, 1) | 1])
            blocks.append(_blocks(values))
            if (count := count + len(blocks[-1])) >= _MOST_BLOCKS:
                break
        if not loose or not (sample := np.concatenate(loose)).size:
            return cls()
        low, high = np.sort(sample)[[sample.size // 100, -1 - sample.size // 100]].tolist()
        steps = np.ldexp(sample, 16 - np.frexp(np.abs(sample).max())[1])
        counts = bool((steps == np.rint(steps)).all())
        full = np.concatenate(blocks)
        spread, skew = _shape(full)
        negative = float((sample < 0).mean())
        centred = 0.4 < negative < 0.6 and _is_centred(full)
        return cls(negative, low, high, counts, spread, skew, _rootedness(full), centred)

    @property
    def fit_decibels(self) -> bool:
        return self.low > DB_RANGE[0] and self.high < 150 and max(-self.low, self.high) > 2

    @property
    def decibels(self) -> bool:
        """Speckle leans to the dark side in dB, and to the bright side in power and amplitude."""
        leaning = self.skew < (0.1 if self.negative > 0.05 else -0.1) and self.spread < 8
        return self.fit_decibels and (self.negative > 0.5 or leaning or self._narrow)

    @property
    def _narrow(self) -> bool:
        """Uncalibrated dB. As amplitude, it would have over 40 looks and span under 12 dB."""
        calm = 0 < self.spread < 0.04 * (self.low + self.high)
        return calm and not self.counts and 10 < self.high < min(4 * self.low, 100)

    @property
    def signed(self) -> bool:
        """Noise subtraction leaves some negative power, but less of it than positive."""
        return self.negative > 0.5 or (self.negative > 0.1 and -self.low > self.high / 2)


def decide(planes: Sequence[Plane], looks: Sequence[Looks], given: str | None) -> list[Units]:
    """Each plane's units. Those that only the values can tell are judged together."""
    stated = [_stated(plane, given) for plane in planes]
    for plane, seen, units in zip(planes, looks, stated, strict=True):
        if units:
            _check(plane, seen, units)
    # A band in which no sample was found is taken to be like the others.
    sampled = next((seen for seen in looks if seen != Looks()), Looks())
    looks = [sampled if seen == Looks() else seen for seen in looks]
    unknown = [seen for seen, units in zip(looks, stated, strict=True) if not units]
    found = [units or _inferred(seen, unknown) for seen, units in zip(looks, stated, strict=True)]
    if len({units.name == "linear" for units in found}) > 1:
        mixed = ", ".join(f"{p.name} is {u.name}" for p, u in zip(planes, found, strict=True))
        raise InputError(f"the bands cannot be fused ({mixed}): choose with --band or give --units")
    return found


def _stated(plane: Plane, given: str | None) -> Units | None:
    if plane.pixels.dtype.kind == "c":
        if given in ("db", "linear"):
            raise InputError(f"band {plane.name} is complex, not {given}: leave out --units")
        return Units("complex", "the data type")
    if given:
        return Units(given, "--units")
    for label in plane.labels:
        words = re.sub(r"[^a-z0-9]+", " ", label.lower())
        for name, pattern in _WORDS.items():
            if re.search(pattern, words):
                return Units(name, f"the metadata ({label})")
    return None


def _check(plane: Plane, seen: Looks, units: Units) -> None:
    claim = f"band {plane.name} is {units.name} by {units.reason}"
    span = f"its values run from {seen.low:.4g} to {seen.high:.4g}"
    if units.name in ("intensity", "amplitude"):
        if seen.negative > 0.5 or (seen.negative > 0.05 and seen.decibels):
            raise InputError(
                f"{claim}, but {seen.negative:.0%} of its values are negative, as in dB: "
                f"give --units {'db' if seen.fit_decibels else 'linear'}"
            )
    elif units.name == "db":
        if seen.high <= DB_RANGE[0] or seen.low < 10 * DB_RANGE[0] or seen.high >= DB_RANGE[1]:
            raise InputError(f"{claim}, but {span}: give other --units, such as linear")
        if not seen.negative and seen.high < 2 and seen.skew > 0.2:
            raise InputError(f"{claim}, but {span}, as power does: give --units intensity")


def _inferred(seen: Looks, everyone: Sequence[Looks]) -> Units:
    if seen == Looks():
        return Units("intensity", "the default (no valid pixel was sampled)")
    if any(other.signed and not other.decibels for other in everyone):
        return Units("linear", "the values (signed, and unlike dB)")
    if seen.decibels and any(other.negative for other in everyone):
        return Units("db", "the values (negative)")
    if all(other.decibels for other in everyone):
        return Units("db", "the values (their speckle's shape)")
    if seen.counts:
        return Units("amplitude", "the values (counts of 16 bits or fewer)")
    if np.median([other.rooted for other in everyone if not other.counts]) > 0:
        return Units("amplitude", "the values (their speckle's shape)")
    return Units("intensity", "the values (positive, with no sign of amplitude or dB)")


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


def _rootedness(blocks: Floats) -> float:
    """The logarithm of speckle has a skewness of -σ in intensity, and of -2σ in amplitude.

    Texture only brings it nearer to 0. The last term is three standard errors.
    """
    if not len(blocks) or (blocks <= 0).mean() > 0.001:
        return -1.0
    spread, skew = _shape(np.log(np.maximum(blocks, FAINTEST)))
    # Even at one look, σ is only 0.64 in amplitude.
    return -skew - spread - 1.2 / math.sqrt(len(blocks)) if spread < 0.75 else -1.0


def _is_centred(blocks: Floats) -> bool:
    """A mean's share of its block's power is 1/64 for white speckle, and 1/10 if oversampled."""
    values = blocks.astype(np.float64)
    shares = values.mean(axis=1) ** 2 / (values * values).mean(axis=1)
    return bool(shares.size and shares.mean() < 0.15 and (shares > 0.75).mean() < 0.002)


def _shape(blocks: Floats) -> tuple[float, float]:
    """The median standard deviation and skewness of the blocks that vary."""
    offsets = blocks.astype(np.float64)
    offsets -= offsets.mean(axis=1, keepdims=True)
    squares = offsets * offsets
    second, third = squares.mean(axis=1), (squares * offsets).mean(axis=1)
    if not (varied := second > 0).any():
        return 0.0, 0.0
    spread = np.sqrt(second[varied])
    return float(np.median(spread)), float(np.median(third[varied] / spread**3))
