"""The merges that need the whole image's graph, and the regions that they leave."""

from typing import Any, NamedTuple

import numpy as np

from saredge.core.scene import Raw
from saredge.products.regions.graph import RegionGraph, merged
from saredge.products.regions.segmenter import Segmenter
from saredge_kernels.arrays import Ints
from saredge_kernels.regions.merging import BY_CONTRAST, BY_SIZE, Rule

MOST_CONTRAST = 0.25


class Labelling(NamedTuple):
    """What each region of a graph becomes."""

    values: dict[str, Raw]
    """Its value in the layers `region` and `mean_db`, and in any of the product's own."""
    findings: dict[str, Any]


def final_regions(regions: RegionGraph, segmenter: Segmenter) -> tuple[RegionGraph, Ints]:
    """Merge neighbours that their statistics cannot tell apart."""
    settings = segmenter.settings
    by_contrast = Rule(BY_CONTRAST, MOST_CONTRAST / settings.sensitivity)
    return merged(regions, by_contrast)


def label_regions(regions: RegionGraph, segmenter: Segmenter) -> Labelling:
    """Merge the regions that are too small, and number the rest in raster order."""
    final, places = final_regions(regions, segmenter)
    final, owners = merged(final, Rule(BY_SIZE, np.inf, float(segmenter.settings.min_area)))
    places = owners[places]
    findings = {"regions": len(final), "text": [f"regions: {len(final)}"]}
    return Labelling({"region": places + 1, "mean_db": final.mean_db[places]}, findings)
