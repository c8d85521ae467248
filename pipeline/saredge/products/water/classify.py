"""Which regions are water."""

import numpy as np

from saredge.products.regions.graph import RegionGraph
from saredge_kernels.arrays import Flags


def classify(regions: RegionGraph, threshold: float | None) -> tuple[Flags, float | None]:
    """Flag the regions whose mean is under a threshold in dB, which is chosen if not given."""
    threshold = _threshold(regions) if threshold is None else threshold
    if threshold is None:
        return np.zeros(len(regions), bool), None
    return regions.mean_db < threshold, threshold


def _threshold(regions: RegionGraph) -> float | None:
    """The threshold whose shore has the greatest mean contrast, under the borders' bright sides."""
    dark, bright = np.sort(regions.mean_db[regions.pairs], axis=1).T
    if not len(dark):
        return None
    levels = np.arange(dark.min(), np.median(bright), 0.25) + 0.01
    crossed = (np.flatnonzero((dark < level) & (level <= bright)) for level in levels)
    contrasts = [
        np.average((bright - dark)[shore], weights=regions.length[shore]) if shore.size else 0
        for shore in crossed
    ]
    return float(levels[np.argmax(contrasts)]) if contrasts else None
