"""What the quadruplet tests look at: steps restored at a scale, or the paper's raw pixels."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient import facet
from saredge.detectors.gradient.surface import PreparedBand, Surface
from saredge.detectors.gradient.thinning import NO_HOLES, Bands, PreparedBands, Response
from saredge.detectors.relaxation.model import Process
from saredge.errors import InputError
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.imaging.filters import correlate, gaussian
from saredge_kernels.imaging.ridges import Window
from saredge_kernels.relaxation import polarity, steps, superposition
from saredge_kernels.relaxation.labels import PIXELS

_DARK_SHIFT = 0.3
"""Edge pixels lie on a step's bright side, so steps are put this many pixels to the crest's dark
side. It gains 0.005 in F. At 0.5, an edge that runs between two columns would waver over both."""
_POOLING = 8.0
"""The standard deviation, in pixels, of the window in which bands vote on the brighter side."""
_DB = 10 / math.log(10)
_MEAN, _RISE = np.array([[0.25, 0.5, 0.25], [-1, 0, 1]], np.float32)


class Fields(NamedTuple):
    """One tile's planes, with a pixel for every `step` of the image's."""

    box: Box
    """The tile's."""
    step: int
    planes: tuple[Floats, ...]
    gx: Floats
    gy: Floats
    missing: Bytes
    """255 at the tile's nodata, or `NO_HOLES`."""
    voids: Bytes
    """The same for the nodata where the planes know nothing. Contours run through the rest."""

    def place(self, window: Box) -> Window:
        """A window of the image, counted from where the planes start: on a multiple of `step`."""
        top, left = (start + start % self.step for start in (self.box.top, self.box.left))
        return window.top - top, window.left - left, window.bottom - top, window.right - left

    def voids_in(self, window: Box) -> Bytes:
        if not self.voids.size:
            return NO_HOLES
        return np.ascontiguousarray(self.voids[window.within(self.box).slices])

    def blank(self, layer: Bytes, window: Box, blocks: bool) -> None:
        """Put 255 at a window's nodata, or at the blocks that include any."""
        if not self.missing.size:
            return
        place = window.within(self.box)
        for down, across in PIXELS if blocks else PIXELS[:1]:
            holes = self.missing[down:, across:][place.slices]
            layer[..., : holes.shape[0], : holes.shape[1]] |= holes

    def cut(self, window: Box) -> list[Floats]:
        """The planes on a window's pixels. The first has NaN in voids and outside the tile."""
        planes = [steps.enlarge(plane, self.step, self.place(window)) for plane in self.planes]
        first, place = planes[0], window.within(self.box)
        inside = place & Box.whole(self.box.shape)
        rows, columns = inside.within(place).slices
        first[: rows.start] = first[rows.stop :] = np.nan
        first[:, : columns.start] = first[:, columns.stop :] = np.nan
        if self.voids.size:
            np.putmask(first[rows, columns], self.voids[inside.slices] > 0, np.nan)
        return planes


@dataclass(frozen=True)
class RestoredSteps:
    """The crests of the context method's gradient, as steps in deviations of the local noise."""

    evidence: facet.FacetEvidence
    least: float
    """Lower steps count as none."""
    mark = superposition.BESIDE

    @property
    def reach(self) -> int:
        pooled = self._pooling.size // 2 if self._fused else 0
        return self.evidence.reach + self._step * (max(steps.REACH, pooled + 1) + 2)

    @property
    def bytes_per_pixel(self) -> int:
        return self.evidence.bytes_per_pixel + self._fused * 28 // self._step**2

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.evidence.calibration

    def measure(self, samples: Samples) -> tuple[Process, Process]:
        """Measure signal and noise. The signal's variance is the gradient's where it makes steps.

        One window is enough: K is derived to tie at the threshold, whatever that variance is.
        """
        total, count = 0.0, 0
        for surface, window in zip(self.evidence.bands.surfaces, samples.aligned(), strict=False):
            size = self.evidence.respond(surface.sample(window)).size
            high = size[size > self.least]
            total, count = total + float(np.square(high, dtype=float).sum()), count + high.size
        return Process(max(total / max(count, 1) - 1, 1.0)), Process(1.0)

    def fields(self, tile: Tile) -> Fields:
        prepared = PreparedBands(tile, self.evidence.bands.surfaces, tile.box)
        unknown: Flags | np.bool_ = np.True_

        def respond(band: PreparedBand) -> Response:
            nonlocal unknown
            unknown = unknown & (np.isnan(band.values) if band.holes else np.False_)
            return self.evidence.respond(band)

        responses = map(respond, prepared)
        size, gx, gy = self._fuse(responses) if self._fused else next(responses)
        slope, bend = steps.differentiate(size, gx, gy)
        if self._fused:
            polarity.suppress_flips(gx, gy, bend)
        voids = missing = prepared.missing
        if missing.size and self._step == 2:
            voids = _among(missing, np.asarray(unknown), tile.box)
        return Fields(tile.box, self._step, (size, slope, bend), gx, gy, missing, voids)

    def steps(self, fields: Fields, window: Box) -> tuple[Floats, Floats]:
        """The window's steps, and the slope whose zeros place each between its two pixels."""
        size, slope, bend = fields.cut(window)
        return steps.restore(size, slope, bend, self.least, _DARK_SHIFT / self._step), slope

    def _fuse(self, responses: Iterator[Response]) -> Response:
        first, taps = next(responses), self._pooling
        votes = np.zeros((2, *first.size.shape), np.float32)

        def voting(response: Response) -> Response:
            energy = correlate(np.square(response.size), taps, taps, True)
            polarity.vote(votes, energy, response.gx, response.gy)
            return response

        fused = self.evidence.bands.fuse(map(voting, chain([first], responses)))
        polarity.follow(votes, fused.gx, fused.gy)
        return fused

    @property
    def _fused(self) -> bool:
        return len(self.evidence.bands.surfaces) > 1

    @property
    def _pooling(self) -> Floats:
        return gaussian(_POOLING / self._step)

    @property
    def _step(self) -> int:
        return self.evidence.bands.surfaces[0].step


