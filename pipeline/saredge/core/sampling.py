"""The sample windows from which everything scene-wide is measured.

The image's shape and values alone fix the windows and their order, so that neither its chunks nor
the tiling can change a calibration.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import filterfalse, islice, tee
from typing import Any

import numpy as np

from saredge.core.geometry import Box, Shape, Tiling
from saredge.core.scene import Band, Pixels, Raw, SampleCache, Scene, read_windows, unwritten
from saredge_kernels.arrays import Flags, Floats

WINDOW = 256
ENOUGH_PIXELS = 8 * WINDOW**2
MOST_WINDOWS = 256
"""Where most of an image is nodata, `FEWEST_PIXELS` will do once so many windows are read."""
FEWEST_PIXELS = WINDOW**2 // 4
LAST_WINDOW = 1024
"""If so many windows miss the data, the rest of the image is scanned for it."""
SCAN = 8 * WINDOW
"""The side of the blocks in which it is scanned."""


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


@dataclass(frozen=True)
class Search:
    """Finds windows that hold useful pixels. It finds none only if the image has none."""

    shape: Shape
    read: Callable[[Iterable[Box]], Iterable[Raw]]
    useful: Callable[[Raw], Flags]
    """Which pixels of a window count."""
    uniform: Callable[[Box], Raw | None]
    """One pixel with the value of all in a box, if that is known without reading them."""

    def __iter__(self) -> Iterator[tuple[Box, Raw]]:
        """Windows and their values, until they hold enough useful pixels."""
        pixels = yield from self.spread(LAST_WINDOW)
        if pixels >= FEWEST_PIXELS:
            return
        for box in islice(self._scan(), MOST_WINDOWS):
            (values,) = self.read([box])
            yield box, values
            if (pixels := pixels + self._count(values)) >= ENOUGH_PIXELS:
                return

    def spread(self, most: int) -> Generator[tuple[Box, Raw], None, int]:
        """Search the first `most` of `windows` alone, and return the number of useful pixels."""
        boxes, again = tee(islice(windows(self.shape), most))
        pixels = 0
        for count, (box, values) in enumerate(zip(boxes, self.read(again), strict=True), 1):
            if useful := self._count(values):
                yield box, values
            pixels += useful
            if pixels >= (ENOUGH_PIXELS if count < MOST_WINDOWS else FEWEST_PIXELS):
                break
        return pixels

    def varied(self) -> "Search":
        """A search for windows whose useful pixels are not all of one value."""

        def useful(values: Raw) -> Flags:
            flags = self.useful(values)
            return flags if _varies(values[flags]) else np.zeros_like(flags)

        return replace(self, useful=useful)

    def is_flat(self, found: Collection[Raw]) -> bool:
        """Whether windows were found, each of one value: a background, which tells nothing."""
        return bool(found) and not any(_varies(values[self.useful(values)]) for values in found)

    def _scan(self) -> Iterator[Box]:
        """The useful windows that `windows` leaves out: by block, and in each the fullest first.

        Blocks come in reading order, so that a striped file is decoded once.
        """
        tried = set(windows(self.shape))
        if len(tried) == len(Tiling(self.shape, WINDOW)):
            return
        for block in filterfalse(self._is_vacant, Tiling(self.shape, SCAN)):
            (values,) = self.read([block])
            parts = Tiling(block.shape, WINDOW)
            counts = {part.placed_in(block): self._count(values[part.slices]) for part in parts}
            ranked = sorted(counts, key=counts.__getitem__, reverse=True)
            yield from (box for box in ranked if counts[box] and box not in tried)

    def _is_vacant(self, box: Box) -> bool:
        return (pixel := self.uniform(box)) is not None and not self._count(pixel)

    def _count(self, values: Raw) -> int:
        return int(np.count_nonzero(self.useful(values)))


def search_stored(pixels: Pixels, useful: Callable[[Raw], Flags]) -> Search:
    """A search through stored values."""
    shape = pixels.shape[0], pixels.shape[1]
    return Search(shape, partial(read_windows, pixels), useful, partial(unwritten, pixels))


def varied_windows(pixels: Pixels) -> Iterator[Box]:
    """Sample windows whose stored values are not all the same. NaN counts as one value."""

    def useful(raw: Raw) -> Flags:
        return np.full(raw.shape, _varies(raw) and bool((raw == raw).any()))

    return (box for box, _ in search_stored(pixels, useful))


def search_valid(scene: Scene) -> Search:
    """A search for pixels that are valid in any band. Its values are the brightest band's."""

    def decoded(box: Box) -> Floats:
        tile = scene.tile(box, 0)
        bands = (tile.bands[index][tile.inner.slices] for index in range(len(tile.bands)))
        return reduce(np.fmax, bands)

    def uniform(box: Box) -> Floats | None:
        live = [band for band in scene.bands if not band.vacant(box)]
        if any(unwritten(band.pixels, box) is None for band in live):
            return None
        return np.full((1, 1), 1 if live else np.nan, np.float32)  # only its validity is asked

    return Search(scene.shape, partial(map, decoded), lambda values: values == values, uniform)


