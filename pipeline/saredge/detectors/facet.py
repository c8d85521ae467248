"""The default evidence for SAR: Gaussian-weighted facets of the log image at two scales."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from saredge.detectors.evidence import Decision
from saredge.detectors.surface import LEVEL_REACH, Patch, Surface
from saredge.detectors.thinning import Bands, Candidates, Response
from saredge.geometry import Box
from saredge.sampling import Samples
from saredge.scene import Tile
from saredge.settings import Settings
from saredge_kernels import filters, ridges
from saredge_kernels.arrays import Floats
from saredge_kernels.blend import blend_gradients
from saredge_kernels.noise import mean_squares

FINE, COARSE = 2.3, 5.5
BUSY, STEEP = 2.8, 3
NEUTRAL, SLOPE, LOW = 3.0, 0.5, 2.0
DECISION = Decision(0.02, 4.0, 0.4)
_DIFFERENCE = np.array([-1, 0, 1], np.float32)
_ONE = np.array([1], np.float32)


def build(settings: Settings, samples: Samples) -> "FacetEvidence":
    scales = (FINE, COARSE) if settings.scale is None else (settings.scale, settings.scale)
    step = 2 if scales[0] >= 1.6 else 1
    spent = step**2 / 3 + (filters.HALVING_VARIANCE if step == 2 else 0)
    rest = max(scales[0] ** 2 - spent, 0), scales[1] ** 2 - scales[0] ** 2
    fine, further = (filters.gaussian(math.sqrt(variance) / step) for variance in rest)
    return FacetEvidence(Bands.measure(samples, step, settings.looks), fine, further)


@dataclass(frozen=True)
class FacetEvidence:
    bands: Bands
    fine: Floats
    further: Floats
    bytes_per_pixel = 24

    @property
    def decision(self) -> Decision:
        return DECISION

    @property
    def reach(self) -> int:
        surface = self.bands.surfaces[0]
        filtering = surface.step * (self.fine.size // 2 + self.further.size // 2 + 1)
        return max(LEVEL_REACH, filtering + 48) + surface.reach + ridges.reach(surface.step)

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.bands.calibration

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        found = self.bands.thin(tile, window, self._respond, LOW)
        found.ridges.value[:] = (found.ridges.value - np.float32(NEUTRAL)) * np.float32(SLOPE)
        return found

    @cached_property
    def _coarse(self) -> Floats:
        return np.convolve(self.fine, self.further)

    def _noise(self, surface: Surface, taps: Floats) -> tuple[float, float]:
        slope = np.convolve(taps, _DIFFERENCE)
        return surface.deviation(taps, slope), surface.deviation(slope, taps)

    def _respond(self, patch: Patch) -> Response:
        surface = patch.surface
        fine, coarse = patch.smoothed(self.fine, self.further)
        fx, fy = self._noise(surface, self.fine)
        cx, cy = self._noise(surface, self._coarse)
        levels = patch.levels()
        energy = mean_squares(fine, patch.origin, surface.block, 0, 2) / np.float32(2 * fx * fx)
        energy += mean_squares(fine, patch.origin, surface.block, 2, 0) / np.float32(2 * fy * fy)
        taps = np.array([0.25, 0.5, 0.25], np.float32)
        energy = filters.correlate(np.nan_to_num(energy, nan=1), taps, taps, True)
        q = np.minimum(energy / levels / np.float32(BUSY), 100) ** STEEP
        share = 1 / np.sqrt((q * q + 1 + 2 * 0.51 * q) * levels)
        scales = 1 / np.array([fx, fy, cx, cy], np.float32)
        response = blend_gradients(
            fine, coarse, q * share, share, patch.origin, surface.block, scales
        )
        patch.discount(response[0], self.further if self.further.size > 1 else self.fine)
        return Response(*response)
