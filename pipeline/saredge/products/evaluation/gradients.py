"""What the image says, whatever the edge map: its gradient at three scales, in units of noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.surface import LEVEL_REACH, PreparedBand
from saredge.detectors.gradient.thinning import Bands, PreparedBands, Response
from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.evaluation import slopes
from saredge_kernels.imaging import filters

_FINE = (filters.gaussian(1.2),)
_WIDE = filters.gaussian(1.1), filters.gaussian(2.1)
"""A cascade on the halved image, which gives windows of about 2.5 and 5 of the image's pixels."""
_INTERPOLATION = 6
_DIFFERENCE = np.array([-1, 0, 1], np.float32)


class Slope(NamedTuple):
    """The gradient at one scale."""

    response: Response
    step: int
    corner: Shape
    """The image's pixel at which the fields start."""

    def at(self, rows: Longs, columns: Longs) -> Floats:
        """The vectors (x, y) at pixels of the image."""
        top, left = self.corner
        return slopes.vectors(*self.response, self.step, rows - top, columns - left)

    def profile(
        self, rows: Longs, columns: Longs, here: Floats, normals: Floats, aside: int
    ) -> Floats:
        """For each pixel: the gradient along its normal, and its tilt and bend across the edge."""
        across, down = np.rint(normals * np.float32(aside)).astype(np.int64)
        ahead, behind = (
            self.at(rows + down, columns + across),
            self.at(rows - down, columns - across),
        )
        return slopes.profile(ahead, here, behind, normals)


class Gradients(NamedTuple):
    """One tile of the image."""

    box: Box
    logs: Sequence[Floats]
    """Each band's logarithm (or its linear values) over the box, with NaN for nodata."""
    missing: Bytes
    """255 where the box has no valid band, or `NO_HOLES`."""
    slopes: Sequence[Slope]
    """From fine to coarse."""

    def logs_in(self, box: Box) -> list[Floats]:
        return [band[box.within(self.box).slices] for band in self.logs]

    def missing_in(self, box: Box) -> Bytes | np.uint8:
        return self.missing[box.within(self.box).slices] if self.missing.size else np.uint8(0)

    def vectors(self, rows: Longs, columns: Longs) -> list[Floats]:
        return [slope.at(rows, columns) for slope in self.slopes]


def normals_of(vectors: Sequence[Floats]) -> Floats:
    """Unit vectors (x, y) to the brighter side, from all scales."""
    fine, middle, coarse = vectors
    x, y = total = fine + coarse + 2 * middle
    return np.asarray(total / np.maximum(np.sqrt(x * x + y * y), np.float32(1e-30)))


@dataclass(frozen=True)
class ReferenceGradients:
    """A scene's noise, measured once on its sample windows."""

    whole: Bands
    halved: Bands

    @classmethod
    def measure(cls, samples: Samples) -> "ReferenceGradients":
        """The level is measured afresh round each block, so one measurement serves both sizes."""
        whole = Bands.measure(samples, 1, None)
        halved = tuple(
            replace(each, step=2, down=each.down.halved(), across=each.across.halved())
            for each in whole.surfaces
        )
        return cls(whole, replace(whole, surfaces=halved))

    @property
    def reach(self) -> int:
        """How far a slope looks."""
        filtering = 2 * (sum(taps.size // 2 for taps in _WIDE) + 1)
        return max(LEVEL_REACH, filtering) + self.halved.surfaces[0].reach + _INTERPOLATION

    def of(self, tile: Tile) -> Gradients:
        source = PreparedBands(tile, self.whole.surfaces, tile.box)
        whole, halved = list(source), list(PreparedBands(tile, self.halved.surfaces, tile.core))
        found = *_slopes(self.whole, whole, _FINE), *_slopes(self.halved, halved, _WIDE)
        return Gradients(tile.box, [patch.values for patch in whole], source.missing, found)


def _slopes(bands: Bands, patches: Sequence[PreparedBand], stages: Sequence[Floats]) -> list[Slope]:
    step, (top, left) = patches[0].surface.step, patches[0].origin
    by_band = [_respond(patch, stages) for patch in patches]
    by_scale = (bands.fuse(iter(responses)) for responses in zip(*by_band, strict=True))
    return [Slope(response, step, (top * step, left * step)) for response in by_scale]


def _respond(patch: PreparedBand, stages: Sequence[Floats]) -> list[Response]:
    window, responses = np.ones(1, np.float32), []
    for taps, smooth in zip(stages, patch.smoothed(*stages), strict=True):
        window = np.convolve(window, taps)
        slope = np.convolve(window, _DIFFERENCE)
        noise = patch.surface.deviation(slope, window), patch.surface.deviation(window, slope)
        responses.append(Response(*slopes.gradient(smooth, patch.trust(taps), *noise)))
    return responses
