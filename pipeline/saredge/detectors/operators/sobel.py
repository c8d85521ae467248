"""Sobel's 3×3 gradient."""

import numpy as np

from saredge.detectors.gradient.surface import PreparedBand
from saredge.detectors.gradient.thinning import Response
from saredge.detectors.operators.base import Operator, gradient_size
from saredge_kernels.imaging.filters import correlate

_ALONG, _ACROSS = np.array([[1, 2, 1], [-1, 0, 1]], np.float32)


class Sobel(Operator):
    scale = 4.0
    usual_threshold = 3.75

    def _respond(self, band: PreparedBand) -> Response:
        smooth = self._smoothed(band)
        gx, gy = (
            correlate(smooth, _ALONG, _ACROSS, False),
            correlate(smooth, _ACROSS, _ALONG, False),
        )
        along, across = np.convolve(self.taps, _ALONG), np.convolve(self.taps, _ACROSS)
        size = gradient_size(band, gx, gy, along, across)
        return Response(size * band.trust(self.taps), gx, gy)
