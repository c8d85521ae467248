"""What a band's sample windows show before its units are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from saredge.geometry import Box
from saredge.io.labelled import is_lazy
from saredge.io.radiometry import COMMON_FILL, Decoder, as_floats
from saredge.io.source import Plane
from saredge.io.units import Looks
from saredge.sampling import ENOUGH_PIXELS, WINDOW, windows
from saredge.scene import Kept, Pixels, Raw
from saredge_kernels.zeros import settle_zeros

_BATCH = ENOUGH_PIXELS // WINDOW**2
_LONGEST_RUN = 254


def read_samples(plane: Plane) -> Kept:
    """The first sample windows that hold measurements."""
    kept, pixels = Kept(), 0
    for box, raw in _read(plane.pixels):
        if measured := _count_measured(plane, raw):
            kept[box] = raw
        if (pixels := pixels + measured) >= ENOUGH_PIXELS:
            break
    return kept


@dataclass(frozen=True)
class Survey:
    """The spread of a band's values, and what its zeros are."""

    looks: Looks
    dark_zeros: bool
    """Whether zeros lie scattered, or may: coarse values clip where no sample fell."""
    faint: Raw
    """The stored value that all but one in a thousand of those above 0 exceed, if there is any."""

    @classmethod
    def of(cls, plane: Plane, samples: Kept) -> "Survey":
        found, kind = list(samples.values()), plane.pixels.dtype
        looks = Looks.of(plane, found)
        coarse = kind.itemsize == 1 or (looks.decibels and (looks.counts or kind.kind == "i"))
        if 0 in plane.fills or not found or not (coarse or any(map(_has_dark_zeros, found))):
            return cls(looks, False, np.empty((1, 0)))
        values = (as_floats(raw, plane.fills) for raw in found)
        above = np.concatenate([v[(v > 0) & ~np.isin(v, plane.fills)] for v in values])
        faint = [np.quantile(above, 0.001, method="lower")] if above.size else []
        return cls(looks, True, np.array([faint]))

    def floor(self, decoder: Decoder) -> float | None:
        """The power of a zero that is dark ground, or None if every zero is nodata.

        None is quicker, and suits a fringe of any shape.
        """
        if not self.dark_zeros or decoder.units == "linear":
            return None
        if decoder.units == "db":
            return float(10 ** (decoder.offset / 10))
        if decoder.offset > 0:
            return decoder.offset ** (1 if decoder.units == "intensity" else 2)
        powers = decoder.power(self.faint, np.nan)
        return float(powers.item()) / 2 if (powers > 0).any() else None


def _read(pixels: Pixels) -> Iterator[tuple[Box, Raw]]:
    """A Dask array computes several windows at once, since they may share chunks."""
    boxes = windows((pixels.shape[0], pixels.shape[1]))
    if not is_lazy(pixels):
        yield from ((box, np.asarray(pixels[box.slices])) for box in boxes)
        return
    import dask

    while batch := list(islice(boxes, _BATCH)):
        yield from zip(batch, dask.compute(*(pixels[b.slices].copy() for b in batch)), strict=True)


def _count_measured(plane: Plane, raw: Raw) -> int:
    values = raw if raw.dtype.kind in "iuf" else as_floats(raw, plane.fills)
    measured = np.isfinite(values)
    with np.errstate(over="ignore"):
        for fill in (0, COMMON_FILL, *plane.fills):
            measured &= values != fill
    return int(np.count_nonzero(measured))


def _has_dark_zeros(raw: Raw) -> bool:
    """The void may spread far here, so that no fringe passes for dark ground."""
    return not raw.all() and settle_zeros(np.abs(as_floats(raw, ())), 1.0, _LONGEST_RUN) > 0
