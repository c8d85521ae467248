"""Alves and Mascarenhas's method: Bayesian tests of 2×2 blocks, then relaxation of their labels."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from saredge.detectors import facet
from saredge.detectors.base import Layers
from saredge.detectors.relaxation_inputs import Fields, RawPixels, RestoredSteps
from saredge.detectors.relaxation_model import Model, Process, given_log_k
from saredge.detectors.thinning import NO_HOLES, Candidates
from saredge.geometry import Box
from saredge.sampling import Samples
from saredge.scene import Tile
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Doubles, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.labels import SCHEMES
from saredge_kernels.quadruplets import Tests
from saredge_kernels.relaxation import WIDTH, relax
from saredge_kernels.superposition import superpose

THRESHOLD, LONE_THRESHOLD = 3.9, 3.6
"""The step, in noise deviations, that ties with no edge: with relaxation and without."""
DELTA = 1.5
"""Δ over the contrast that a step at the threshold suggests."""
_PART_ROWS = 512


def build(settings: Settings, samples: Samples) -> "Relaxation":
    iterations = 0 if settings.relaxation == "none" else settings.iterations
    deviations = (THRESHOLD if iterations else LONE_THRESHOLD) / math.sqrt(settings.sensitivity)
    source = (
        RawPixels.build(settings, samples)
        if settings.quadruplets == "pixels"
        else RestoredSteps(facet.build(settings, samples), deviations / 2)
    )
    signal, noise = source.measure(samples)
    model = Model(
        _overridden(signal, settings.signal_variance, settings.rho),
        _overridden(noise, settings.noise_variance, settings.noise_rho),
    )
    threshold = deviations * model.unit
    delta = settings.delta or DELTA * float(model.means(threshold).max())
    given = (k and k * settings.sensitivity for k in (settings.k, settings.k_straight))
    log_k = given_log_k(model.tying_log_k(delta, threshold), *given)
    calibration = {**source.calibration, "model": asdict(model), "delta": delta}
    calibration["log_k"] = log_k.tolist()
    scheme = SCHEMES.index(settings.relaxation) if iterations else 0
    tests = model.tests(delta, log_k)
    return Relaxation(
        source, tests, scheme, iterations, deviations, model.unit, settings.layers, calibration
    )


def _overridden(process: Process, variance: float | None, rho: tuple[float, ...] | None) -> Process:
    process = replace(process, down=rho[0], across=rho[-1]) if rho else process
    return replace(process, variance=variance) if variance else process


class _Part(NamedTuple):
    """A piece of a tile that is narrow enough to relax in the cache."""

    core: Box
    steps: Floats
    """Over the core and a rim, with NaN outside the image."""
    slope: Floats


@dataclass(frozen=True)
class Relaxation:
    """The calibrated method."""

    source: RestoredSteps | RawPixels
    tests: Tests
    scheme: int
    iterations: int
    threshold: float
    """In noise deviations."""
    unit: float
    """A noise deviation, in the units of the steps."""
    layers: tuple[str, ...]
    calibration: Mapping[str, Any]

    @property
    def halo(self) -> int:
        return self.source.reach + self._rim

    @property
    def bytes_per_pixel(self) -> int:
        return self.source.bytes_per_pixel

    def detect(self, tile: Tile) -> Layers:
        fields = self.source.fields(tile)
        layers = {name: np.empty(tile.core.shape, np.uint8) for name in self.layers}
        for part in self._parts(tile, fields):
            found = self._pack(part, tile, fields)
            for name, layer in layers.items():
                layer[part.core.within(tile.core).slices] = found[name]
        return layers

    def history(self, tile: Tile) -> Doubles:
        """For each iteration from 0: labels changed, entropy in bits, and blocks, summed on the core."""
        totals = np.zeros((self.iterations + 1, 3))
        for part in self._parts(tile, self.source.fields(tile)):
            labels, entropy = (planes[:, 1:, 1:] for planes in self._relax(part, record=True))
            known = labels[0] != NODATA
            totals[1:, 0] += np.count_nonzero(labels[1:] != labels[:-1], axis=(1, 2))
            totals[:, 1] += entropy.sum(axis=(1, 2), dtype=float, where=known)
            totals[:, 2] += np.count_nonzero(known)
        return totals

    @property
    def _rim(self) -> int:
        """A pixel lies in blocks that reach 1 further, as does each iteration. 1 more is rough."""
        return self.iterations + 2

    def _parts(self, tile: Tile, fields: Fields) -> Iterator[_Part]:
        whole, rim = tile.core, self._rim
        width = WIDTH + 1 - 2 * rim
        for top in range(whole.top, whole.bottom, _PART_ROWS):
            bottom = min(top + _PART_ROWS, whole.bottom)
            for left in range(whole.left, whole.right, width):
                core = Box(top, left, bottom, min(left + width, whole.right))
                window = core.grown(rim, tile.image)
                steps, slope = self.source.steps(fields, window, _holes(fields, tile, window))
                yield _Part(core, *(self._padded(x, core, window) for x in (steps, slope)))

    def _padded(self, planes: Floats, core: Box, window: Box) -> Floats:
        """With NaN for the part of the rim that lies outside the image."""
        rim = self._rim
        full = Box(core.top - rim, core.left - rim, core.bottom + rim, core.right + rim)
        if window == full:
            return planes
        padded = np.full((*planes.shape[:-2], *full.shape), np.nan, np.float32)
        padded[(..., *window.within(full).slices)] = planes
        return padded

    def _relax(self, part: _Part, record: bool = False) -> tuple[Bytes, Floats]:
        """The labels of the blocks that touch the core; every iteration's, with entropy, to record."""
        rows, columns = part.core.shape
        labels = np.empty((self.iterations + 1 if record else 1, rows + 1, columns + 1), np.uint8)
        entropy = np.empty(labels.shape if record else (0, 0, 0), np.float32)
        relax(part.steps, self.tests, self.scheme, self.iterations, labels, entropy)
        return labels, entropy

    def _pack(self, part: _Part, tile: Tile, fields: Fields) -> Layers:
        (labels,), core = self._relax(part)[0], part.core
        place = core.within(fields.box)
        ridges, margin = superpose(
            labels, self.source.mark, part.steps, part.slope, fields.gx, fields.gy,
            (place.top, place.left), fields.step, self.threshold, self.unit,
        )  # fmt: skip
        found = Candidates(core, ridges, np.ascontiguousarray(_holes(fields, tile, core)))
        packed = found.layers(margin, core, [name for name in self.layers if name != "label"])
        return packed | {"label": labels[1:, 1:]}


def _holes(fields: Fields, tile: Tile, window: Box) -> Bytes:
    return fields.missing[window.within(tile.box).slices] if fields.missing.size else NO_HOLES
