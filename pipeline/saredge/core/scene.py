"""An image as detectors see it: bands of power with NaN for nodata, read a window at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np
from dask.base import compute
from numpy.typing import NDArray

from saredge.core import stopping
from saredge.core.geometry import Box, Shape
from saredge_kernels.arrays import Floats

Raw = NDArray[Any]
_BATCH = 8


class Pixels(Protocol):
    """Stored values in (row, column) order: a NumPy, Dask or Zarr array, or a file's band.

    It can be pickled, and read from several threads at once.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> Any: ...


@dataclass(frozen=True)
class HeldPixels:
    """An image's pixels, of which only those in `box` are at hand."""

    raw: Raw
    box: Box
    shape: Shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.raw.dtype

    def __getitem__(self, window: tuple[slice, slice]) -> Raw:
        rows, columns = window
        wanted = Box(rows.start, columns.start, rows.stop, columns.stop)
        if wanted & self.box != wanted:
            raise IndexError(f"a tile read {wanted}, beyond the {self.box} that its halo gives it")
        return self.raw[wanted.within(self.box).slices]


def read_windows(pixels: Pixels, boxes: Iterable[Box]) -> Iterator[Raw]:
    """Each box's stored values. A Dask array computes several at once, as they share chunks."""
    if not hasattr(pixels, "dask"):
        yield from (np.asarray(pixels[box.slices]) for box in boxes)
        return
    left = iter(boxes)
    while batch := list(islice(left, _BATCH)):
        yield from compute(*(pixels[box.slices].copy() for box in batch))


def unwritten(pixels: Pixels, box: Box) -> Raw | None:
    """One pixel with the value of all in the box, if it is known that none is stored."""
    ask = getattr(pixels, "unwritten", None)
    return ask(box) if ask else None


class Radiometry(Protocol):
    """Turns stored values into float32: power above 0, or any value for linear units."""

    @property
    def units(self) -> str: ...

    @property
    def reach(self) -> int:
        """How far a decoded pixel looks at its neighbours."""

    def decode(self, raw: Raw, box: Box) -> Floats:
        """Decode the pixels of `box`, with NaN for nodata. The result may be `raw` itself."""

    def blank(self, box: Box) -> bool:
        """Whether masks leave no pixel in `box`."""

    def is_void(self, pixel: Raw) -> bool:
        """Whether a wide area of this one stored value is nodata."""


class SampleCache(dict[Box, Raw]):
    """Windows that were read already. They stay behind when a band is pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SampleCache, ()


@dataclass(frozen=True)
class Band:
    """One polarisation or date."""

    name: str
    pixels: Pixels
    radiometry: Radiometry
    chunks: Shape
    """The shape of the pieces in which the pixels are stored."""
    unmasked: Radiometry | None = None
    """The radiometry without the user's mask, if there is one."""
    kept: SampleCache = field(default_factory=SampleCache, compare=False, repr=False)
    empty: bool = False
    """Whether a search of the whole band found no measurement, so that none need look again."""
    coords: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Its place along each dimension besides rows and columns, such as a date."""

    def read(self, box: Box) -> Raw:
        """The stored values, or zeros where the user's mask leaves nothing that they affect."""
        if box in self.kept:
            return self.kept[box]
        if self.unmasked and self.radiometry.blank(self._reached(box)):
            return np.zeros(box.shape, self.pixels.dtype)
        return np.asarray(self.pixels[box.slices])

    def vacant(self, box: Box) -> bool:
        """Whether it is known, without reading them, that all pixels of `box` are nodata."""
        if self.unmasked and self.radiometry.blank(box):
            return True
        fill = unwritten(self.pixels, self._reached(box))
        return fill is not None and self.radiometry.is_void(fill)

    def _reached(self, box: Box) -> Box:
        return box.grown(self.radiometry.reach, (self.pixels.shape[0], self.pixels.shape[1]))


@dataclass(frozen=True)
class Tile:
    """What a detector works on: the pixels of `box`, to give layers for `core`.

    `box` is `core` grown by at least the detector's halo and cut to the image. Both count from
    the image's first pixel. Bands may be read as they are taken: take each once, one at a time,
    and never write to them.
    """

    core: Box
    box: Box
    image: Shape
    bands: Sequence[Floats]

    @classmethod
    def whole(cls, *bands: Floats) -> "Tile":
        """A complete image as one tile."""
        shape = bands[0].shape[0], bands[0].shape[1]
        return cls(Box.whole(shape), Box.whole(shape), shape, bands)

    @property
    def inner(self) -> Box:
        """The place of `core` in the bands' arrays."""
        return self.core.within(self.box)


@dataclass(frozen=True)
class Scene:
    """Aligned bands."""

    bands: tuple[Band, ...]

    @property
    def shape(self) -> Shape:
        rows, columns = self.bands[0].pixels.shape
        return rows, columns

    @property
    def linear(self) -> bool:
        """Whether noise is additive, so that no logarithm is taken."""
        return self.bands[0].radiometry.units == "linear"

    @property
    def reach(self) -> int:
        return max(band.radiometry.reach for band in self.bands)

    def tile(self, core: Box, halo: int) -> Tile:
        """The tile round `core`. Its bands are read when they are taken."""
        box = core.grown(halo + self.reach, self.shape)
        return Tile(core, box, self.shape, _Window(self.bands, box))


@dataclass(frozen=True)
class _Window(Sequence[Floats]):
    bands: tuple[Band, ...]
    box: Box

    def __len__(self) -> int:
        return len(self.bands)

    def __getitem__(self, index: Any) -> Any:
        stopping.heed()  # a tile of many dates takes minutes
        band = self.bands[index]
        return band.radiometry.decode(band.read(self.box), self.box)
