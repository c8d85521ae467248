"""An estimate of F that needs no truth.

Each thinned edge pixel gets the probability that it matches a true one, from what the image shows
along its best path. The image alone gives the expected number of true pixels.
"""

import json
from collections import Counter
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.products.evaluation.direction_map import DirectionMap, pixels_of
from saredge.products.evaluation.gradients import normals_of
from saredge.products.evaluation.reference import NEAR, View, gathered
from saredge_kernels.arrays import Bytes, Floats, Longs
from saredge_kernels.contours.skeleton import thinned
from saredge_kernels.evaluation import coherence, perceptron, slopes

WEIGHTS = Path(__file__).with_name("score.json")
_PEELS = 8
_RADIUS = 6
_ASIDE = (2, 3, 4)
"""For each scale, how far to either side of a pixel the gradient is compared with its own."""
REACH = 2 * _RADIUS + max(_PEELS + NEAR, *_ASIDE)
"""How far a pixel's probability looks in the edge map, the slopes and the odds."""
_OWN = 20
"""How many features a pixel has, before their means along its path: a multiple of 4."""
_HIDDEN = 1.14
"""True pixels for each that the learned evidence expects, on simulated scenes."""
_CLEAR = 1.0
_LUCKY_STRETCH, _LUCKY_SHARE = 10, 4e-5
"""Pure speckle seldom has more log odds above `_CLEAR` than this many, plus this share."""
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


def estimate_f(totals: Counter[str]) -> float:
    """2 × matched/(found + true), with expected counts for the unknown ones.

    `totals` are the sums of `census` and `tally`, and the count of `valid` pixels.
    """
    right = totals["right"] / UNIT
    true = max(right, _HIDDEN * totals["expected"] / UNIT)
    return structure(totals) * 2 * right / max(totals["scored"] + true, 1)


def scored_part(core: Box, image: Shape, border: int) -> Box:
    """The part of a core that counts: like F, the score leaves out the image's border."""
    top, left = min(max(core.top, border), core.bottom), min(max(core.left, border), core.right)
    bottom, right = min(core.bottom, image[0] - border), min(core.right, image[1] - border)
    return Box(top, left, max(bottom, top), max(right, left))


def tally(edges: Bytes, chances: Floats, part: Box) -> Counter[str]:
    """How many edge pixels a part of the layer holds, and how many are expected to match."""
    found = edges[part.slices] == 1
    return Counter(scored=int(np.count_nonzero(found)), right=fixed(chances[part.slices][found]))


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
    """For each thinned pixel: the slopes, its path's shape, the odds, and their means along it."""
    thin = thinned(edges == 1, _PEELS)
    rows, columns = pixels = pixels_of(thin)
    place = rows + box.top, columns + box.left
    vectors = view.gradients.vectors(*place)
    normals = normals_of(vectors)
    chart = DirectionMap.draw(edges, pixels, slopes.direction_codes(*normals), _RADIUS + 1)
    centres = chart.places(*pixels)
    paths = chart.paths(centres, _RADIUS)
    table = np.empty((len(centres), 2 * _OWN), np.float32)
    scales = zip(view.gradients.slopes, vectors, _ASIDE, strict=True)
    for k, (slope, here, aside) in enumerate(scales):
        table[:, 3 * k : 3 * k + 3] = slope.profile(*place, here, normals, aside)
    table[:, 9] = (paths.ring[:, 0] + paths.ring[:, 1]) / np.float32(2 * _RADIUS)
    table[:, 10] = np.sqrt(paths.value[:, 0] * paths.value[:, 1])
    table[:, 11] = 1 - coherence.thinness(*chart.flat, centres, paths)[0]
    odds = view.odds.near(*place)
    for k, greatest in enumerate((odds[0], odds[:5].max(axis=0), odds.max(axis=0))):
        table[:, 12 + 2 * k], table[:, 13 + 2 * k] = greatest, _chances(greatest)
    # A true pixel matches only one, so it matters how many of each kind are near.
    table[:, 18] = reduce(np.add, _chances(odds))
    table[:, 19] = gathered(np.pad(thin, NEAR), *pixels).sum(axis=0)
    number = np.empty(chart.codes.size, np.int32)
    number[centres] = np.arange(len(centres))
    coherence.path_means(table, _OWN, number, centres, paths)
    return pixels, table


def census(view: View, box: Box) -> Counter[str]:
    """How many true pixels the learned evidence expects in a box, and how many are clear."""
    odds = view.odds.within(box)
    return Counter(expected=fixed(_chances(odds)), clear=int(np.count_nonzero(odds > _CLEAR)))


def _chances(log_odds: Floats) -> Floats:
    """A smooth step from 0 to 1, close to the logistic function, whose bits never vary."""
    half = log_odds / np.float32(2)
    rise = half * (1 + half * half / np.float32(6))
    return np.asarray((1 + rise / np.sqrt(1 + rise * rise)) / np.float32(2))
