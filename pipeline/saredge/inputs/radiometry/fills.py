"""What a band's sample windows show before its units are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from saredge.core.sampling import ENOUGH_PIXELS, WINDOW, search_stored
from saredge.core.scene import Raw, SampleCache
from saredge.inputs.formats.source import Plane
from saredge.inputs.radiometry.decoder import COMMON_FILL, Decoder, as_floats
from saredge.inputs.radiometry.statistics import BandStatistics
from saredge_kernels.arrays import Flags, Floats
from saredge_kernels.decoding.fringes import settle_zeros

_BATCH = ENOUGH_PIXELS // WINDOW**2
_LONGEST_RUN = 254


def read_samples(plane: Plane) -> SampleCache:
    """Sample windows that hold measurements: none if the band has none."""
    search = search_stored(plane.pixels, partial(_measured, plane))
    kept = SampleCache(search)
    if search.is_flat(kept.values()):  # such as an undeclared fill
        kept.update(search.varied())
    return kept


@dataclass(frozen=True)
class BandSurvey:
    """The spread of a band's values, and what its zeros and its undeclared fill are."""

    statistics: BandStatistics
    faint: float | None
    """A stored value typical of dark ground, if zeros may be such ground."""
    fills: tuple[float, ...]
    """Those that were found and not declared."""
    empty: bool
    """Whether the band holds only zeros and fills, and zeros are no values."""

    @classmethod
    def of(cls, plane: Plane, samples: SampleCache, linear: bool) -> "BandSurvey":
        found = list(samples.values())
        fills = () if linear else _undeclared_fills(plane, found)
        plane = replace(plane, fills=plane.fills + fills)
        statistics = BandStatistics.of(plane, found)
        return cls(statistics, _faint(plane, found, statistics), fills, not (found or linear))

    def floor(self, decoder: Decoder) -> float | None:
        """The power of a zero that is dark ground, or None if every zero is nodata.

        None is quicker, and suits a fringe of any shape. In the dark water of an 8-bit scene, this
        floor gave a quarter of the false edges of one eight times as faint.
        """
        if self.faint is None or decoder.units == "linear":
            return None
        if decoder.units == "db":
            return float(10 ** (decoder.offset / 10))
        if decoder.offset > 0:
            return decoder.offset ** (1 if decoder.units == "intensity" else 2)
        powers = decoder.power(np.array([[self.faint]]), np.nan)
        return float(powers.item()) if (powers > 0).any() else None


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


def _faint(plane: Plane, windows: Sequence[Raw], statistics: BandStatistics) -> float | None:
    if 0 in plane.fills or not windows:
        return None
    with_zeros = islice((raw for raw in windows if not raw.all()), _BATCH)
    beside = [_beside_dark_zeros(_sizes(plane, raw)) for raw in with_zeros]
    if any(map(len, beside)):
        return float(np.quantile(np.concatenate(beside), 0.25, method="lower"))
    # Coarse values may be clipped where no sample fell.
    kind = plane.pixels.dtype
    coarse = kind.itemsize == 1 or (statistics.decibels and (statistics.counts or kind.kind == "i"))
    return 1.0 if coarse else None


def _sizes(plane: Plane, raw: Raw) -> Floats:
    values = as_floats(raw, plane.fills)
    with np.errstate(over="ignore"):
        values[np.isin(values, np.array(plane.fills, np.float32))] = np.nan
    return np.abs(values, out=values)


def _beside_dark_zeros(sizes: Floats) -> Floats:
    """The neighbours of zeros that lie alone: a fringe or a hole has no such zeros."""
    settle_zeros(sizes, -1.0, _LONGEST_RUN)
    around = np.stack([sizes[1:-1, :-2], sizes[1:-1, 2:], sizes[:-2, 1:-1], sizes[2:, 1:-1]])
    alone = (sizes[1:-1, 1:-1] < 0) & ((around > 0).sum(axis=0) >= 3)
    beside: Floats = around[alone & (around > 0)]
    return beside
