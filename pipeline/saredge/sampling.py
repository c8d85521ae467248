"""The sample windows from which everything scene-wide is measured.

The image's shape alone fixes the windows and their order, so no tiling can change a calibration.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from saredge.geometry import Box, Shape, Tiling
from saredge.scene import Scene
from saredge_kernels.arrays import Floats

WINDOW = 256
MOST_WINDOWS = 256
"""Where most of an image is nodata, the search for valid pixels stops after this many windows."""
ENOUGH_PIXELS = 8 * WINDOW**2


def windows(shape: Shape) -> Iterator[Box]:
    """A bounded sequence of distinct windows, any start of which is spread over the image."""
    tiling = Tiling(shape, WINDOW)
    seen = set()
    for step in range(8 * MOST_WINDOWS):
        # The R2 sequence, from the image's centre: steps of 1/p and 1/p², where p³ = p + 1.
        strip = int((0.5 + step * 0.7548776662466927) % 1 * tiling.strips)
        column = int((0.5 + step * 0.5698402909980532) % 1 * tiling.columns)
        if (strip, column) not in seen:
            seen.add((strip, column))
            yield tiling.box(strip, column)
        if len(seen) == min(len(tiling), MOST_WINDOWS):
            return


@dataclass(frozen=True)
class Samples:
    """A scene's sample windows."""

    scene: Scene

    def of_band(self, index: int) -> list[Floats]:
        """Decoded windows of one band that hold valid pixels: none if the search found none."""
        band = Scene((self.scene.bands[index],))
        found, pixels = [], 0
        for box in windows(band.shape):
            tile = band.tile(box, 0)
            window = tile.bands[0][tile.inner.slices]
            if valid := np.count_nonzero(window == window):
                found.append(window)
                pixels += valid
            if pixels >= ENOUGH_PIXELS:
                break
        return found
