"""The default evidence for SAR: the gradients of Gaussian-weighted facets of the log image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from saredge.detectors.evidence import Decision
from saredge.detectors.surface import LEVEL_REACH, Patch, Surface
from saredge.detectors.thinning import Bands, Candidates, Response
from saredge.geometry import Box
from saredge.sampling import Samples
from saredge.scene import Tile
from saredge.settings import Settings
from saredge_kernels import blend, filters, ridges
from saredge_kernels.arrays import Floats

FINE, POOLING, FURTHER = 2.6, 3.4, 6.3
KNEE, BASE, LIFT = 9.0, 0.22, 1.4
NEUTRAL, SLOPE, LOW = 3.35, 0.68, 2.7
DECISION = Decision(0.02, 3.6, 0.2)
_DIFFERENCE = np.array([-1, 0, 1], np.float32)


def build(settings: Settings, samples: Samples) -> "FacetEvidence":
    scale = settings.scale or FINE
    step = 2 if scale >= 1.6 else 1
    spent = step**2 / 3 + (filters.HALVING_VARIANCE if step == 2 else 0)
    fine = filters.gaussian(math.sqrt(max(scale**2 - spent, 0)) / step)
    wider = () if settings.scale else (filters.gaussian(POOLING / 2), filters.gaussian(FURTHER / 2))
    return FacetEvidence(Bands.measure(samples, step, settings.looks), fine, wider)


@dataclass(frozen=True)
class FacetEvidence:
    bands: Bands
    fine: Floats
    wider: tuple[Floats, ...]
    bytes_per_pixel = 24

    @property
    def decision(self) -> Decision:
        return DECISION

    @property
    def reach(self) -> int:
        surface = self.bands.surfaces[0]
        first = max(LEVEL_REACH, surface.step * (self.fine.size // 2 + 1))
        later = surface.step * sum(taps.size // 2 for taps in self.wider)
        return surface.reach + first + later + ridges.reach(surface.step)

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.bands.calibration

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        found = self.bands.thin(tile, window, self.respond, LOW)
        found.ridges.value[:] = (found.ridges.value - np.float32(NEUTRAL)) * np.float32(SLOPE)
        return found

    def respond(self, patch: Patch) -> Response:
        (smooth,), size = patch.smoothed(self.fine), patch.trust(self.fine)
        gx, gy = np.empty_like(size), np.empty_like(size)
        across, down = _deviations(patch.surface, self.fine)
        blend.differentiate(smooth, 1 / across, 1 / down, size, gx, gy)
        if self.wider:
            pooling, further = self.wider
            energy = filters.correlate(size, pooling, pooling, True, smooth)
            weak = size, np.empty_like(size)
            blend.split(energy, KNEE, BASE / 1.136, LIFT / 1.136, gx, gy, *weak)
            coarse = _deviations(patch.surface, np.convolve(self.fine, further))
            for g, w, before, after in zip((gx, gy), weak, (across, down), coarse):
                filters.correlate(w, further, further, True, smooth)
                filters.scale_rim(smooth, *(np.sqrt(filters.coverage(further, n)) for n in w.shape))
                blend.add_scaled(g, smooth, before / after / 1.136)
        blend.length(gx, gy, size)
        return Response(size, gx, gy)


def _deviations(surface: Surface, taps: Floats) -> tuple[float, float]:
    slope = np.convolve(taps, _DIFFERENCE)
    return surface.deviation(taps, slope), surface.deviation(slope, taps)
