"""Haralick and Lee's context detector: each pixel's evidence, weighed by its best paths."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from saredge.core.detector import SWEEPS, Detector, Frame, Layers, Seam, Sweep
from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Tile
from saredge.detectors.context import cubic, learned
from saredge.detectors.context.sweeps import TileSweeps
from saredge.detectors.gradient import facet
from saredge.detectors.gradient.evidence import Evidence
from saredge.detectors.gradient.thinning import Candidates
from saredge.settings import Settings
from saredge_kernels.arrays import Floats
from saredge_kernels.context.paths import Rule, local_ratio, log_odds

SOURCES: dict[str, Callable[[Settings, Samples], Evidence]] = {
    "learned": learned.build,
    "facet": facet.build,
    "cubic": cubic.build,
}


def build(settings: Settings, samples: Samples) -> Detector:
    """Calibrate the chosen evidence, and add the paths unless the context is off."""
    assert settings.chosen_evidence
    evidence = SOURCES[settings.chosen_evidence](settings, samples)
    decision = evidence.decision
    usual = decision.offset if settings.context else decision.lone_offset
    offset = usual if settings.decision_offset is None else settings.decision_offset
    common = evidence, settings.layers, math.log(settings.sensitivity), offset
    if not settings.context:
        return Local(*common)
    prior = settings.prior or decision.prior
    edge = Rule(True, settings.clamp_min, settings.clamp_max, settings.power)
    # Against no-edge paths that lie at their floor, a start of 1 marks the rim of any nodata.
    alone = (edge._replace(start=edge.floor),)
    rules = (edge, edge._replace(edge=False)) if decision.no_edge_paths else alone
    run_in = _run_in(prior, edge) if settings.run_in is None else settings.run_in
    return Context(*common, prior, rules, run_in)


def _run_in(prior: float, rule: Rule) -> int:
    """Enough pixels for a sweep to forget its start almost everywhere, so that repairs are rare.

    The clamps' span is what must be forgotten, and a high prior flattens the ratios that do it.
    """
    return min(math.ceil(math.log(rule.ceiling / rule.floor) * (8 + 40 * prior)), 512)


@dataclass(frozen=True)
class Local:
    """The evidence alone, with the context switched off."""

    evidence: Evidence
    layers: tuple[str, ...]
    boost: float
    """Added to each log likelihood ratio."""
    offset: float

    @property
    def halo(self) -> int:
        return self.evidence.reach

    @property
    def bytes_per_pixel(self) -> int:
        return self.evidence.bytes_per_pixel

    @property
    def calibration(self) -> Mapping[str, Any]:
        return self.evidence.calibration

    def detect(self, tile: Tile) -> Layers:
        found = self._candidates(tile, tile.core)
        return found.layers(found.ridges.value - np.float32(self.offset), tile.core, self.layers)

    def _candidates(self, tile: Tile, window: Box) -> Candidates:
        found = self.evidence.candidates(tile, window)
        if self.boost:
            found.ridges.value[:] += np.float32(self.boost)
        return found


@dataclass(frozen=True)
class Context(Local):
    """The evidence times the best edge paths from above and below, against the no-edge paths."""

    prior: float
    rules: tuple[Rule, ...]
    """The edge state's, then the no-edge state's if its paths are run."""
    run_in: int

    @property
    def halo(self) -> int:
        return self.evidence.reach + self.run_in + 1

    def detect(self, tile: Tile) -> Layers:
        return self._run(tile, {}, traced=False)[0]

    def trace(self, tile: Tile, given: Mapping[Sweep, Frame]) -> tuple[Layers, dict[Sweep, Seam]]:
        return self._run(tile, given, traced=True)

    def _run(
        self, tile: Tile, given: Mapping[Sweep, Frame], traced: bool
    ) -> tuple[Layers, dict[Sweep, Seam]]:
        found = self._candidates(tile, tile.core.grown(self.run_in + 1, tile.image))
        log_ratio, seams = found.ridges.value, {}
        ratios = [local_ratio(log_ratio, self.prior, rule.edge) for rule in self.rules]
        contexts = [np.ones_like(log_ratio) for _ in self.rules]
        paths = TileSweeps(found, tile.core, self.rules)
        for sweep in SWEEPS:
            paths.start(sweep, given.get(sweep))
            part = tile.core.grown(0 if sweep in given else self.run_in, tile.image)
            paths.run(part, ratios, contexts)
            if traced:
                seams[sweep] = paths.seam()
        return found.layers(self._margin(log_ratio, contexts), tile.core, self.layers), seams

    def _margin(self, log_ratio: Floats, contexts: list[Floats]) -> Floats:
        """Where the no-edge paths are not run, they lie at their floor from either side."""
        margin = contexts[0]
        margin /= contexts[1] if contexts[1:] else np.float32(self.rules[0].floor ** 2)
        log_odds(log_ratio, margin, self.offset)
        return margin
