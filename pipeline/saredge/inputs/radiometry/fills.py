"""What a band's sample windows show before its units are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from saredge.core.sampling import ENOUGH_PIXELS, WINDOW, search_stored
from saredge.core.scene import Raw, SampleCache
from saredge.inputs.formats.source import Plane
from saredge.inputs.radiometry.decoder import COMMON_FILL, DB_RANGE, Decoder, as_floats
from saredge.inputs.radiometry.statistics import BandStatistics
from saredge_kernels.arrays import Flags, Floats
from saredge_kernels.decoding.fringes import flecks

_BATCH = ENOUGH_PIXELS // WINDOW**2
_FEW = 8
_POSITIVE = ("intensity", "amplitude")


def read_samples(plane: Plane) -> SampleCache:
    """Sample windows that hold measurements: none if the band has none."""
    search = search_stored(plane.pixels, partial(_measured, plane))
    kept = SampleCache(search)
    if search.is_flat(kept.values()):  # such as an undeclared fill
        kept.update(search.varied())
    return kept


@dataclass(frozen=True)
class BandSurvey:
    """The spread of a band's values, and what its zeros, negatives and undeclared fill are."""

    statistics: BandStatistics
    dark: "DarkGround | None"
    """None if every zero is nodata, which is quicker, and suits a fringe of any shape."""
    fills: tuple[float, ...]
    """Those that were found and not declared."""
    empty: bool
    """Whether the band holds only zeros and fills, and zeros are no values."""
    negatives: bool
    """Whether some values are negative, and too unlike each other to be fills."""

    @classmethod
    def of(cls, plane: Plane, samples: SampleCache, linear: bool) -> "BandSurvey":
        found = list(samples.values())
        floored = None if linear else _floored(plane, found)
        if floored:
            found = [np.where(raw == floored.clip, 0, raw) for raw in found]
        fills = () if linear else _undeclared_fills(plane, found)
        plane = replace(plane, fills=plane.fills + fills)
        statistics = BandStatistics.of(plane, found)
        dark = floored or _clipped(plane, found, statistics)
        return cls(statistics, dark, fills, not (found or linear), _has_negatives(plane, found))

    def completed(self, decoder: Decoder) -> Decoder:
        """A decoder of known units, with what it must know of dark ground.

        In the dark water of an 8-bit scene, this floor gave a quarter of the false edges of one
        eight times as faint.
        """
        result = replace(decoder, denoised=self.negatives and decoder.units in _POSITIVE)
        if self.dark is None or decoder.units == "linear":
            return result
        stored = np.array([[self.dark.typical, self.dark.faint]])
        floor, faint = decoder.power(stored, np.nan)[0].tolist()
        if self.dark.clip is None and decoder.units == "db":
            floor = 10 ** (decoder.offset / 10)
        elif self.dark.clip is None and decoder.offset > 0:
            floor = decoder.offset ** (1 if decoder.units == "intensity" else 2)
        if not floor > 0:
            return result
        return replace(result, floor=floor, faint=faint if faint > 0 else 0.0, clip=self.dark.clip)


class DarkGround(NamedTuple):
    """Stored values that describe ground which was clipped."""

    typical: float
    """Of the pixels that just escaped."""
    faint: float
    """Ordinary ground is brighter."""
    clip: float | None = None
    """What it was clipped to, if not 0."""


def _measured(plane: Plane, raw: Raw) -> Flags:
    values = raw if raw.dtype.kind in "iuf" else as_floats(raw, plane.fills)
    measured: Flags = np.isfinite(values)
    with np.errstate(over="ignore"):
        for fill in (0, COMMON_FILL, *plane.fills):
            measured &= values != fill
    return measured


