"""Alves and Mascarenhas's method: Bayesian tests of 2×2 blocks, then relaxation of their labels."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from saredge.detectors import facet
from saredge.detectors.base import Layers
from saredge.detectors.relaxation_inputs import Fields, RawPixels, RestoredSteps
from saredge.detectors.relaxation_model import Model, Process, given_log_k
from saredge.detectors.thinning import Candidates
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
        for part in self._parts(tile.core):
            found = self._detect_part(fields, part)
            for name, layer in layers.items():
                layer[part.within(tile.core).slices] = found[name]
        return layers

    def history(self, tile: Tile) -> Doubles:
        """For each iteration from 0, sums on the core: labels changed, entropy, and blocks."""
        fields, totals = self.source.fields(tile), np.zeros((self.iterations + 1, 3))
        for part in self._parts(tile.core):
            steps, _ = self._steps(fields, part)
            labels, entropy = (planes[:, 1:, 1:] for planes in self._relax(steps, part, True))
            known = labels[0] != NODATA
            totals[1:, 0] += np.count_nonzero(labels[1:] != labels[:-1], axis=(1, 2))
            totals[:, 1] += entropy.sum(axis=(1, 2), dtype=float, where=known)
            totals[:, 2] += np.count_nonzero(known)
        return totals

    @property
    def _rim(self) -> int:
        """The blocks that hold a pixel reach one further, and so does each iteration."""
        return self.iterations + 1

    def _parts(self, core: Box) -> Iterator[Box]:
        """Pieces that are narrow enough to relax in the cache."""
        width = WIDTH + 1 - 2 * self._rim
        for top in range(core.top, core.bottom, _PART_ROWS):
            bottom = min(top + _PART_ROWS, core.bottom)
            for left in range(core.left, core.right, width):
                yield Box(top, left, bottom, min(left + width, core.right))

    def _steps(self, fields: Fields, part: Box) -> tuple[Floats, Floats]:
        rim = self._rim
        window = Box(part.top - rim, part.left - rim, part.bottom + rim, part.right + rim)
        return self.source.steps(fields, window)

    def _relax(self, steps: Floats, part: Box, record: bool) -> tuple[Bytes, Floats]:
        """The last labels of the blocks that touch a part; or all, with entropy, to record."""
        rows, columns = part.shape
        labels = np.empty((self.iterations + 1 if record else 1, rows + 1, columns + 1), np.uint8)
        entropy = np.empty(labels.shape if record else (0, 0, 0), np.float32)
        relax(steps, self.tests, self.scheme, self.iterations, labels, entropy)
        return labels, entropy

    def _detect_part(self, fields: Fields, part: Box) -> Layers:
        steps, slope = self._steps(fields, part)
        (labels,), _ = self._relax(steps, part, False)
        ridges, margin = superpose(
            labels, self.source.mark, steps, slope, fields.gx, fields.gy,
            fields.place(part)[:2], fields.step, self.threshold, self.unit,
        )  # fmt: skip
        names = [name for name in self.layers if name != "label"]
        packed = Candidates(part, ridges, fields.holes(part)).layers(margin, part, names)
        return packed | {"label": labels[1:, 1:]}
