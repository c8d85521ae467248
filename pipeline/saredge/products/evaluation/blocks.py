"""A mosaic against its truth, in blocks that no setting can change."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from saredge.core.geometry import Box, Shape, Tiling
from saredge.engine.sources import Sources
from saredge.products.evaluation.score import fixed
from saredge.products.evaluation.truth import comparable, filled, off_border
from saredge_kernels.arrays import Flags
from saredge_kernels.codes import NODATA
from saredge_kernels.evaluation.matching import Matching

BLOCK = 2048
MARGIN = 128
"""How far beyond its block a matching or a search for the nearest true pixel looks."""


@dataclass(frozen=True)
class Comparison:
    """Compares the layers `edges` and `truth`. A pixel that is nodata in either is left out."""

    shape: Shape
    tolerance: float
    border: int
    block: int = BLOCK

    @property
    def blocks(self) -> Tiling:
        return Tiling(self.shape, self.block)

    def count(self, sources: Sources, core: Box) -> Counter[str]:
        box = core.grown(MARGIN, self.shape)
        inner = core.within(box)
        found, true = (np.asarray(sources.layers[name][box.slices]) for name in ("edges", "truth"))
        valid = (found != NODATA) & (true != NODATA)
        image = Box.whole(self.shape).within(box)
        thin = comparable(found, true, image, self.border)
        found, true = (found == 1) & valid, (true == 1) & valid
        masks = {"found": found, "true": true, "both": found & true, "valid": valid}
        masks |= {"thin_found": thin[0], "thin_true": thin[1], "filled": filled(true)}
        masks["thick_true"] = true & off_border(true.shape, image, self.border)
        counts = Counter({k: int(np.count_nonzero(m[inner.slices])) for k, m in masks.items()})
        counts.update(matched=self._pairs_added(*thin, inner), merit=_merit(found, true, inner))
        return counts

    def _pairs_added(self, found: Flags, true: Flags, inner: Box) -> int:
        """What the block's pixels add to the maximum matching of those in the blocks before it.

        These gains sum to the whole map's maximum, unless one needs pairs to shift along a line for
        farther than the margin.
        """
        earlier, own = np.zeros_like(found), np.zeros_like(found)
        earlier[: inner.top] = earlier[: inner.bottom, : inner.left] = own[inner.slices] = True
        matching = Matching(true, self.tolerance)
        matching.add(found & earlier)
        return matching.add(found & own)


def _merit(found: Flags, true: Flags, inner: Box) -> int:
    """Pratt's Σ 1/(1 + d²/9) over the found pixels, d being the distance to a true one."""
    from scipy.spatial import KDTree

    points = np.argwhere(found[inner.slices]) + np.array([inner.top, inner.left])
    distances, _ = KDTree(np.argwhere(true)).query(points, distance_upper_bound=MARGIN)
    return fixed(1 / (1 + np.square(distances) / 9))
