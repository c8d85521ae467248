"""How each band's pixels reach the tiles."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.core.geometry import Tiling
from saredge.core.scene import Scene
from saredge.inputs.formats.spool import LONGEST_SIDE

MOST_SHARED = 2
"""Stored bands whose halos Dask exchanges. Tiles read the others themselves, one at a time."""


@dataclass(frozen=True)
class DaskPixels:
    """A Dask array whose windows can be read anywhere, even inside a task."""

    array: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.array.dtype
        return dtype

    def __getitem__(self, window: tuple[slice, slice]) -> Any:
        from dask.local import get_sync

        part = self.array[window]
        distributed = sys.modules.get("distributed")
        if distributed is None or not distributed.futures_of(part):
            return part.compute(scheduler=get_sync)
        try:
            distributed.get_worker()
        except ValueError:  # on the driver
            return part.compute()
        with distributed.worker_client() as client:  # frees this thread, so that none deadlocks
            return client.compute(part).result()


def readable(scene: Scene) -> Scene:
    """The scene, with its Dask arrays wrapped so that a repair can read them."""
    return Scene(
        tuple(
            replace(band, pixels=DaskPixels(band.pixels)) if hasattr(band.pixels, "dask") else band
            for band in scene.bands
        )
    )


def in_memory(scene: Scene) -> bool:
    """Whether a tile and its halo are mere views, so that there is nothing to exchange."""
    return all(isinstance(band.pixels, np.ndarray) for band in scene.bands)


def stored(scene: Scene) -> bool:
    """Whether any process can read the pixels from their files."""
    return not any(isinstance(band.pixels, np.ndarray | DaskPixels) for band in scene.bands)


def direct(scene: Scene) -> bool:
    """Whether a tile's halo costs no more to read than its core, so that tiles read their own.

    Stripes are decoded once for the whole width. Only a few strips are kept, so such tiles must
    run in reading order.
    """
    striped = any(band.chunks[1] > LONGEST_SIDE for band in scene.bands)
    return in_memory(scene) or (striped and stored(scene))


def shared_bands(scene: Scene) -> list[int]:
    """The bands that pass through `map_overlap`. Every Dask array does, or it might run often."""
    return [
        index
        for index, band in enumerate(scene.bands)
        if index < MOST_SHARED or isinstance(band.pixels, DaskPixels)
    ]


def chunked(scene: Scene, tiling: Tiling) -> Scene:
    """The scene with its NumPy arrays cut into tiles, so that no task carries a whole one."""
    import dask.array as da

    def cut(pixels: Any) -> Any:
        whole = isinstance(pixels, np.ndarray)
        return DaskPixels(da.from_array(pixels, tiling.tile, name=False)) if whole else pixels

    return Scene(tuple(replace(band, pixels=cut(band.pixels)) for band in scene.bands))
