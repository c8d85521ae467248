"""The detectors as the papers set them, and the papers' two ways to choose a threshold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from saredge.api import detect
from saredge.products.evaluation.evaluate import evaluate
from saredge.products.evaluation.report import Evaluation
from saredge_kernels.arrays import Doubles, Flags

_BISECTIONS = 10


@dataclass(frozen=True)
class Contender:
    """Settings, bar the threshold."""

    settings: Mapping[str, Any]

    def but(self, **changes: Any) -> "Contender":
        return Contender({**self.settings, **changes})

    def run(self, image: Doubles, level: float) -> xr.Dataset:
        """Detect at a level from 0, the highest threshold, to 1, the lowest."""
        if "method" in self.settings:
            threshold = {"sensitivity": 0.03 * 3000**level}
        else:
            threshold = {"decision_offset": 30 - 36 * level}
        return detect(image, units="linear", **self.settings, **threshold)


CONTEXT = Contender({"window": 5})
ZERO_CROSSING = Contender({"method": "zero-crossing", "window": 5, "thin": False})


class Trial(NamedTuple):
    level: float
    edges: Flags
    measures: Evaluation


def mask(result: xr.Dataset) -> Flags:
    return np.asarray(result.edges.values == 1)


def judged(result: xr.Dataset, image: Doubles, truth: Flags) -> Evaluation:
    return evaluate(result, image, truth, units="linear", tolerance=1.5, border=0, workers=1)


def most_coherent(trials: Iterable[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.measures.paper_score)


def sweep(contender: Contender, image: Doubles, truth: Flags) -> list[Trial]:
    """Falling thresholds, from the one that marks nine tenths as many pixels as the truth.

    Without that floor, a few pixels in a row would be the most coherent map.
    """
    least = balanced(contender, image, lambda found: found.sum() - 0.9 * truth.sum())
    trials = []
    for level in np.linspace(least, min(least + 0.2, 1), 8).tolist():
        result = contender.run(image, level)
        trials.append(Trial(level, mask(result), judged(result, image, truth)))
    return trials


def balanced(contender: Contender, image: Doubles, excess: Callable[[Flags], float]) -> float:
    """The lowest level at which `excess`, which rises as edges are added, reaches 0."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if excess(mask(contender.run(image, middle))) < 0 else (low, middle)
        )
    return high
