"""The sample windows from which everything scene-wide is measured.

The image's shape alone fixes the windows and their order, so no tiling can change a calibration.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from saredge.geometry import Box, Shape, Tiling
from saredge.scene import Band, Scene
from saredge_kernels.arrays import Floats

WINDOW = 256
MOST_WINDOWS = 256
"""Where most of an image is nodata, the search for enough valid pixels stops after this many."""
LAST_WINDOW = 1024
"""The search for any valid pixel at all stops here."""
ENOUGH_PIXELS = 8 * WINDOW**2


def windows(shape: Shape) -> Iterator[Box]:
    """A bounded sequence of distinct windows, any start of which is spread over the image."""
    tiling = Tiling(shape, WINDOW)
    seen = set()
    for step in range(8 * LAST_WINDOW):
        # The R2 sequence, from the image's centre: steps of 1/p and 1/p², where p³ = p + 1.
        strip = int((0.5 + step * 0.7548776662466927) % 1 * tiling.strips)
        column = int((0.5 + step * 0.5698402909980532) % 1 * tiling.columns)
        if (strip, column) not in seen:
            seen.add((strip, column))
            yield tiling.box(strip, column)
        if len(seen) == min(len(tiling), LAST_WINDOW):
            return


def enough(windows_read: int, valid_pixels: int) -> bool:
    """Whether a search through `windows` may stop."""
    return valid_pixels >= (ENOUGH_PIXELS if windows_read < MOST_WINDOWS else WINDOW**2 // 4)


@dataclass(frozen=True)
class Samples:
    """A scene's sample windows."""

    scene: Scene
    measured: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)
    """What detectors have measured on them, for the next detector that needs the same."""

    def of_band(self, index: int) -> list[Floats]:
        """Decoded windows of one band that hold valid pixels: none if the search found none.

        A small mask can fall between the windows of a large image. The mask is then ignored.
        """
        return list(self._found(index).values())

    def aligned(self) -> Iterator[Floats]:
        """One window of every band in turn: the one where the first band is most valid."""
        found = self._found(0)
        if found:
            box = max(found, key=lambda box: _valid(found[box]))
            yield from (_decoded(_unmasked(band), box) for band in self.scene.bands)

    def _found(self, index: int) -> dict[Box, Floats]:
        band = self.scene.bands[index]
        if not band.unmasked or len(Tiling(self.scene.shape, WINDOW)) <= MOST_WINDOWS:
            return _search(band, LAST_WINDOW)
        found = _search(band, MOST_WINDOWS)
        missed = sum(map(_valid, found.values())) < WINDOW**2
        return _search(_unmasked(band), LAST_WINDOW) if missed else found


def _search(band: Band, most: int) -> dict[Box, Floats]:
    found, pixels = {}, 0
    for count, box in enumerate(islice(windows(Scene((band,)).shape), most), 1):
        window = _decoded(band, box)
        if valid := _valid(window):
            found[box] = window
        if enough(count, pixels := pixels + valid):
            break
    return found


def _decoded(band: Band, box: Box) -> Floats:
    tile = Scene((band,)).tile(box, 0)
    return tile.bands[0][tile.inner.slices]


def _unmasked(band: Band) -> Band:
    return replace(band, radiometry=band.unmasked or band.radiometry, unmasked=None)


def _valid(window: Floats) -> int:
    return int(np.count_nonzero(window == window))
