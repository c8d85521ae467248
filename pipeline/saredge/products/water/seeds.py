"""Seeds: the regions that are certainly water. A scene without one has no water.

The constants were chosen on simulated scenes and by the look of unlabelled ones. All but
`WATER_DB`, `LAND_DB` and `_FOREST_DB` are differences, so an image need not be calibrated.
"""

import numpy as np

from saredge.products.water.steps import Steps
from saredge_kernels.arrays import Doubles, Flags

WATER_DB, LAND_DB = -16.0, -14.0
"""In calibrated backscatter, water usually lies below the first, and land above the second."""
_FOREST_DB = -10.5, -4.0
"""Forest, which is as featureless as water and darker than a town, lies in this range. There,
width is no sign of water."""
_LEAST_SCORE, _LEAST_DEPTH = 3.3, 3.5
_WIDTH_WEIGHT, _WATER_BONUS = 0.8, 0.7
_SHORT = 20
"""A border of this length shows half of its step: a shorter one may be chance."""
_GUSTY_WIDTH, _OPEN_WIDTH = 60, 100
_LEAST_ISLAND_STEP, _LEAST_ISLAND_AREA = 7.0, 64


def find_seeds(steps: Steps, leniency: float, gusty: bool = False) -> tuple[Flags, Doubles]:
    """Flag the seeds, and give each region's depth: the dB by which it is darker than land.

    A region scores its depth, in units of the usual step between fields, and more if it is wider
    than most. A pond thus needs 6 to 8 dB, and a sea under 4. Regions that are `gusty` were merged
    across steps that fields have too, so only wide ones beside much brighter ground count.
    """
    depth, power = _depth(steps), steps.regions.mean_db
    width = np.clip(steps.width / np.clip(np.median(steps.width), 10, 30), 1, 8)
    like_water = (power < WATER_DB) & (power + depth > LAND_DB)
    like_forest = (_FOREST_DB[0] < power) & (power < _FOREST_DB[1])
    score = depth / _usual_step(steps) + _WIDTH_WEIGHT * np.log(width) * ~like_forest
    score += _WATER_BONUS * like_water + 0.4 * leniency
    deep = (score > _LEAST_SCORE) & (depth > _LEAST_DEPTH) & ~_is_shore(steps)
    if gusty:
        land = steps.upward(steps.area[steps.bright] / steps.length)
        return deep & (steps.width > _GUSTY_WIDTH) & (3 * land > steps.area), depth
    rise, like_land = _rise_to_islands(steps), (power > WATER_DB) & (power < _FOREST_DB[1])
    open_sea = (steps.width > _OPEN_WIDTH) & ~like_land & (rise > 0)
    return deep | open_sea, np.where(open_sea, rise, depth)


def _depth(steps: Steps) -> Doubles:
    """The mean of two views: the step up to the brighter neighbours, and to the ground nearby.

    The first alone misses a shore that rises gently, and overrates a field among bright ones.
    """
    shore = steps.upward(1.0)
    ground = steps.nearby(steps.level[steps.bright] - np.minimum(steps.step, 3) / 3, 1.0)
    below_ground = steps.around(ground) - steps.level
    return (steps.upward(steps.step) + below_ground * shore) / (2 * (shore + _SHORT))


def _usual_step(steps: Steps) -> Doubles:
    """For each region, the mean step between the scene's clearly brighter ones.

    A large mean is discounted, since the shores of other water add to it.
    """
    lower = steps.level[steps.dark]
    bins, own = (
        np.floor(4 * (v - steps.level.min())).astype(int) for v in (lower, steps.level + 1.5)
    )
    total, length = (
        np.bincount(bins, weights, own.max() + 1)[::-1].cumsum()[::-1][own]
        for weights in (steps.step * steps.length, steps.length)
    )
    usual = (total + 1.5 * 200) / (length + 200)  # few borders say little
    return np.asarray(np.interp(usual, (1.8, 2.3, 3, 4.5), (1.8, 2.3, 2.3, 2.8)))


def _is_shore(steps: Steps) -> Flags:
    """Whether a region stands out more as the shore of darker ones than as dark itself.

    A darker region counts by the share of its shore that this one makes up. Forest round a lake
    is then a shore, and a windy sea beside a calm one is not.
    """
    share = steps.length / steps.upward(1.0)[steps.dark]
    return steps.downward(share * steps.step**2) >= steps.upward(steps.step**2)


def _rise_to_islands(steps: Steps) -> Doubles:
    """The step up to the brightest region within two borders, or 0 if that is no island.

    Reefs and surf can hide the step at an island's shore. It must exceed the step down to darker
    regions, which are then slicks, not lakes.
    """
    peak = np.where(steps.area >= _LEAST_ISLAND_AREA, steps.level, -np.inf)
    for _ in range(2):
        np.maximum.at(peak, steps.dark, peak[steps.bright])
    fall = steps.downward(steps.step) / (steps.downward(1.0) + _SHORT)
    rise = peak - steps.level
    return np.where(rise > np.maximum(_LEAST_ISLAND_STEP, 1.5 * fall), rise, 0)
