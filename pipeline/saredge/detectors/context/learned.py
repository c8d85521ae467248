"""Evidence from a small network that was trained on simulated scenes and real ground.

The constants were chosen on such scenes too.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.context import fusion, grain
from saredge.detectors.context.network import network
from saredge.detectors.gradient.evidence import Decision
from saredge.detectors.gradient.surface import Surface, measure_surfaces
from saredge.detectors.gradient.thinning import NO_HOLES, Candidates, Response
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.context import network_input, network_output
from saredge_kernels.imaging import filters, ridges

_OWN_SCALE = 2.4
"""The scale that the network stands for. A larger one is reached by halving the image."""
_MOST_HALVINGS = 3
_LINEAR_NOISE = 0.2
"""Additive noise is scaled to this deviation, that of the logarithm of 25 looks."""
_WEAKEST, _CREST = network_output.TOP + math.log(0.08), network_output.TOP + math.log(0.2)
"""Heights: the least of a candidate, and the least that leaves its odds whole."""
_BOOST = np.float32(math.log(2))
"""Added to the log odds: F is best when a path is followed down to a probability of a third."""
_STRIP, _STRIP_MARGIN = 96, 2
"""So many rows of the output are thinned at once, with so many blocks above and below. Planes of a
whole tile would leave the cache, and take twice the memory."""
_DECISION = Decision(prior=0.02, offset=-0.2, lone_offset=0.2)


def build(settings: Settings, samples: Samples) -> "LearnedEvidence":
    """Measure the speckle's grain, or the level of additive noise. The network judges the rest."""
    if settings.scale or samples.scene.linear:
        halvings = round(math.log2((settings.scale or _OWN_SCALE) / _OWN_SCALE))
    else:
        halvings = grain.halvings(samples.of_band(samples.leader), _MOST_HALVINGS)
    if samples.scene.linear:
        gains = tuple(map(_gain, measure_surfaces(samples, 1, None)))
    else:
        gains = (0.0,) * len(samples.scene.bands)
    return LearnedEvidence(gains, min(max(halvings, 0), _MOST_HALVINGS))


def _gain(surface: Surface) -> float:
    return _LINEAR_NOISE * surface.gain / math.sqrt(surface.variance)


