"""Nevatia and Babu's six 5×5 step masks, with their thinning and linking."""

import numpy as np

from saredge.core.scene import Tile
from saredge.detectors.gradient.thinning import Candidates, Response
from saredge.detectors.operators.compass import Compass
from saredge_kernels.arrays import Doubles, Flags, Floats
from saredge_kernels.operators import linking

WEAK = 0.6
"""The share of the threshold that an element needs in order to be linked."""


def _mask(angle: float) -> Doubles:
    """An ideal step through the centre: each pixel's area on the bright side less the rest."""
    parts = 100
    places = (np.arange(5 * parts) + 0.5) / parts - 2.5
    sides = np.sign(places * np.cos(angle) + places[:, None] * np.sin(angle))
    return np.asarray(sides.reshape(5, parts, 5, parts).mean(axis=(1, 3)).round(2))


class Nevatia(Compass):
    scale = 4.0
    usual_threshold = 4.1
    variance = 1.5
    angles = np.radians(np.arange(0, 180, 30))
    masks = np.array([_mask(angle) for angle in angles])
    signed = True

    @property
    def halo(self) -> int:
        return super().halo + linking.REACH

    def _thinned(self, tile: Tile) -> tuple[Candidates, Floats]:
        window, low = tile.core.grown(linking.REACH, tile.image), WEAK * self.threshold
        response, missing = self._fused(tile, window)
        found = self.bands.ridges(response, tile, window, missing, low)
        found.ridges.value[~self._flanks_agree(found, response, tile)] = 0
        limits = low, self.threshold
        return found, linking.linked_margin(found.ridges, window.shape[1], *limits, self._polar)

    @property
    def _polar(self) -> bool:
        """Whether opposite directions disagree. Between bands, either side may be the brighter."""
        return len(self.bands.surfaces) == 1

    def _flanks_agree(self, found: Candidates, response: Response, tile: Tile) -> Flags:
        """Whether the neighbours on both sides of each element share its direction."""
        step, ridges = self.bands.surfaces[0].step, found.ridges
        rows = (linking.rows_of(ridges) + found.window.top) // step - -(-tile.box.top // step)
        columns = (ridges.columns + found.window.left) // step - -(-tile.box.left // step)
        level = abs(ridges.nx) >= abs(ridges.ny)
        agree = np.ones(len(rows), bool)
        for side in (-1, 1):
            beside = rows + side * ~level, columns + side * level
            flat = np.ravel_multi_index(beside, response.size.shape, mode="clip")
            x, y = response.gx.take(flat), response.gy.take(flat)
            along = x * ridges.nx + y * ridges.ny
            agree &= (along if self._polar else abs(along)) >= linking.AGREEMENT * np.hypot(x, y)
        return agree
