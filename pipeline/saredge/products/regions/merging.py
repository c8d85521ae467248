"""The merges that need the whole image's graph, and the regions that they leave."""

import math
from typing import Any, NamedTuple

import numpy as np

from saredge.core.scene import Raw
from saredge.products.regions.graph import RegionGraph, merged
from saredge.products.regions.segmenter import Segmenter
from saredge_kernels.arrays import Ints
from saredge_kernels.regions.merging import BY_ODDS, BY_SIZE, Rule

# The weights and limits gave the best panoptic quality on simulated fields, strips and coasts.
FRAGMENTS = Rule(BY_ODDS, 16.55, weights=(8.5, 2.3, 0.3, 0.0, -0.3))
"""The smaller two regions are, the surer the network must be of their border."""
ALIKE = Rule(BY_ODDS, 1.3, weights=(8.5, -0.85, 2.1, 1.65, -0.4))
"""Regions of any size that are equally bright are one, unless their border is long and sure."""
GRADUAL = Rule(BY_ODDS, 0.9, weights=(8.5, 0.0, 0.0, 0.0, 1.0))
"""Under little speckle a real step would be plain, so a doubtful border is a gust or a slope."""


class Labelling(NamedTuple):
    """What each region of a graph becomes."""

    values: dict[str, Raw]
    """Its value in the layers `region` and `mean_db`, and in any of the product's own."""
    findings: dict[str, Any]


def rounds(rule: Rule, *margins: float) -> list[Rule]:
    """Quick rounds of a rule, each of which stays a margin under its limit."""
    return [rule._replace(limit=rule.limit - margin, one_round=True) for margin in margins]


def merged_by_odds(
    regions: RegionGraph, segmenter: Segmenter, *rules: Rule
) -> tuple[RegionGraph, Ints]:
    """Merge by each rule in turn, at the segmenter's sensitivity and scale."""
    shift, pixel = 2 * math.log(segmenter.settings.sensitivity), 2.0**segmenter.evidence.halvings
    return merged(regions, *(r._replace(limit=r.limit - shift, pixel=pixel) for r in rules))


def label_regions(regions: RegionGraph, segmenter: Segmenter) -> Labelling:
    """Merge across doubtful borders, absorb what is too small, and number in raster order."""
    first = rounds(FRAGMENTS, 3, 3, 2, 2, 1, 0, 0)  # a quarter of the time, for the same quality
    rules = FRAGMENTS, ALIKE, GRADUAL, FRAGMENTS, ALIKE  # merges bring more borders under a limit
    final, places = merged_by_odds(regions, segmenter, *first, *rules)
    final, owners = merged(final, Rule(BY_SIZE, np.inf, float(segmenter.settings.min_area)))
    places = owners[places]
    findings = {"regions": len(final), "text": [f"regions: {len(final)}"]}
    return Labelling({"region": places + 1, "mean_db": final.mean_db[places]}, findings)
