"""Haralick's (1984) zero crossing of the cubic facet's second directional derivative."""

from typing import Self

import numpy as np

from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.surface import PreparedBand
from saredge.detectors.gradient.thinning import Candidates, PreparedBands, Response
from saredge.detectors.operators.base import Operator, gradient_size
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.imaging import cubic
from saredge_kernels.operators import linking

_FAR = 100.0


class ZeroCrossing(Operator):
    scale = 4.2
    usual_threshold = 3.65
    variance = 1.5
    bytes_per_pixel = 120

    @classmethod
    def build(cls, settings: Settings, samples: Samples) -> Self:
        """Calibrate the operator. A window with no scale is the paper's, with no smoothing."""
        raw = {"scale": 0.5} if settings.window and not settings.scale else {}
        return super().build(settings.model_copy(update=raw), samples)

    @classmethod
    def _step(cls, scale: float, settings: Settings) -> int:
        return 1

    @property
    def radius(self) -> int:
        return (self.settings.window or 5) // 2

    def _unthinned(self, tile: Tile) -> Candidates:
        response, crossing, missing = self._crossings(tile)
        near = self._near(crossing, response.gx, response.gy)
        return self._chosen(tile, response, np.where(near, crossing, np.nan), missing)

    def _thinned(self, tile: Tile) -> tuple[Candidates, Floats]:
        """Thin the crossings: of the pixels that claim one, the nearest keeps it."""
        response, crossing, missing = self._crossings(tile)
        claims = response._replace(size=np.divide(response.size, 1 + crossing * crossing))
        found = self.bands.ridges(claims, tile, tile.core, missing, self.threshold / 2)
        ridges = found.ridges
        places = linking.rows_of(ridges), ridges.columns
        size, ridges.offset[:] = (x[tile.inner.slices][places] for x in (response.size, crossing))
        near = self._near(ridges.offset, ridges.nx, ridges.ny)
        return found, size * near - np.float32(self.threshold)

    def _near(self, crossing: Floats, gx: Floats, gy: Floats) -> Flags:
        """Whether a crossing is within the radius, measured along the nearer axis."""
        limit = self.settings.crossing_radius * np.maximum(abs(gx), abs(gy))
        return np.asarray(abs(crossing) * np.sqrt(gx * gx + gy * gy) <= limit)

    def _crossings(self, tile: Tile) -> tuple[Response, Floats, Bytes]:
        """The gradient, the distance to a falling crossing (`_FAR` for none), and the nodata.

        Over bands, the crossing is where Σg² peaks: Σg·B = −ρ·Σg·A, each over its noise.
        """
        prepared = PreparedBands(tile, self.bands.surfaces, tile.core)
        bends = np.zeros((2, *tile.box.shape), np.float32)
        response = self.bands.fuse(self._respond(band, bends) for band in prepared)
        second, third = bends
        falling = abs(second) < -_FAR * third
        crossing = np.divide(second, -third, out=np.full_like(second, _FAR), where=falling)
        return response, crossing, prepared.missing

    def _respond(self, band: PreparedBand, bends: Floats | None = None) -> Response:
        window = 2 * self.radius + 1
        facet = cubic.fit(self._smoothed(band), window)
        along, across = (np.convolve(self.taps, taps) for taps in cubic.basis(window)[:2])
        trust = band.trust(self.taps)
        size = gradient_size(band, facet.gx, facet.gy, along, across) * trust
        if bends is not None:
            weight = size * trust / band.surface.deviation(along, across)
            bends[0] += weight * facet.second
            bends[1] += weight * facet.third
        return Response(size, facet.gx, facet.gy)
