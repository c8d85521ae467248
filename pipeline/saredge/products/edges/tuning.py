"""Calibrates a detector on a scene, and tunes it by the paper's feedback loop if asked."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from saredge import detectors
from saredge.core.detector import Detector
from saredge.core.geometry import Box
from saredge.core.sampling import Samples, search_valid
from saredge.core.scene import Scene, Tile
from saredge.products.evaluation import score as belief
from saredge.products.evaluation.reference import Reference, View
from saredge.settings import Settings
from saredge.settings.evaluation import BORDER
from saredge_kernels.imaging.filters import mark_nodata

SENSITIVITIES = tuple(round(2 ** (k / 4), 3) for k in range(-16, 17))
SCALES = (None, 1.5, 2.2, 3.2, 4.5, 6.5)
LEAST_GAIN = 0.015
"""A smaller gain over the defaults is within the score's own error."""
MOST_FALSE = 2e-4
"""The share of a featureless scene that may be marked."""
_MARGIN = 32
"""Read round each window, so that its rim is no image border. A multiple of the noise blocks."""
_MOST_WINDOWS = 24


class Candidate(NamedTuple):
    """A pair of settings to try."""

    sensitivity: float
    scale: float | None


class Trial(NamedTuple):
    """How a candidate did on the sample windows."""

    score: float
    totals: Counter[str]

    @property
    def marked(self) -> float:
        """The share of valid pixels that it marks."""
        return self.totals["edges"] / max(self.totals["valid"], 1)


def calibrate(scene: Scene, settings: Settings) -> tuple[Detector, dict[str, Any]]:
    """The settings' detector, fixed on the scene's sample windows, and a JSON record of that."""
    if settings.tune:
        detector, record = _tune(scene, settings)
    else:
        detector, record = detectors.build(settings, Samples(scene)), {}
    return detector, json.loads(json.dumps({**detector.calibration, **record}))


def _tune(scene: Scene, settings: Settings) -> tuple[Detector, dict[str, Any]]:
    """Choose the sensitivity and scale whose edges score best. One off its default stays."""
    trials = Trials(settings, scene)
    start = Candidate(settings.sensitivity, settings.scale)
    free = SENSITIVITIES if start.sensitivity == 1 else (start.sensitivity,)
    scales = SCALES if start.scale is None and trials.scale_matters else (start.scale,)
    if trials.featureless:
        best = _quiet(trials, free, start)
    else:
        best = max((_climb(trials, free, scale) for scale in scales), key=trials.score)
        best = best if trials.score(best) - trials.score(start) >= LEAST_GAIN else start
    record = best._asdict() | {
        "score": round(trials.score(best), 4),
        "default_score": round(trials.score(start), 4),
    }
    return trials.build(best, settings.layers), {"tuning": record}


def _climb(trials: "Trials", sensitivities: tuple[float, ...], scale: float | None) -> Candidate:
    """Walk uphill from the middle of the range, in double steps and then single ones."""
    choices = [Candidate(sensitivity, scale) for sensitivity in sensitivities]
    here = len(choices) // 2
    while not trials.outcome(choices[here]).marked and here + 2 < len(choices):
        here += 2
    for stride in (2, -2, 1, -1):
        while 0 <= here + stride < len(choices):
            if trials.score(choices[here + stride]) <= trials.score(choices[here]):
                break
            here += stride
    return choices[here]


def _quiet(trials: "Trials", sensitivities: tuple[float, ...], start: Candidate) -> Candidate:
    """The nearest setting to the start that leaves a featureless scene unmarked."""
    lower = [
        Candidate(each, start.scale) for each in sensitivities[::-1] if each <= start.sensitivity
    ]
    return next((each for each in lower if trials.outcome(each).marked <= MOST_FALSE), lower[-1])


class _Window(NamedTuple):
    """A sample window with its margin, as an image of its own."""

    tile: Tile
    inner: Box
    scored: Box
    view: View
    census: Counter[str]


class Trials:
    """Scores candidates on the scene's sample windows, each once."""

    def __init__(self, settings: Settings, scene: Scene) -> None:
        self._settings, self._samples = settings, Samples(scene)
        self._windows = list(_read_windows(scene, Reference.measure(self._samples)))
        self._census = sum((window.census for window in self._windows), Counter[str]())
        self._outcomes: dict[Candidate, Trial] = {}

    @property
    def featureless(self) -> bool:
        return belief.structure(self._census) < 0.5

    @property
    def scale_matters(self) -> bool:
        """Whether to search `scale`. The network chooses its own, and the cubic facet has none."""
        return self._settings.chosen_evidence in (None, "facet")

    def build(self, choice: Candidate, layers: tuple[str, ...]) -> Detector:
        settings = self._settings.model_copy(update=choice._asdict() | {"layers": layers})
        return detectors.build(settings, self._samples)

    def score(self, choice: Candidate) -> float:
        return self.outcome(choice).score

    def outcome(self, choice: Candidate) -> Trial:
        if choice not in self._outcomes:
            self._outcomes[choice] = self._run(self.build(choice, ("edges",)))
        return self._outcomes[choice]

    def _run(self, detector: Detector) -> Trial:
        totals = self._census.copy()
        for window in self._windows:
            edges = detector.detect(window.tile)["edges"]
            quality = belief.quality(edges, window.tile.box, window.view)
            totals += belief.tally(edges, quality, window.scored)
            totals["edges"] += int(np.count_nonzero(edges[window.inner.slices] == 1))
        return Trial(belief.estimate_f(totals), totals)


def _read_windows(scene: Scene, reference: Reference) -> Iterator[_Window]:
    """The first sample windows that hold valid pixels, until they hold enough."""
    for core, _ in islice(search_valid(scene), _MOST_WINDOWS):
        source = scene.tile(core, _MARGIN)
        box = core.grown(_MARGIN, scene.shape)
        bands = [np.array(band[box.within(source.box).slices]) for band in source.bands]
        inner = core.within(box)
        missing = np.bitwise_and.reduce([mark_nodata(band[inner.slices]) for band in bands])
        valid = missing.size - int(np.count_nonzero(missing))
        tile = Tile.whole(*bands)
        view = reference.view(tile, tile.box)
        scored = belief.scored_part(core, scene.shape, BORDER).within(box)
        yield _Window(tile, inner, scored, view, belief.census(view, scored) + Counter(valid=valid))
