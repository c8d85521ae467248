"""Alves and Mascarenhas's method: Bayesian tests of 2×2 blocks, then relaxation of their labels."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.gradient import facet
from saredge.detectors.gradient.thinning import Candidates
from saredge.detectors.relaxation.inputs import Fields, RawPixels, RestoredSteps
from saredge.detectors.relaxation.loose_ends import LooseEnds
from saredge.detectors.relaxation.model import Process, QuadrupletTests, SignalModel, given_log_k
from saredge.errors import InputError
from saredge.settings import Settings
from saredge_kernels.arrays import Bytes, Doubles, Floats
from saredge_kernels.codes import NODATA
from saredge_kernels.relaxation.iterate import WIDTH, relax
from saredge_kernels.relaxation.labels import SCHEMES
from saredge_kernels.relaxation.superposition import superpose

THRESHOLD = 3.7
"""The step, in noise deviations, that ties with no edge."""
DELTA = 1.6
"""Δ over that step. With K to match, F is level from 1.3 to 2."""
_LEAST = 0.65
"""Steps below this share of the threshold cost time, and change F by under 0.0001."""
_WIDEST_DELTA = 10_000
"""In posterior deviations. Beyond, float32 rounds the log odds by several units."""
_PART_ROWS = 512


def build(settings: Settings, samples: Samples) -> "Relaxation":
    iterations = 0 if settings.relaxation == "none" else settings.iterations
    threshold = THRESHOLD / math.sqrt(settings.sensitivity)
    source: RestoredSteps | RawPixels
    if settings.quadruplets == "pixels":
        source = RawPixels.build(settings, samples)
    else:
        source = RestoredSteps(facet.build(settings, samples), _LEAST * threshold)
    signal, noise = source.measure(samples)
    model = SignalModel(
        _overridden(signal, settings.signal_variance, settings.rho),
        _overridden(noise, settings.noise_variance, settings.noise_rho),
    )
    return Relaxation(
        source,
        _decision(model, threshold, settings),
        SCHEMES.index(settings.relaxation) if iterations else 0,
        iterations,
        LooseEnds.build(settings, iterations > 0 and settings.quadruplets == "steps"),
        settings.layers,
    )


def _decision(model: SignalModel, threshold: float, settings: Settings) -> QuadrupletTests:
    delta = settings.delta or DELTA * threshold * model.unit
    if not delta < _WIDEST_DELTA * (deviation := model.deviations.min()):
        raise InputError(
            f"delta = {delta:.3g} is over {_WIDEST_DELTA} times the uncertainty of a contrast"
            f" ({deviation:.3g}): check its units, and those of any variance given"
        )
    derived = model.tying_log_k(delta, threshold * model.unit)
    given = (k and k * settings.sensitivity for k in (settings.k, settings.k_straight))
    return QuadrupletTests(model, threshold, delta, given_log_k(derived, *given))


def _overridden(process: Process, variance: float | None, rho: tuple[float, ...] | None) -> Process:
    process = replace(process, down=rho[0], across=rho[-1]) if rho else process
    return replace(process, variance=variance) if variance else process


@dataclass(frozen=True)
class Relaxation:
    """The relaxation detector, calibrated on a scene."""

    source: RestoredSteps | RawPixels
    decision: QuadrupletTests
    scheme: int
    iterations: int
    ends: LooseEnds
    layers: tuple[str, ...]

    @property
    def halo(self) -> int:
        return self.source.reach + self._rim + self.ends.reach

    @property
    def bytes_per_pixel(self) -> int:
        return self.source.bytes_per_pixel

    @property
    def calibration(self) -> Mapping[str, Any]:
        return {**self.source.calibration, **self.decision.summary}

    def detect(self, tile: Tile) -> Layers:
        window = tile.core.grown(self.ends.reach, tile.image)
        frame, fields = _widened(window, self.ends.rim), self.source.fields(tile)
        framed = self._label(fields, window, frame)
        self.ends.tidy(framed)
        layers = {name: framed[name][tile.core.within(frame).slices].copy() for name in self.layers}
        for name, layer in layers.items():
            fields.blank(layer, tile.core, blocks=name == "label")
        return layers

    def _label(self, fields: Fields, window: Box, frame: Box) -> Layers:
        """The layers of a window before any joining, in a frame of nodata."""
        names = self.ends.layers.union(self.layers)
        layers = {name: np.full(frame.shape, NODATA, np.uint8) for name in names}
        for part in self._parts(window):
            for name, values in self._label_part(fields, part, names).items():
                layers[name][part.within(frame).slices] = values
        return layers

    def history(self, tile: Tile) -> Doubles:
        """For each iteration from 0, sums on the core: labels changed, entropy, and blocks."""
        fields, totals = self.source.fields(tile), np.zeros((self.iterations + 1, 3))
        for part in self._parts(tile.core):
            steps, _ = self.source.steps(fields, _widened(part, self._rim))
            labels, entropy = self._relax(steps, part, True)
            labels, entropy = labels[:, 1:, 1:], entropy[:, 1:, 1:]
            fields.blank(labels, part, blocks=True)
            known = labels[0] != NODATA
            totals[1:, 0] += np.count_nonzero(labels[1:] != labels[:-1], axis=(1, 2))
            totals[:, 1] += entropy.sum(axis=(1, 2), dtype=float, where=known)
            totals[:, 2] += np.count_nonzero(known)
        return totals

    @property
    def _rim(self) -> int:
        """How many pixels a label depends on: one for the pixel's blocks, and one an iteration."""
        return self.iterations + 1

    def _parts(self, core: Box) -> Iterator[Box]:
        """Cut a box into pieces that are narrow enough to relax in the cache."""
        width = WIDTH + 1 - 2 * self._rim
        for top in range(core.top, core.bottom, _PART_ROWS):
            for left in range(core.left, core.right, width):
                yield core & Box(top, left, top + _PART_ROWS, left + width)

    def _relax(self, steps: Floats, part: Box, record: bool) -> tuple[Bytes, Floats]:
        """The final labels of the blocks on a part; to `record`, each iteration's and entropy."""
        rows, columns = part.shape
        labels = np.empty((self.iterations + 1 if record else 1, rows + 1, columns + 1), np.uint8)
        entropy = np.empty(labels.shape if record else (0, 0, 0), np.float32)
        relax(steps, self.decision.tests, self.scheme, self.iterations, labels, entropy)
        return labels, entropy

    def _label_part(self, fields: Fields, part: Box, names: Collection[str]) -> Layers:
        steps, slope = self.source.steps(fields, _widened(part, self._rim))
        (labels,), _ = self._relax(steps, part, False)
        ridges, margin = superpose(
            labels, self.source.mark, steps, slope, fields.gx, fields.gy,
            fields.place(part)[:2], fields.step, self.decision.threshold, self.decision.model.unit,
        )  # fmt: skip
        packed = [name for name in names if name != "label"]
        layers = Candidates(part, ridges, fields.voids_in(part)).layers(margin, part, packed)
        return layers | {"label": labels[1:, 1:]} if "label" in names else layers


def _widened(box: Box, rim: int) -> Box:
    return Box(box.top - rim, box.left - rim, box.bottom + rim, box.right + rim)
