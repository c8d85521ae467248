"""The paper's own evidence: a cubic facet in a square window, at every pixel."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.evidence import Decision
from saredge.detectors.gradient.surface import LEVEL_REACH, PreparedBand, Surface
from saredge.detectors.gradient.thinning import Bands, Candidates, PreparedBands
from saredge.settings import Settings
from saredge_kernels.arrays import Floats
from saredge_kernels.imaging import cubic, filters
from saredge_kernels.imaging.ridges import gather

_ROWS = 48


def build(settings: Settings, samples: Samples) -> "CubicEvidence":
    assert settings.cubic_window
    return CubicEvidence(Bands.measure(samples, 1, settings.looks), settings.cubic_window)


@dataclass(frozen=True)
class CubicEvidence:
    """Likelihood ratios of the cubic facet. Of several bands, each pixel takes the highest."""

    bands: Bands
    window: int
    bytes_per_pixel = 120
    decision = Decision(prior=0.1, offset=12.0, lone_offset=1.2, no_edge_paths=True)

    @property
    def reach(self) -> int:
        return max(LEVEL_REACH, self.window // 2 + self._fill.size // 2)

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.bands.calibration

    @property
    def _fill(self) -> Floats:
        return filters.gaussian(self.window / 4)

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        prepared, inner = PreparedBands(tile, self.bands.surfaces, window), window.within(tile.box)
        best = np.full((4, *window.shape), -np.inf, np.float32)
        for band in prepared:
            for rows, fields in self._strips(band, inner):
                np.copyto(best[:, rows], fields, where=fields[0] > best[0, rows])
        valid = prepared.missing == 0 if prepared.missing.size else np.ones(window.shape, bool)
        return Candidates(window, gather(valid.view(np.uint8), *best), prepared.missing)

    def _strips(self, band: PreparedBand, inner: Box) -> Iterator[tuple[slice, Floats]]:
        """`_fields` a few rows at a time: whole planes cost more to allocate than to fill."""
        filled, trust = band.filled(self._fill), band.trust(self._fill)
        if band.holes:
            trust[np.isnan(band.values)] = 0
        noise = [self._noise(band.surface, order) for order in (1, 2, 3)]
        for top in range(0, inner.shape[0], _ROWS):
            part = inner & replace(inner, top=inner.top + top, bottom=inner.top + top + _ROWS)
            rows = part.grown(self.window // 2, filled.shape)
            fields = self._fields(
                filled[rows.top : rows.bottom], trust[rows.top : rows.bottom], *noise
            )
            yield (
                slice(top, top + _ROWS),
                fields[:, part.top - rows.top : part.bottom - rows.top, part.slices[1]],
            )

    def _fields(
        self, image: Floats, trust: Floats, slope: float, second: float, third: float
    ) -> Floats:
        """ln Λ, the gradient and the distance to the zero crossing, given each term's noise."""
        facet = cubic.fit(image, self.window)
        size = np.sqrt(facet.gx * facet.gx + facet.gy * facet.gy)
        dip, bend = self._step_response()
        value = cubic.log_ratio(
            size * trust / slope,
            facet.third * trust / third,
            facet.second * trust / second,
            dip * slope / third,
            bend * slope / second,
        )
        crossing = facet.second / np.maximum(-facet.third, np.float32(1e-20))
        return np.stack([value, facet.gx, facet.gy, np.clip(crossing, -0.5, 0.5)])

    def _noise(self, surface: Surface, order: int) -> float:
        """The standard deviation of a derivative of the facet, over both axes."""
        taps = cubic.basis(self.window)
        both = surface.deviation(taps[0], taps[order]), surface.deviation(taps[order], taps[0])
        return math.factorial(order) * math.hypot(*both) / math.sqrt(2)

    def _step_response(self) -> tuple[float, float]:
        """−A on the centre of an ideal step and |B| one pixel off, each over the gradient there."""
        _, first, second, third = cubic.basis(self.window)
        x = np.arange(self.window) - self.window // 2
        centred, beside = np.sign(x), np.sign(x - 1)
        dip = -6 * (third @ centred) / (first @ centred)
        return float(dip), float(2 * (second @ beside) / (first @ beside))
