"""What a band's sample windows show before its units are known."""

from dataclasses import dataclass

import numpy as np

from saredge.io.radiometry import Decoder, as_floats
from saredge.io.source import Plane
from saredge.io.units import Looks
from saredge.sampling import ENOUGH_PIXELS, windows
from saredge.scene import Raw
from saredge_kernels.zeros import settle_zeros

_ANY_RUN = 254


@dataclass(frozen=True)
class Survey:
    looks: Looks
    with_zeros: tuple[Raw, ...]
    """The first windows that hold both zeros and measurements."""
    other: Raw | None

    @classmethod
    def of(cls, plane: Plane) -> "Survey":
        rows, columns = plane.pixels.shape
        found, with_zeros, pixels = [], [], 0
        for box in windows((rows, columns)):
            raw = np.asarray(plane.pixels[box.slices])
            zeros, measured = _counts(plane, raw)
            if measured:
                found.append(raw)
                with_zeros += [raw] * bool(zeros and 0 not in plane.fills)
            if (pixels := pixels + measured) >= ENOUGH_PIXELS:
                break
        return cls(Looks.of(plane, found), tuple(with_zeros[:8]), found[0] if found else None)

    def floor(self, decoder: Decoder) -> float | None:
        """The power of a zero that is dark ground, if the band has such zeros.

        Where none is seen, all zeros are nodata, which is quicker and suits a fringe of any shape.
        """
        if decoder.units == "linear" or self.other is None:
            return None
        powers = [decoder.power(raw, 0.0) for raw in self.with_zeros]
        coarse = self.other.dtype.itemsize == 1 or (decoder.units == "db" and self.looks.whole)
        if not (coarse or any(settle_zeros(power.copy(), 1.0, _ANY_RUN) for power in powers)):
            return None
        if decoder.units == "db":
            return float(10 ** (decoder.offset / 10))
        powers = powers or [decoder.power(self.other, 0.0)]
        above = np.concatenate([power[power > 0] for power in powers])
        return float(np.quantile(above, 0.001, method="lower")) / 2 if above.size else None


def _counts(plane: Plane, raw: Raw) -> tuple[int, int]:
    """Zeros, and values that may be measurements."""
    values = raw if raw.dtype.kind in "iuf" else as_floats(raw, plane.fills)
    zeros = values == 0
    measured = np.isfinite(values) & ~zeros
    with np.errstate(over="ignore"):
        for fill in (*plane.fills, -9999.0):
            measured &= values != fill
    return int(np.count_nonzero(zeros)), int(np.count_nonzero(measured))
