"""A mosaic of Dask arrays as a Dask array, each of whose chunks waits for its own scenes alone."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from saredge.core.geometry import Box, Tiling
from saredge.core.scene import HeldPixels, Pixels, Raw
from saredge.inputs.mosaics.blending import Mosaic, surroundings
from saredge.inputs.mosaics.scenes import PlacedScene, SceneIndex
from saredge_kernels.arrays import Floats

_CHUNK = 1024


def as_dask(mosaic: Mosaic) -> Any:
    """The mosaic's pixels. Nothing is computed."""
    content = [(s.box, s.level, s.weight, s.band.pixels) for s in mosaic.index.scenes]
    name, tiling = f"saredge-mosaic-{tokenize(content)}", Tiling(mosaic.shape, _CHUNK)
    tasks: dict[Any, Any] = {}
    needed = []
    for box in tiling:
        near, area = mosaic.near(box), surroundings(box)
        lazy = [scene for scene in near.index.scenes if isinstance(scene.band.pixels, da.Array)]
        parts = [scene.band.pixels[scene.stored_box(area).slices].rechunk(-1) for scene in lazy]
        bare = _with_pixels(near, {scene.number: np.empty((0, 0)) for scene in lazy})
        blend = partial(_chunk, bare, box, [scene.number for scene in lazy])
        tasks[name, *tiling.index(box)] = (blend, *((part.name, 0, 0) for part in parts))
        needed += parts
    graph = HighLevelGraph.from_collections(name, tasks, needed)
    chunks = da.core.normalize_chunks(_CHUNK, mosaic.shape)
    return da.Array(graph, name, chunks, meta=np.empty((0, 0), np.float32))


def _chunk(bare: Mosaic, box: Box, numbers: list[int], *parts: Raw) -> Floats:
    scenes, area = {scene.number: scene for scene in bare.index.scenes}, surroundings(box)
    held = {
        number: HeldPixels(part, scenes[number].stored_box(area), scenes[number].box.shape)
        for number, part in zip(numbers, parts, strict=True)
    }
    return _with_pixels(bare, held)[box.slices]


def _with_pixels(mosaic: Mosaic, pixels: Mapping[int, Pixels]) -> Mosaic:
    def changed(scene: PlacedScene) -> PlacedScene:
        own = pixels.get(scene.number, scene.band.pixels)
        return replace(scene, band=replace(scene.band, pixels=own))

    return replace(mosaic, index=SceneIndex(map(changed, mosaic.index.scenes)))
