"""From each band's response to one thin list of ridge pixels, and from those to layers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient.noise import measure_independence
from saredge.detectors.gradient.surface import PreparedBand, Surface, measure_surfaces
from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.imaging import fusion, packing
from saredge_kernels.imaging.filters import mark_nodata
from saredge_kernels.imaging.ridges import Ridges, find_ridges

NO_HOLES: Bytes = np.empty((0, 0), np.uint8)


class Response(NamedTuple):
    """An operator's result, on a prepared band's pixels."""

    size: Floats
    """In standard deviations of its noise. It fades to 0 in nodata."""
    gx: Floats
    """The direction of the brighter side, at any length: its part along rising columns."""
    gy: Floats


@dataclass(frozen=True)
class Candidates:
    """The pixels of a window of the image that may be edges."""

    window: Box
    ridges: Ridges
    missing: Bytes
    """255 at the window's nodata and 0 elsewhere, or `NO_HOLES`."""

    def layers(self, margin: Floats, core: Box, names: Sequence[str]) -> Layers:
        """Pack the core's layers. A candidate is an edge if its margin, in log odds, is over 0."""
        codes, part = packing.encode(self.ridges, margin), astuple(core.within(self.window))
        kinds = np.array([packing.ORDER.index(name) for name in names], np.int32)
        out = np.empty((len(names), *core.shape), np.uint8)  # as one, they get more huge pages
        packing.scatter(self.ridges, codes, kinds, self.missing, part, out)
        return dict(zip(names, out, strict=True))


class PreparedBands:
    """A tile's bands, prepared one at a time. A pixel is nodata where every band lacks it."""

    def __init__(self, tile: Tile, surfaces: Sequence[Surface], window: Box) -> None:
        self._tile, self._surfaces, self._inner = tile, surfaces, window.within(tile.box)
        self.missing = NO_HOLES
        """The window's nodata, once every band has been taken."""

    def __iter__(self) -> Iterator[PreparedBand]:
        for index, surface in enumerate(self._surfaces):
            band = self._tile.bands[index]
            prepared = surface.prepare(band, self._tile.box)
            if not prepared.holes:
                self.missing = NO_HOLES
            elif index == 0:
                self.missing = mark_nodata(band[self._inner.slices])
            elif self.missing.size:
                self.missing &= mark_nodata(band[self._inner.slices])
            yield prepared


@dataclass(frozen=True)
class Bands:
    """A scene's calibrated bands."""

    surfaces: tuple[Surface, ...]
    independent: float = 1.0
    """How much of an independent band each is worth."""

    @classmethod
    def measure(cls, samples: Samples, step: int, looks: float | None) -> "Bands":
        if (key := (cls, step, looks)) not in samples.measured:
            surfaces = measure_surfaces(samples, step, looks)
            independent = measure_independence(samples.aligned()) if surfaces[1:] else 1.0
            samples.measured[key] = cls(surfaces, independent)
        bands: Bands = samples.measured[key]
        return bands

    @property
    def calibration(self) -> dict[str, object]:
        noise = [surface.summary for surface in self.surfaces]
        return {"noise": noise, "independent_bands": round(self.independent * len(noise), 2)}

    def thin(
        self, tile: Tile, window: Box, respond: Callable[[PreparedBand], Response], low: float
    ) -> Candidates:
        """The ridges of the fused response that rise above `low`, in a window of the tile."""
        prepared = PreparedBands(tile, self.surfaces, window)
        response = self.fuse(map(respond, prepared))
        return self.ridges(response, tile, window, prepared.missing, low)

    def ridges(
        self, response: Response, tile: Tile, window: Box, missing: Bytes, low: float
    ) -> Candidates:
        """The ridges of a response that is already fused."""
        step = self.surfaces[0].step
        top, left = tile.box.top + tile.box.top % step, tile.box.left + tile.box.left % step
        place = astuple(window.within(Box(top, left, top, left)))
        return Candidates(window, find_ridges(*response, step, place, missing, low), missing)

    def fuse(self, responses: Iterator[Response]) -> Response:
        """One response from each band's, with the noise of a single band's."""
        if len(self.surfaces) == 1:
            (only,) = responses
            return only
        sums = None
        for response in responses:
            if sums is None:
                sums = np.zeros((fusion.PLANES, *response.size.shape), np.float32)
            fusion.add_band(sums, *response)
        assert sums is not None
        fusion.fuse(sums, self.independent)
        return Response(sums[0], sums[1], sums[2])
