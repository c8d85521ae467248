"""The ratio of exponentially weighted means on either side of a pixel (ROEWA)."""

import math

import numpy as np
from numpy.typing import NDArray

from saredge.detectors.gradient.surface import PreparedBand
from saredge.detectors.gradient.thinning import Response
from saredge.detectors.operators.base import Operator, gradient_size
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import filters
from saredge_kernels.operators.responses import contrast


class Ratio(Operator):
    scale = 4.6
    usual_threshold = 3.7

    @classmethod
    def _taps(cls, variance: float) -> Floats:
        """The weights exp(−|k|/α), whose variance is 2α², cut at 4α."""
        alpha = math.sqrt(variance / 2)
        radius = math.ceil(4 * alpha)
        return filters.exact(np.exp(-abs(np.arange(-radius, radius + 1)) / alpha))

    def _respond(self, band: PreparedBand) -> Response:
        linear, both = band.surface.linear, self.taps
        after = _unit(np.where(np.arange(both.size) > both.size // 2, both, 0))
        before = after[::-1].copy()
        power = band.values if linear else np.exp(band.values)
        planes = filters.split_valid(np.pad(power, 1, constant_values=np.nan))

        def sums(down: Floats, across: Floats) -> tuple[Floats, Floats]:
            total, weight = (filters.correlate(plane, down, across, False) for plane in planes)
            return total, weight

        gx = contrast(*sums(both, before), *sums(both, after), linear)
        gy = contrast(*sums(before, both), *sums(after, both), linear)
        size = gradient_size(band, gx, gy, both, after - before)
        return Response(size * band.trust(both), gx, gy)


def _unit(taps: NDArray[np.floating]) -> Floats:
    return np.asarray(taps / taps.sum(), np.float32)
