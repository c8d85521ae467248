"""An estimate of F that needs no truth.

Each thinned edge pixel gets the probability that it matches a true one, from what the image shows
along its best path. The image alone gives the expected number of true pixels.
"""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saredge.core.geometry import Box
from saredge.products.evaluation.direction_map import DirectionMap, pixels_of
from saredge.products.evaluation.gradients import View, normals_of
from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.contours.skeleton import thinned
from saredge_kernels.evaluation import coherence, perceptron, slopes

WEIGHTS = Path(__file__).with_name("score.json")
_PEELS = 8
_RADIUS = 6
_ASIDE = (2, 3, 4)
"""For each scale, how far to either side of a pixel the gradient is compared with its own."""
REACH = _PEELS + 2 * _RADIUS + 1
"""How far a pixel's probability looks in the edge map."""
IMAGE_REACH = 2 * _RADIUS + max(_ASIDE)
"""How far it looks in the image's slopes."""
_OWN = 12
"""How many features a pixel has, before their means along its path."""
_VISIBLE = {"middle": 4.5, "coarse": 4.0}
"""At each of the wider scales, the height from which a peak of the gradient counts as an edge."""
_HIDDEN = 1.15
"""True pixels for each such peak, on simulated fields: junctions hide some."""
_CLEAR = 5.0
_LUCKY_STRETCH, _LUCKY_SHARE = 10, 4e-5
"""Pure speckle seldom has more peaks above `_CLEAR` than this many, plus this share."""
UNIT = 1 << 20
"""Fractions are summed as multiples of 1/UNIT, so that their order cannot matter."""


class ScoreModel(NamedTuple):
    """Constants fitted on simulated scenes."""

    hidden: Floats
    """A row for each feature and one for the bias."""
    output: Floats


@cache
def model() -> ScoreModel:
    stored = json.loads(WEIGHTS.read_text())
    return ScoreModel(*(np.array(stored[name], np.float32) for name in ScoreModel._fields))


def estimate_f(totals: Counter[str], seen: float = 0) -> float:
    """2 × matched/(found + true), with expected counts for the unknown ones.

    `totals` are the sums of `census`, of the `edges` and `valid` pixels, and of their `quality`.
    `seen` is how many true pixels are known to show, from another map of the image.
    """
    right = totals["quality"] / UNIT
    true = max(right, _HIDDEN * max(seen, *(totals[scale] for scale in _VISIBLE)))
    return structure(totals) * 2 * right / max(totals["edges"] + true, 1)


def structure(totals: Counter[str]) -> float:
    """From 0 to 1, how sure it is that the image holds any edge.

    Pixel by pixel, the luckiest stretch of pure speckle looks like a faint edge. Without this
    factor a map of that stretch alone scored 0.8.
    """
    clear, by_chance = totals["clear"], _LUCKY_STRETCH + _LUCKY_SHARE * totals["valid"]
    return clear**2 / (clear**2 + by_chance**2)


def fixed(fractions: Floats) -> int:
    return int((fractions * np.float32(UNIT)).astype(np.int64).sum())


def quality(edges: Bytes, box: Box, view: View) -> Floats:
    """Each pixel's chance of a match, for the layer in `box`: 0 unless thinning leaves it."""
    pixels, table = features(edges, box, view)
    chances = np.zeros(edges.shape, np.float32)
    chances[pixels] = perceptron.logistic(table, model().hidden, model().output)
    return chances


def features(edges: Bytes, box: Box, view: View) -> tuple[tuple[Longs, Longs], Floats]:
    """For each thinned pixel: the slopes, the shape of its path, and the means of both along it."""
    rows, columns = pixels = pixels_of(thinned(edges == 1, _PEELS))
    place = rows + box.top, columns + box.left
    vectors = view.vectors(*place)
    normals = normals_of(vectors)
    chart = DirectionMap.draw(edges, pixels, slopes.direction_codes(*normals), _RADIUS + 1)
    centres = chart.places(*pixels)
    paths = chart.paths(centres, _RADIUS)
    table = np.empty((len(centres), 2 * _OWN), np.float32)
    for k, (slope, here, aside) in enumerate(zip(view.slopes, vectors, _ASIDE, strict=True)):
        table[:, 3 * k : 3 * k + 3] = slope.profile(*place, here, normals, aside)
    table[:, 9] = (paths.ring[:, 0] + paths.ring[:, 1]) / np.float32(2 * _RADIUS)
    table[:, 10] = np.sqrt(paths.value[:, 0] * paths.value[:, 1])
    table[:, 11] = 1 - coherence.thinness(*chart.flat, centres, paths)[0]
    number = np.empty(chart.codes.size, np.int32)
    number[centres] = np.arange(len(centres))
    coherence.path_means(table, _OWN, number, centres, paths)
    return pixels, table


def census(view: View, window: Box, missing: Bytes) -> Counter[str]:
    """How many of the window's pixels are visible peaks at each scale, and clear ones at any."""
    counts = Counter[str]()
    for slope, (name, level) in zip(view.slopes[1:], _VISIBLE.items(), strict=True):
        sizes = slope.peaks(window, missing, level)
        counts.update({name: len(sizes), "clear": int(np.count_nonzero(sizes > _CLEAR))})
    return counts
