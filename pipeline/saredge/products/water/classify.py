"""Which regions are water: the seeds, and those under a threshold between them and the land.

The threshold follows the land's brightness and the seeds' across the image.
"""

import math
from typing import NamedTuple

import numpy as np

from saredge.products.regions.graph import DB, RegionGraph, merged
from saredge.products.regions.merging import rounds
from saredge.products.water.seeds import LAND_DB, WATER_DB, find_seeds
from saredge.products.water.steps import NEARBY, Steps, levels
from saredge_kernels.arrays import Doubles, Flags
from saredge_kernels.regions.merging import BY_STEP, Rule

_EVEN = 1.25, 2.5
"""Seeds are sought among patches that are even to within each of these dB in turn: a river is
then one patch, and so is a sea under gusts."""
_LEAST_DEPTH, _FLOOD_DEPTH, _POND_DEPTH = 4.0, 5.0, 8.0
"""dB under the land: the least of any threshold; enough where the land is even, or in calibrated
backscatter; and enough for any body of water."""
_CALM_DEPTH, _FEW = 12.0, 60.0
"""Seeds with much less shore than the second say little, and the first stands for their depth."""
_WIDE = 40


class _Ground(NamedTuple):
    """Near each region, in dB."""

    level: Doubles
    """The land's."""
    depth: Doubles
    """How much darker the seeds are."""
    threshold: Doubles


def classify(
    regions: RegionGraph, pixel: float = 1, sensitivity: float = 1
) -> tuple[Flags, float | None]:
    """Flag the water, and give its mean threshold in dB of power: None if there is no water.

    `pixel` is the side of the network's pixels.
    """
    if not len(regions.pairs):
        return np.zeros(len(regions), bool), None
    leniency = math.log(sensitivity)
    seeds, ceilings = _seeds(regions, pixel, leniency)
    if not seeds.any():
        return seeds, None
    steps = Steps(regions, pixel)
    certain = seeds | _continuing(steps, seeds, ceilings)
    usual = steps.nearby(np.where(seeds, ceilings, 0)[steps.dark], seeds[steps.dark], NEARBY / 10)
    wet = certain | (steps.level < steps.around(usual))
    shore = seeds[steps.dark] & ~certain[steps.bright]
    for _ in range(3):
        ground = _ground(steps, wet, shore, leniency)
        wet = certain | _below(steps, wet, ground)
    wet &= _in_likely_bodies(steps, wet, seeds, ground, leniency)
    in_power = np.maximum(ground.threshold, ceilings) + regions.mean_db - steps.level
    return wet, float(np.ma.average(np.ma.masked_invalid(in_power), weights=steps.area * wet))


def _seeds(regions: RegionGraph, pixel: float, leniency: float) -> tuple[Flags, Doubles]:
    """The seeds, and for each the level up to which a neighbour is the same water."""
    patches, places = regions, np.arange(len(regions), dtype=np.int32)
    ceilings = np.full(len(regions), -np.inf)
    for step in _EVEN:
        rule = Rule(BY_STEP, step / DB)
        patches, owners = merged(patches, *rounds(rule, 0, 0, 0), rule, rule)
        places = owners[places]
        if len(patches.pairs):
            seeds, depth = find_seeds(Steps(patches, pixel), leniency, step > _EVEN[0])
            found = np.where(seeds, levels(patches) + np.minimum(0.35 * depth, 3), -np.inf)[places]
            seeded = np.bincount(places, np.isfinite(ceilings))[places] > 0
            ceilings = np.where(seeded, ceilings, found)
    return np.isfinite(ceilings), ceilings


def _continuing(steps: Steps, seeds: Flags, ceilings: Doubles) -> Flags:
    """The regions under a seed's ceiling that it reaches through two like itself, or fewer."""
    reached, passed = ceilings.copy(), ceilings
    for _ in range(3):
        np.maximum.at(reached, steps.dark, passed[steps.bright])
        np.maximum.at(reached, steps.bright, passed[steps.dark])
        alike = ~seeds & (reached - 4 < steps.level) & (steps.level < reached)
        passed = np.where(alike, reached, -np.inf)
    return steps.level < reached


def _ground(steps: Steps, wet: Flags, shore: Flags, leniency: float) -> _Ground:
    """Measure the land, and put the threshold halfway down to the seeds.

    Where that is far outside the land's own spread, the threshold rises: flooded fields and
    narrow channels are brighter than open water.
    """
    dark, bright = steps.level[steps.dark], steps.level[steps.bright]
    weights = (
        ~wet * np.minimum(steps.width, _WIDE) / 10
    )  # a region's area, shared among its borders
    lower, upper = weights[steps.dark], weights[steps.bright] * np.where(wet[steps.dark], 0.5, 1)
    both = lower + upper + 1e-12
    level = steps.nearby((lower * dark + upper * bright) / both, both)
    squares = (lower * (dark - level) ** 2 + upper * (bright - level) ** 2) / both
    spread = np.sqrt(steps.nearby(squares, both, 10 * NEARBY))
    trust = 1 - _FEW / (steps.length[shore].sum() + _FEW)
    depth = trust * steps.nearby(level - dark, shore, NEARBY / 10) + (1 - trust) * _CALM_DEPTH
    needed = np.minimum(depth / 2, np.maximum(_FLOOD_DEPTH, 2.2 * spread))
    threshold = level - np.maximum(needed, _LEAST_DEPTH) + leniency / 2
    return _Ground(*map(steps.around, (level, depth, threshold)))


def _below(steps: Steps, wet: Flags, ground: _Ground) -> Flags:
    """The regions under the threshold, which is higher for those that lie amid water."""
    beside_water = steps.downward(wet[steps.dark]) + steps.upward(wet[steps.bright])
    enclosed = np.maximum(2 * beside_water / np.maximum(steps.perimeter, 1e-9) - 1, 0)
    windy = (enclosed > 0) & (steps.width > _WIDE) & (steps.level < ground.level - 3.5)
    return windy | (steps.level < ground.threshold + enclosed)


def _in_likely_bodies(
    steps: Steps, wet: Flags, seeds: Flags, ground: _Ground, leniency: float
) -> Flags:
    """Whether a region's body has a seed, or is nearly as dark. Roads and shadows seldom are."""
    regions, depth = steps.regions, ground.level - steps.level
    bodies = regions.owners_across(regions.pairs[wet[steps.dark] & wet[steps.bright]])
    calibrated = (regions.mean_db < WATER_DB + 1) & (regions.mean_db + depth > LAND_DB)
    like_seeds = np.clip(0.8 * ground.depth, _FLOOD_DEPTH, _POND_DEPTH)
    margin = depth - np.where(calibrated, _FLOOD_DEPTH, like_seeds) + leniency / 2
    likely = (np.bincount(bodies, seeds) > 0) | (np.bincount(bodies, steps.area * margin) > 0)
    return np.asarray(likely[bodies])