@dataclass(frozen=True)
class RawPixels:
    """The differences of neighbouring pixels, in dB or in linear units."""

    bands: Bands
    mark = superposition.BRIGHT
    reach = 2
    bytes_per_pixel = 24

    @classmethod
    def build(cls, settings: Settings, samples: Samples) -> "RawPixels":
        if (count := len(samples.scene.bands)) > 1:
            raise InputError(
                f"quadruplets = 'pixels' tests one band, and the input has {count}:"
                " choose one with --band or --variable, or use quadruplets = 'steps'"
            )
        if settings.scale is not None or settings.tune:
            name = "tune" if settings.tune else f"scale = {settings.scale}"
            raise InputError(
                f"{name} needs quadruplets = 'steps': 'pixels' tests the image without smoothing"
            )
        return cls(Bands.measure(samples, 1, settings.looks))

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.bands.calibration

    def measure(self, samples: Samples) -> tuple[Process, Process]:
        """Measure signal and noise. The signal has what noise leaves of the image's moments."""
        leader = samples.leader
        surface = self.bands.surfaces[leader]
        variance = surface.variance * _to_units(surface) ** 2
        noise = Process(variance, surface.down.correlation, surface.across.correlation)
        images = [_in_units(surface.sample(window)) for window in samples.of_band(leader)]
        mean = _mean(images)
        signal = max(_mean([(x - mean) ** 2 for x in images]) - variance, variance / 100)

        def correlation(axis: int, of_noise: float) -> float:
            rise = _mean([np.diff(x, axis=axis) ** 2 for x in images]) / 2
            return min(max(1 - (rise - variance * (1 - of_noise)) / signal, 0.0), 0.99)

        return Process(signal, correlation(0, noise.down), correlation(1, noise.across)), noise

    def fields(self, tile: Tile) -> Fields:
        prepared = PreparedBands(tile, self.bands.surfaces, tile.box)
        (band,) = prepared
        filled = band.filled(_MEAN)
        gx, gy = correlate(filled, _MEAN, _RISE, False), correlate(filled, _RISE, _MEAN, False)
        return Fields(tile.box, 1, (_in_units(band),), gx, gy, prepared.missing, prepared.missing)

    def steps(self, fields: Fields, window: Box) -> tuple[Floats, Floats]:
        """The window's steps, and a slope of zero, which places each midway between its pixels."""
        (values,), unknown = fields.cut(window), np.float32(np.nan)
        differences = [np.diff(values, axis=axis, append=unknown) for axis in (0, 1)]
        return np.stack(differences), np.zeros(values.shape, np.float32)


def _among(missing: Bytes, cells: Flags, box: Box) -> Bytes:
    """The nodata of a box that lies in the marked pixels of its halved image."""
    out = missing.copy()
    for down, across in PIXELS:
        part = out[box.top % 2 + down :: 2, box.left % 2 + across :: 2]
        part *= cells[: part.shape[0], : part.shape[1]]
    return out


def _to_units(surface: Surface) -> float:
    return 1 / surface.gain if surface.linear else _DB


def _in_units(band: PreparedBand) -> Floats:
    return band.values * np.float32(_to_units(band.surface))


def _mean(arrays: list[Floats]) -> float:
    """The mean of the arrays' valid values, or 0 if there is none."""
    count = sum(np.count_nonzero(x == x) for x in arrays)
    return sum(float(np.nansum(x, dtype=float)) for x in arrays) / max(int(count), 1)
