"""Chooses the tile size from the memory at hand, and refuses a job that cannot fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod, sqrt

import numpy as np

from saredge.core.detector import Detector
from saredge.core.geometry import Tiling
from saredge.core.limits import MOST_TILES
from saredge.core.scene import Scene
from saredge.core.sizes import size_text
from saredge.engine.pools.base import Pool
from saredge.engine.sources import MOST_SHARED, DaskPixels, Sources
from saredge.engine.tiles import held_blocks
from saredge.engine.work import Work
from saredge.errors import InputError

STEP = 256
"""Chosen tiles are multiples of this, as the chunks of most files are."""
TILE = 2048
LARGE_TILE = 4096
"""For images that are in memory anyway."""
SMALLEST_SHARE = 512
"""Below this, the halo costs more than another thread gains."""
READING = 64 << 20
"""For each thread that reads files: GDAL's cache, chunks being decoded, and the heap's gaps."""
_NOT_FILES = np.ndarray, DaskPixels


@dataclass(frozen=True)
class Plan:
    """The work, and what it asks of the machine."""

    work: Work
    threads: int
    available: int
    """Bytes that one thread may use."""
    sharing: int
    """Threads that share a patch and a process's decoding. A cluster's tasks each work alone."""

    @property
    def memory(self) -> int:
        """Bytes that one thread needs."""
        scene, side = self.work.scene, self.work.tiling.tile + 2 * self.work.halo
        exchanged = Sources(scene.bands).exchanged
        held = [band for n, band in enumerate(scene.bands) if n < MOST_SHARED or n in exchanged]
        stored = sum(band.pixels.dtype.itemsize for band in held)
        blocks = min(held_blocks(self.sharing), len(self.work.tiling)) if exchanged else 1
        pixels = min(side, scene.shape[0]) * min(side, scene.shape[1])
        blending = max(getattr(band.pixels, "bytes_per_pixel", 0) for band in scene.bands)
        working = self.work.detector.bytes_per_pixel + blending
        return pixels * (working + blocks * stored) + self._reading

    @property
    def _reading(self) -> int:
        """Bytes for decoding: twice a chunk's size. A process decodes huge ones in turn."""
        bands = (band for band in self.work.scene.bands if not isinstance(band.pixels, _NOT_FILES))
        sizes = [prod(band.chunks) * band.pixels.dtype.itemsize for band in bands]
        return max(READING, 2 * max(sizes) // self.sharing) if sizes else 0


def plan(scene: Scene, detector: Detector, tile: int | None, pool: Pool) -> Plan:
    """The plan for the given tile size, or for the largest that fits and keeps the pool busy."""
    scene, threads = Sources.of(scene).scene, max(pool.threads, 1)
    sharing = 1 if pool.remote else threads
    for size in [tile] if tile else _sizes(scene, threads):
        tiling = Tiling(scene.shape, min(size, max(scene.shape)))
        _refuse_too_many(tiling)
        available = pool.memory_per_thread * (1 if pool.remote else max(1, threads // len(tiling)))
        chosen = Plan(Work(scene, detector, tiling), threads, available, sharing)
        if chosen.memory <= available:
            return chosen
    raise InputError(
        f"tiles of {size} pixels need {size_text(chosen.memory)} for each thread, and "
        f"{threads} threads have {size_text(available)} each: "
        f"use fewer workers{' or a smaller tile' if tile else ' or more memory'}"
    )


def _refuse_too_many(tiling: Tiling) -> None:
    if len(tiling) > MOST_TILES:
        raise InputError(
            f"tiles of {tiling.tile} pixels would number {len(tiling):,}, and the limit is "
            f"{MOST_TILES:,}: use a larger tile, with more memory for each thread if need be"
        )


def _sizes(scene: Scene, threads: int) -> Iterator[int]:
    """Tile sizes, the best first. Each cuts the longer side into nearly equal parts."""
    crowding = sqrt(max(1, len(Sources(scene.bands).exchanged) / MOST_SHARED))
    in_memory = all(isinstance(band.pixels, np.ndarray) for band in scene.bands)
    largest = LARGE_TILE if in_memory else TILE / crowding
    for limit in range(max(1, int(largest // STEP)) * STEP, 0, -STEP):
        parts = -(-max(scene.shape) // limit)
        size = -(-max(scene.shape) // (parts * STEP)) * STEP
        if size <= SMALLEST_SHARE or len(Tiling(scene.shape, size)) >= threads:
            yield size
