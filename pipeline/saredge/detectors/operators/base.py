"""What the comparison operators share: smoothing to a scale, a threshold in noise, thinning."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.surface import LEVEL_REACH, PreparedBand
from saredge.detectors.gradient.thinning import Bands, Candidates, PreparedBands, Response
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.imaging import filters, halving, ridges

HALVED_FROM = 2.0
"""At this scale and above, an operator runs on the halved image at no cost in F."""
_FILL = filters.gaussian(1.0)


@dataclass(frozen=True)
class Operator(ABC):
    """A local operator whose response is counted in standard deviations of its own noise."""

    bands: Bands
    taps: Floats
    """The weights that give it its scale, in the surface's pixels."""
    threshold: float
    settings: Settings

    scale: ClassVar[float]
    """The default scale."""
    usual_threshold: ClassVar[float]
    """At the default scale, this marks about 0.05% of pure speckle."""
    variance: ClassVar[float] = 0.5
    """How much its own masks smooth, in pixels²."""
    bytes_per_pixel: ClassVar[int] = 96

    @classmethod
    def build(cls, settings: Settings, samples: Samples) -> Self:
        scale = settings.scale or cls.scale
        step = cls._step(scale, settings)
        # A finer scale has more noise ridges, in proportion, and their tail falls as exp(−t²/2).
        usual = math.sqrt(cls.usual_threshold**2 + 2 * math.log(max(cls.scale / scale, 1)))
        bands = Bands.measure(samples, step, settings.looks)
        variance = (scale**2 - (halving.VARIANCE if step == 2 else 0)) / step**2
        return cls(bands, cls._taps(variance), usual / math.sqrt(settings.sensitivity), settings)

    @property
    def radius(self) -> int:
        """The radius of the operator's own masks, in pixels."""
        return 1

    @property
    def halo(self) -> int:
        surface = self.bands.surfaces[0]
        filtering = surface.step * (max(self.taps.size, _FILL.size) // 2 + self.radius)
        return max(LEVEL_REACH, filtering) + surface.reach + ridges.reach(surface.step)

    @property
    def calibration(self) -> Mapping[str, Any]:
        return {**self.bands.calibration, "threshold": self.threshold}

    def detect(self, tile: Tile) -> Layers:
        if self.settings.thin:
            found, margin = self._thinned(tile)
        else:
            found = self._unthinned(tile)
            margin = found.ridges.value - np.float32(self.threshold)
        return found.layers(margin, tile.core, self.settings.layers)

    @abstractmethod
    def _respond(self, band: PreparedBand) -> Response: ...

    @classmethod
    def _step(cls, scale: float, settings: Settings) -> int:
        return 2 if settings.thin and scale >= HALVED_FROM else 1

    @classmethod
    def _taps(cls, variance: float) -> Floats:
        rest = variance - cls.variance
        return filters.gaussian(math.sqrt(rest)) if rest > 0 else np.ones(1, np.float32)

    def _thinned(self, tile: Tile) -> tuple[Candidates, Floats]:
        """The candidates, and how far each is over the threshold."""
        found = self.bands.thin(tile, tile.core, self._respond, self.threshold / 2)
        return found, found.ridges.value - np.float32(self.threshold)

    def _unthinned(self, tile: Tile) -> Candidates:
        response, missing = self._fused(tile, tile.core)
        return self._chosen(tile, response, np.zeros_like(response.size), missing)

    def _fused(self, tile: Tile, window: Box) -> tuple[Response, Bytes]:
        """The response of all bands, and the window's nodata."""
        prepared = PreparedBands(tile, self.bands.surfaces, window)
        return self.bands.fuse(map(self._respond, prepared)), prepared.missing

    def _chosen(self, tile: Tile, response: Response, offset: Floats, missing: Bytes) -> Candidates:
        """The core's pixels that have an offset, and a response of half the threshold."""
        size, gx, gy, offset = (field[tile.inner.slices] for field in (*response, offset))
        chosen = (size > self.threshold / 2) & (offset == offset)
        return Candidates(tile.core, ridges.gather(chosen, size, gx, gy, offset), missing)

    def _smoothed(self, band: PreparedBand) -> Floats:
        """The surface at the operator's scale, carried into nodata as far as the masks reach."""
        smooth = band.smoothed(self.taps)[0] if self.taps.size > 1 else band.values
        if band.holes and self.taps.size // 2 < self.radius:
            return np.where(np.isnan(smooth), band.filled(_FILL), smooth)
        return np.nan_to_num(smooth) if band.holes else smooth


def gradient_size(
    band: PreparedBand, gx: Floats, gy: Floats, along: Floats, across: Floats
) -> Floats:
    """The length of a gradient that separable taps gave, each part over the scene's noise."""
    x, y = gx / band.surface.deviation(along, across), gy / band.surface.deviation(across, along)
    return np.asarray(np.sqrt(x * x + y * y))
