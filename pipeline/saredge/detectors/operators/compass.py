"""Operators that try one mask for each direction and keep the best."""

from typing import ClassVar

import numpy as np

from saredge.detectors.gradient.noise import Axis
from saredge.detectors.gradient.surface import PreparedBand, Surface
from saredge.detectors.gradient.thinning import Response
from saredge.detectors.operators.base import Operator
from saredge_kernels.arrays import Doubles, Floats
from saredge_kernels.operators.responses import compass


class Compass(Operator):
    masks: ClassVar[Doubles]
    angles: ClassVar[Doubles]
    """Towards each mask's brighter side, in radians: 0 along the row and π/2 down the column."""
    signed: ClassVar[bool]
    """Whether each mask also stands for its negative."""

    @property
    def radius(self) -> int:
        return len(self.masks[0]) // 2

    def _respond(self, band: PreparedBand) -> Response:
        padded = np.pad(self._smoothed(band), self.radius, mode="edge")
        masks = (self.masks / self._deviations(band.surface)[:, None, None]).astype(np.float32)
        normals = np.stack([np.cos(self.angles), np.sin(self.angles)], axis=1, dtype=np.float32)
        size, gx, gy = compass(padded, masks, normals, self.signed)
        size *= band.trust(self.taps)
        return Response(size, gx * size, gy * size)

    def _deviations(self, surface: Surface) -> Doubles:
        """Each mask's noise, which differs between them where speckle is longer on one axis."""
        side = 2 * self.radius + 1
        down, across = (_covariance(a, self.taps, side) for a in (surface.down, surface.across))
        gains = np.einsum("mab,mcd,ac,bd->m", self.masks, self.masks, down, across)
        return np.asarray(np.sqrt(surface.variance * gains))


def _covariance(axis: Axis, taps: Floats, side: int) -> Doubles:
    """The noise's covariance between `side` successive pixels, after smoothing."""
    shifted = [np.pad(taps.astype(float), (lag, side - lag)) for lag in range(side)]
    lags = np.array([axis.gain(x) - axis.gain(x - shifted[0]) / 2 for x in shifted])
    places = np.arange(side)
    return lags.take(abs(places - places[:, None]))