@dataclass(frozen=True)
class LearnedEvidence:
    """Ridges of the network's edge map, with its odds that each lies on an edge."""

    gains: tuple[float, ...]
    """For each band, as `saredge_kernels.context.network_input` takes it."""
    halvings: int
    decision = _DECISION

    @property
    def reach(self) -> int:
        enlarging = (1 << self.halvings) + self._taps.size // 2 if self.halvings else 0
        own = network().reach + network_output.REACH
        own = (own + fusion.REACH * (len(self.gains) > 1)) << self.halvings
        return network_input.RIM_REACH + self._cell + own + enlarging + ridges.reach(1)

    @property
    def bytes_per_pixel(self) -> int:
        return 36 if len(self.gains) == 1 else 64

    @property
    def calibration(self) -> Mapping[str, Any]:
        measured = {"network": network().digest, "scale": _OWN_SCALE * (1 << self.halvings)}
        return measured | ({"gains": self.gains} if any(self.gains) else {})

    def outputs(self, tile: Tile, window: Box) -> tuple[Bytes, Box, Bytes]:
        """The network's blocks round a window, the area they cover, and the window's nodata."""
        area = _aligned(window.grown(self.reach, tile.image), network().grid << self.halvings)
        holes: list[Bytes] = []
        bands = zip(self._images(tile, area, window, holes), self.gains, strict=True)
        if len(self.gains) == 1:
            blocks = network()(network_input.contrasts(*next(bands)))
        else:
            rows, columns = (side >> self.halvings for side in area.shape)
            blocks = fusion.fused(bands, (rows, columns))
        return blocks, area, holes[-1]

    def candidates(self, tile: Tile, window: Box) -> Candidates:
        blocks, area, missing = self.outputs(tile, window)
        place = window.within(area)
        tops = range(0, window.shape[0], rows := _STRIP << self.halvings)
        strips = (Box(top, 0, top + rows, window.shape[1]).placed_in(place) & place for top in tops)
        found = ridges.stacked(
            [self._ridges(blocks, s, missing[s.within(place).slices[0]]) for s in strips]
        )
        found.value[:] += _BOOST
        return Candidates(window, found, missing)

    def _ridges(self, blocks: Bytes, strip: Box, missing: Bytes) -> ridges.Ridges:
        """The candidates of some rows, counted from the blocks' corner, with their log odds."""
        side = 4 << self.halvings
        first = max(strip.top // side - _STRIP_MARGIN, 0)
        blocks = blocks[first : -(-strip.bottom // side) + _STRIP_MARGIN]
        place = strip.within(Box(first * side, 0, 0, 0))
        found = ridges.find_ridges(*self._response(blocks), 1, astuple(place), missing, _WEAKEST)
        network_output.read_odds(blocks, found, place.top, place.left, self.halvings, _CREST)
        return ridges.stacked([found])  # a copy, which frees the room made for every pixel

    def _images(self, tile: Tile, area: Box, window: Box, holes: list[Bytes]) -> Iterator[Floats]:
        """Each band, halved. `holes` keeps the window's pixels that every band so far lacks."""
        for index in range(len(self.gains)):
            band = tile.bands[index]
            own = band[window.within(tile.box).slices]
            if np.isnan(own.min()) and all(mask.size for mask in holes):
                missing = filters.mark_nodata(own)
                holes[:] = [missing & holes[0] if holes else missing]
            else:
                holes[:] = [NO_HOLES]
            image = _prepared(band, tile.box, area, self._cell)
            for _ in range(self.halvings):
                image = network_input.halved(image)
            yield image

    def _response(self, blocks: Bytes) -> Response:
        rows, columns = blocks.shape[:2]
        evened, height = np.empty((2, 4 * rows, 4 * columns), np.float32)
        gx, gy = np.empty((2, 2 * rows, 2 * columns), np.float32)
        network_output.heights(blocks, evened)
        network_output.normals(blocks, gx, gy)
        network_output.smooth_along(evened, gx, gy, height)
        if not self.halvings:
            return Response(height, gx, gy)
        return Response(self.enlarged(height), self._repeated(gx), self._repeated(gy))

    def enlarged(self, plane: Floats) -> Floats:
        """A plane of the network's, smoothly at the size of the image that was halved for it."""
        return filters.correlate(self._repeated(plane), self._taps, self._taps, True)

    def _repeated(self, plane: Floats) -> Floats:
        return plane.repeat(1 << self.halvings, 0).repeat(1 << self.halvings, 1)

    @property
    def _cell(self) -> int:
        """The side of the network's input cells, in the image's pixels."""
        return 2 << self.halvings

    @property
    def _taps(self) -> Floats:
        """Smooths the steps of an enlarged map."""
        return filters.gaussian(0.45 * (1 << self.halvings))


def _aligned(box: Box, grid: int) -> Box:
    return Box(
        box.top - box.top % grid,
        box.left - box.left % grid,
        box.bottom + -box.bottom % grid,
        box.right + -box.right % grid,
    )


def _prepared(band: Floats, box: Box, area: Box, cell: int) -> Floats:
    """The pixels of `area`, with nodata outside the band's `box` and on its own nodata's rim.

    The rim takes whole cells: a slanted row of part-filled ones is noisier, and looks like a ditch.
    """
    held = box & area
    margins = (
        (held.top - area.top, area.bottom - held.bottom),
        (held.left - area.left, area.right - held.right),
    )
    pixels = band[held.within(box).slices]
    holes = np.isnan(pixels.min())
    if held == area and not holes:
        return np.ascontiguousarray(pixels)
    image = np.ascontiguousarray(np.pad(pixels, margins, constant_values=np.nan))
    if holes:
        rim = np.pad(network_input.rim(np.isnan(pixels)), margins)
        image[network_input.whole_cells(rim, cell)] = np.nan
    return image
