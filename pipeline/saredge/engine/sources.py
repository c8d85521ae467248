"""What tiles read, and which of it passes through `map_overlap`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.local import get_sync

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Band, HeldPixels, Pixels, Raw, Scene
from saredge.engine import rereading

MOST_SHARED = 2
"""Stored bands whose halos Dask exchanges. Tiles read the others themselves, one at a time."""
Key = int | str
"""A band's index, or a layer's name."""


@dataclass(frozen=True)
class Sources:
    """An image's bands, and layers of bytes on the same grid. Either may be absent."""

    bands: tuple[Band, ...] = ()
    layers: Mapping[str, Pixels] = field(default_factory=dict)
    without_halo: Collection[str] = ()
    """Layers of which a tile reads only its core."""

    @classmethod
    def of(
        cls,
        scene: Scene | None,
        layers: Mapping[str, Pixels] | None = None,
        without_halo: Collection[str] = (),
    ) -> "Sources":
        """The sources, with Dask arrays wrapped so that a task can read a window of one."""
        sources = cls(scene.bands if scene else (), layers or {}, without_halo)
        lazy = {key: p for key, p in sources.pixels.items() if is_dask_collection(p)}
        bands = [key for key in lazy if isinstance(key, int)]
        own = bands[MOST_SHARED:] if rereading.pays([lazy[key] for key in bands]) else ()
        return sources.replacing({key: DaskPixels(lazy[key], key not in own) for key in lazy})

    @property
    def scene(self) -> Scene:
        return Scene(self.bands)

    @property
    def reach(self) -> int:
        """How far decoding a band's pixel looks at its neighbours."""
        return self.scene.reach if self.bands else 0

    @property
    def pixels(self) -> dict[Key, Pixels]:
        bands: dict[Any, Pixels] = {index: band.pixels for index, band in enumerate(self.bands)}
        return bands | dict(self.layers)

    @property
    def lazy(self) -> bool:
        """Whether any source is a Dask array."""
        return any(isinstance(pixels, DaskPixels) for pixels in self.pixels.values())

    @property
    def exchanged(self) -> list[Key]:
        """The sources whose halos `map_overlap` exchanges. Tiles read the rest for themselves.

        A Dask array is among them, or it might be computed many times, unless `rereading` pays. An
        array in memory is not, since a halo is a mere view. Nor are stripes, which are decoded for
        the whole width.
        """
        pixels = self.pixels
        lazy = [key for key in pixels if isinstance(p := pixels[key], DaskPixels) and p.exchanged]
        if not lazy and any(getattr(each, "striped", False) for each in pixels.values()):
            return []
        keys: list[Key] = [*range(len(self.bands))[:MOST_SHARED], *self.layers]
        stored = (key for key in keys if not isinstance(pixels[key], np.ndarray))
        return list(dict.fromkeys([*(k for k in stored if k not in self.without_halo), *lazy]))

    def reader(self, key: Key) -> Callable[[Box], Raw]:
        """A function that reads one source's stored values, and holds no other source."""
        return self.bands[key].read if isinstance(key, int) else partial(_read, self.layers[key])

    def vacant(self, box: Box) -> bool:
        """Whether it is known, without reading, that `box` holds nothing but nodata."""
        return not self.layers and all(band.vacant(box) for band in self.bands)

    def replacing(self, pixels: Mapping[Key, Pixels]) -> "Sources":
        """The same sources, some of them with other pixels."""
        bands = (
            replace(band, pixels=pixels[index]) if index in pixels else band
            for index, band in enumerate(self.bands)
        )
        layers = {name: pixels.get(name, layer) for name, layer in self.layers.items()}
        return replace(self, bands=tuple(bands), layers=layers)

    def near(self, box: Box) -> "Sources":
        """The same sources inside `box`, without the scenes of a mosaic that lie far from it."""
        cuts = {key: getattr(pixels, "near", None) for key, pixels in self.pixels.items()}
        return self.replacing({key: cut(box) for key, cut in cuts.items() if cut})

    def holding(self, box: Box, shape: Shape, raws: Mapping[Key, Raw]) -> "Sources":
        """The same sources inside `box`, where some are already read."""
        return self.replacing({key: HeldPixels(raw, box, shape) for key, raw in raws.items()})

    def chunked(self, side: int) -> "Sources":
        """The same with NumPy arrays cut into chunks, so that no task carries a whole one."""
        whole = {key: p for key, p in self.pixels.items() if isinstance(p, np.ndarray)}
        cut = {key: da.from_array(array, side, name=False) for key, array in whole.items()}
        return self.replacing({key: DaskPixels(array) for key, array in cut.items()})


def _read(layer: Pixels, box: Box) -> Raw:
    return np.asarray(layer[box.slices])


@dataclass(frozen=True)
class DaskPixels:
    """A Dask array whose windows can be read anywhere, even inside a task."""

    array: Any
    exchanged: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.array.dtype
        return dtype

    def __getitem__(self, window: tuple[slice, slice]) -> Any:
        import distributed  # slow to import, and only Dask inputs need it

        part = self.array[window]
        if not distributed.futures_of(part):
            return part.compute(scheduler=get_sync)
        try:
            distributed.get_worker()
        except ValueError:  # on the driver
            return part.compute()
        with distributed.worker_client() as client:  # frees this thread, so that none deadlocks
            return client.compute(part).result()