def _undeclared_fills(plane: Plane, windows: Sequence[Raw]) -> tuple[float, ...]:
    """A value, such as -1 or 65535, that recurs exactly and far from all the speckle.

    Ground that was clipped is no fill: other values come close to it. Nor is 255, or any other
    value that a saturated or painted patch might have.
    """
    if not windows or plane.pixels.dtype.kind not in "iuf" or np.isfinite(plane.fills).any():
        return ()
    values = np.concatenate([as_floats(raw[::5, ::5], ()).ravel() for raw in windows])
    values = values[np.isfinite(values) & (values != 0) & (values != COMMON_FILL)]
    for fill in map(float, (values.min(), values.max()) if values.size else ()):
        rest = values[values != fill]
        recurs = values.size - rest.size >= max(8, values.size / 200)
        if recurs and rest.size > 8 and (rest[1:] != rest[:-1]).mean() > 0.5:
            low, high = float(rest.min()), float(rest.max())
            below = (fill < 1e-6 or fill == 1) and fill < (low / 8 if low > 0 else 2 * low - high)
            if below or fill >= max(9999, 2 * high - min(low, 0)):
                return (fill,)
    return ()


def _has_negatives(plane: Plane, windows: Sequence[Raw]) -> bool:
    if plane.pixels.dtype.kind == "c" or not plane.scale > 0:
        return False
    zero = -plane.offset / plane.scale
    return any(np.unique(raw[raw < zero][:1000]).size >= _FEW for raw in windows)


def _floored(plane: Plane, windows: Sequence[Raw]) -> DarkGround | None:
    """A least value, such as 1e-7 or -70 dB, that lies scattered among far greater ones."""
    if plane.pixels.dtype.kind != "f":
        return None
    values = [_stored(plane, raw) for raw in windows[:_BATCH]]
    lows = (each.min(initial=np.inf, where=(each != 0) & (each > DB_RANGE[0])) for each in values)
    least = float(min(lows, default=0))
    scattered = [each for each in values if np.count_nonzero(each == least) >= 8 * _FEW]
    beside = np.concatenate([[], *(_beside_lone(each, each == least) for each in scattered)])
    if beside.size < 8 * _FEW:
        return None
    typical = float(np.quantile(beside, 0.25))
    if least > 0:
        return DarkGround(typical, 4 * typical, least) if least < typical / 20 else None
    return DarkGround(typical, typical + 6, least) if least + 20 < typical < 0 else None


def _clipped(plane: Plane, windows: Sequence[Raw], statistics: BandStatistics) -> DarkGround | None:
    """What shows that zeros may be dark ground: some lie alone, or flecks lie among them."""
    if 0 in plane.fills or not windows:
        return None
    # Coarse values may be clipped where no sample fell.
    kind = plane.pixels.dtype
    coarse = kind.itemsize == 1 or (statistics.decibels and (statistics.counts or kind.kind == "i"))
    with_zeros = islice((raw for raw in windows if not raw.all()), _BATCH)
    sizes = [np.abs(_stored(plane, raw)) for raw in with_zeros]
    if not (sizes or coarse):
        return None
    some = np.abs(np.concatenate([_stored(plane, raw[::3, ::3]).ravel() for raw in windows]))
    faint = float(np.quantile(some[some > 0], 0.99)) / 4 if (some > 0).any() else 0.0
    escaped = np.concatenate([[], *(each[flecks(each, faint)] for each in sizes)])
    if escaped.size < _FEW:
        faint /= 4  # the corners of a ragged fringe cut off a few pixels too
        escaped = np.concatenate([[], *(_beside_lone(each, each == 0) for each in sizes)])
    if escaped.size:
        return DarkGround(float(np.quantile(escaped, 0.25, method="lower")), faint)
    return DarkGround(1.0, faint) if coarse else None


def _stored(plane: Plane, raw: Raw) -> Floats:
    """The stored values, with NaN for fills and infinities."""
    values = as_floats(raw, plane.fills)
    with np.errstate(over="ignore"):
        values[np.isin(values, np.array([*plane.fills, np.inf, -np.inf], np.float32))] = np.nan
    return values


def _beside_lone(values: Floats, marked: Flags) -> Floats:
    """The neighbours of marked pixels that lie alone: a fringe or a hole has no such pixels."""
    others = np.where(marked, np.float32(np.nan), values)
    around = np.stack([others[1:-1, :-2], others[1:-1, 2:], others[:-2, 1:-1], others[2:, 1:-1]])
    beside: Floats = around[:, marked[1:-1, 1:-1]]
    return beside[:, ~np.isnan(beside).any(axis=0)].ravel()
