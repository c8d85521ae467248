"""Facet evidence: the gradients of Gaussian-weighted facets of the log image.

The constants were chosen on the project's simulated scenes, plain and cluttered.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.evidence import Decision
from saredge.detectors.gradient.surface import LEVEL_REACH, PreparedBand, Surface
from saredge.detectors.gradient.thinning import Bands, Candidates, Response
from saredge.settings import Settings
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import filters, halving, ridges
from saredge_kernels.imaging.blend import SPACING, Blend, blend_gradients

_FINE, _WIDE, _TAPER = 2.6, 5.8, 4.3
"""Standard deviations of the windows, in the image's pixels."""
_POOLING = np.array([1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16], np.float32)
_KNEE, _BASE, _LIFT = 8.0, 0.17, 1.1
"""See `saredge_kernels.imaging.blend`."""
_NEUTRAL, _SLOPE = 3.75, 0.75
"""ln Λ = slope·(|G| − neutral), with G over its noise."""
_WEAKEST = -0.55
"""Candidates with a lower ln Λ cost time and bridged no more gaps."""
_DECISION = Decision(prior=0.1, offset=0.0, lone_offset=0.0)

_DIFFERENCE = np.array([-1, 0, 1], np.float32)
_ONE = np.array([1], np.float32)


def build(settings: Settings, samples: Samples) -> "FacetEvidence":
    """Calibrate facet evidence, at two blended scales or at the one that the user gave."""
    scale = settings.scale or _FINE
    step = 2 if scale >= 1.6 else 1
    spent = step**2 / 3 + (halving.VARIANCE if step == 2 else 0)
    fine = filters.gaussian(math.sqrt(max(scale**2 - spent, 0)) / step)
    bands = Bands.measure(samples, step, settings.looks)
    weakest = _WEAKEST - math.log(settings.sensitivity) + min(settings.decision_offset or 0, 0)
    return FacetEvidence(bands, fine, settings.scale is None, max(_NEUTRAL + weakest / _SLOPE, 1))


@dataclass(frozen=True)
class FacetEvidence:
    """Ridges of the gradient, with a likelihood ratio that rises with their height."""

    bands: Bands
    fine: Floats
    blended: bool
    low: float
    """The least |G| of a candidate."""
    decision = _DECISION

    @property
    def reach(self) -> int:
        surface = self.bands.surfaces[0]
        first = max(LEVEL_REACH, surface.step * (self.fine.size // 2 + 1))
        later = surface.step * SPACING * sum(taps.size // 2 for taps in self._windows)
        return surface.reach + first + later + ridges.reach(surface.step)

    @property
    def bytes_per_pixel(self) -> int:
        planes = 7 if len(self.bands.surfaces) == 1 else 16
        return 10 + 4 * planes // self.bands.surfaces[0].step ** 2

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.bands.calibration

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        found = self.bands.thin(tile, window, self.respond, self.low)
        found.ridges.value[:] -= np.float32(_NEUTRAL)
        found.ridges.value[:] *= np.float32(_SLOPE)
        return found

    def respond(self, band: PreparedBand) -> Response:
        """One band's gradient over its noise. It takes over the band's memory."""
        (smooth,), trust = band.smoothed(self.fine), band.trust(self._taper)
        blend_gradients(smooth, trust, self._blend(band.surface), band.values)
        return Response(band.values, trust, smooth)

    @property
    def _taper(self) -> Floats:
        """The window over which a response fades towards nodata.

        A fine gradient that stopped short at nodata would be an edge to the coarse scale.
        """
        return filters.gaussian(_TAPER / 2) if self.blended else self.fine

    @property
    def _windows(self) -> tuple[Floats, Floats]:
        if not self.blended:
            return _ONE, _ONE
        return _POOLING, filters.gaussian(_WIDE / 2 / SPACING)

    def _blend(self, surface: Surface) -> Blend:
        fx, fy = _gradient_noise(surface, self.fine)
        pooling, wide = self._windows
        if not self.blended:
            return Blend((1 / fx, 1 / fy), pooling, wide, _KNEE, 1.0, 0.0, (0.0, 0.0))
        spaced = np.zeros(SPACING * (wide.size - 1) + 1, np.float32)
        spaced[::SPACING] = wide
        cx, cy = _gradient_noise(surface, np.convolve(self.fine, spaced))
        # The two scales' noise has a correlation of about ½.
        unit = 1 / math.sqrt(1 + _BASE + _BASE**2)
        coarse = unit * fx / cx, unit * fy / cy
        return Blend((1 / fx, 1 / fy), pooling, wide, _KNEE, unit * _BASE, unit * _LIFT, coarse)


def _gradient_noise(surface: Surface, taps: Floats) -> tuple[float, float]:
    """The noise of the central differences across and down, after smoothing."""
    slope = np.convolve(taps, _DIFFERENCE)
    return surface.deviation(taps, slope), surface.deviation(slope, taps)