@dataclass(frozen=True)
class Samples:
    """A scene's sample windows."""

    scene: Scene
    measured: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)
    """What detectors have measured on them, for the next detector that needs the same."""
    _places: dict[int, tuple[Band, list[Box]]] = field(default_factory=dict, compare=False)
    """By band, where the search ended, so that it runs once."""

    def of_band(self, index: int) -> list[Floats]:
        """Decoded windows of one band that hold valid pixels: none if the band has none.

        A small mask can fall between the windows of a large image. The mask is then ignored.
        """
        return list(self._found(index).values())

    @property
    def leader(self) -> int:
        """The first band that has a valid pixel, or else the first."""
        return next(filter(self._found, range(len(self.scene.bands))), 0)

    def aligned(self) -> Iterator[Floats]:
        """One window of every band in turn: the one where the leader is most valid."""
        if found := self._found(self.leader):
            box = max(found, key=lambda box: _valid(found[box]))
            for band in self.scene.bands:
                yield from _search(_unmasked(band)).read([box])

    def _found(self, index: int) -> dict[Box, Floats]:
        if index in self._places:
            band, boxes = self._places[index]
            return dict(zip(boxes, _search(_fetched(band, boxes)).read(boxes), strict=True))
        band, found = _find(self.scene.bands[index])
        self._places[index] = band, list(found)
        return found


def _find(band: Band) -> tuple[Band, dict[Box, Floats]]:
    """A band's windows, and the band as they were read: with or without its mask."""
    if band.empty:
        return band, {}
    first = islice(
        windows((band.pixels.shape[0], band.pixels.shape[1])), ENOUGH_PIXELS // WINDOW**2
    )
    search = _search(_fetched(band, first))
    if band.unmasked and len(Tiling(search.shape, WINDOW)) > MOST_WINDOWS:
        found = dict(search.spread(MOST_WINDOWS))
        if sum(map(_valid, found.values())) < WINDOW**2:
            return _find(_unmasked(band))
    else:
        found = dict(search)
    if search.is_flat(found.values()):
        found = dict(search.varied()) or found
    return band, found


def _fetched(band: Band, boxes: Iterable[Box]) -> Band:
    """The band with these windows at hand if it is a Dask array, which computes them together."""
    if not hasattr(band.pixels, "dask"):
        return band
    shape = band.pixels.shape[0], band.pixels.shape[1]
    grown = (box.grown(band.radiometry.reach, shape) for box in boxes)
    wanted = [box for box in grown if box not in band.kept]
    read = dict(zip(wanted, read_windows(band.pixels, wanted), strict=True))
    return replace(band, kept=SampleCache(band.kept | read))


def _search(band: Band) -> Search:
    return search_valid(Scene((band,)))


def _unmasked(band: Band) -> Band:
    return replace(band, radiometry=band.unmasked or band.radiometry, unmasked=None)


def _valid(window: Floats) -> int:
    return int(np.count_nonzero(window == window))


def _varies(values: Raw) -> bool:
    return bool(values.size and (values != values.flat[0]).any())
