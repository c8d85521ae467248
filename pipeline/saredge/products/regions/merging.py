"""The merges that need the whole image's graph, and the regions that they leave."""

import math
from typing import Any, NamedTuple

import numpy as np

from saredge.core.scene import Raw
from saredge.products.regions.graph import RegionGraph, merged
from saredge.products.regions.segmenter import Segmenter
from saredge_kernels.arrays import Ints
from saredge_kernels.regions.merging import BY_ODDS, BY_SIZE, Rule


class Labelling(NamedTuple):
    """What each region of a graph becomes."""

    values: dict[str, Raw]
    """Its value in the layers `region` and `mean_db`, and in any of the product's own."""
    findings: dict[str, Any]


def final_regions(
    regions: RegionGraph, segmenter: Segmenter, log_odds: float = 0
) -> tuple[RegionGraph, Ints]:
    """Merge across the borders whose log odds of being real are lower than this."""
    limit = log_odds - 2 * math.log(segmenter.settings.sensitivity)
    rule = Rule(BY_ODDS, limit, pixel=2.0**segmenter.evidence.halvings)
    return merged(regions, rule, rule)  # merges bring further borders under the limit


def label_regions(regions: RegionGraph, segmenter: Segmenter) -> Labelling:
    """Merge the regions that are too small, and number the rest in raster order."""
    final, places = final_regions(regions, segmenter)
    final, owners = merged(final, Rule(BY_SIZE, np.inf, float(segmenter.settings.min_area)))
    places = owners[places]
    findings = {"regions": len(final), "text": [f"regions: {len(final)}"]}
    return Labelling({"region": places + 1, "mean_db": final.mean_db[places]}, findings)
