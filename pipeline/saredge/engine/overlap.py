"""The Dask graphs that give each tile its halo, by `map_overlap`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.graph_manipulation import bind

from saredge.core.geometry import Box
from saredge.core.scene import Raw
from saredge.engine.patches import Blocks
from saredge.engine.sources import DaskPixels, Key, Sources

TILE_TASK = "saredge-tile"
"""The start of the name of every task that runs tiles."""
BlockIndex = tuple[int, int]
Results = list[tuple[Box, Any]]
"""Each tile's core, with what the function gave for it."""


@dataclass(frozen=True)
class TileJob:
    """A function of the sources and a tile's core, which reads at most `halo` beyond the core."""

    function: Callable[..., Any]
    sources: Sources
    halo: int
    cores: Collection[Box] | None = None
    """The tiles to run, if not all."""

    def run(self, blocks: Blocks, block: Box, *arguments: Any) -> Results:
        cores = (core for core in blocks.cores(block) if self.cores is None or core in self.cores)
        return [(core, self.function(self.sources, core, *arguments)) for core in cores]


def image_graph(job: TileJob, blocks: Blocks, token: str, after: Delayed | None = None) -> Any:
    """A Dask array over the whole image, each of whose blocks holds its tiles' `Results`.

    The function takes the value of `after` as a third argument. No pixel is read until that is
    ready, and the reads are shared with no other graph: shared blocks would keep the whole image
    in memory.
    """
    arrays = _arrays(job.sources, blocks, token)
    if after is not None:
        arrays = dict(zip(arrays, bind(list(arrays.values()), after, seed=token), strict=True))
    return _overlap(job, blocks, arrays, token, after)


def patch_graph(job: TileJob, patch: Blocks, lead: int) -> Delayed:
    """A graph that gives the `Results` of each block of a patch, and reads `lead` blocks ahead.

    A block reads its own halo if it has no neighbour to share with, or is known to be nodata.
    """
    token, cores = uuid4().hex, job.cores
    boxes = [b for b in patch.boxes() if cores is None or any(c in cores for c in patch.cores(b))]
    sharing = [box for box in boxes if not job.sources.vacant(box)] if len(boxes) > 1 else []
    graph, keys = _exchange(job, patch, sharing, lead, token)
    for box in boxes:
        if box not in keys:
            keys[box] = (f"{TILE_TASK}-alone-{token}", *patch.index(box))
            graph[keys[box]] = (partial(job.run, patch, box),)
    name = f"saredge-patch-{token}"
    return Delayed(name, graph | {name: list(keys.values())})


def _exchange(
    job: TileJob, patch: Blocks, boxes: Sequence[Box], lead: int, token: str
) -> tuple[dict[Any, Any], dict[Box, Any]]:
    """The tasks of `map_overlap` for some blocks of a patch, and the key of each one's results."""
    if len(boxes) < 2 or not job.sources.exchanged:
        return {}, {}
    blocks = patch.with_margin(job.halo)
    arrays = _arrays(job.sources, blocks, token)
    results = _overlap(job, blocks, arrays, token, None)
    indices = [blocks.index(box) for box in boxes]
    keys = [(results.name, *index) for index in indices]
    graph, pixels = dict(results.dask), job.sources.pixels
    # In its own order, Dask held 33 blocks of a patch of 2 by 16, where 6 suffice. So each read
    # is made to wait for the block that runs `lead` turns before the first that needs it.
    for (index, turn), key in product(_first_needs(indices, blocks).items(), arrays):
        if turn >= lead and not isinstance(pixels[key], DaskPixels):
            read = partial(_read_block, job.sources.reader(key), blocks, index)
            graph[arrays[key].name, *index] = (read, keys[turn - lead])
    return graph, dict(zip(boxes, keys, strict=True))


def _first_needs(indices: Sequence[BlockIndex], blocks: Blocks) -> dict[BlockIndex, int]:
    """For each block, the position in `indices` of the first that it is or that it touches."""
    needs: dict[BlockIndex, int] = {}
    for turn, (row, column) in enumerate(indices):
        near = Box(row, column, row + 1, column + 1).grown(1, blocks.shape)
        for index in product(range(near.top, near.bottom), range(near.left, near.right)):
            needs.setdefault(index, turn)
    return needs


def _overlap(job: TileJob, blocks: Blocks, arrays: dict[Key, Any], token: str, extra: Any) -> Any:
    # Dask arrays would take their whole graphs along to every worker.
    nothing = dict.fromkeys(arrays, np.empty((0, 0)))
    bare = replace(job, sources=job.sources.holding(Box(0, 0, 0, 0), blocks.tiling.shape, nothing))
    return da.map_overlap(
        partial(_run_block, blocks, list(arrays)),
        *arrays.values(),
        depth={axis: job.halo * (count > 1) for axis, count in enumerate(blocks.shape)},
        boundary="none",
        trim=False,
        align_arrays=False,
        allow_rechunk=False,
        chunks=blocks.chunks,
        meta=np.empty((0, 0), object),
        name=f"{TILE_TASK}-{token}",
        job=delayed(bare, name=f"saredge-job-{token}", traverse=False),
        extra=extra,
    )


def _arrays(sources: Sources, blocks: Blocks, token: str) -> dict[Key, Any]:
    """Each exchanged source as a Dask array of the given blocks."""
    pixels, arrays = sources.pixels, {}
    for key in sources.exchanged:
        if isinstance(source := pixels[key], DaskPixels):
            arrays[key] = source.array[blocks.extent.slices].rechunk(blocks.chunks, method="tasks")
        else:
            arrays[key] = da.map_blocks(
                partial(_read_block, sources.reader(key), blocks),
                chunks=blocks.chunks,
                meta=np.empty((0, 0), source.dtype),
                name=f"saredge-read-{key}-{token}",
            )
    return arrays


def _read_block(
    read: Callable[[Box], Raw], blocks: Blocks, block_id: BlockIndex, _awaited: object = None
) -> Raw:
    return read(blocks.box(*block_id))


def _run_block(
    blocks: Blocks, keys: list[Key], *raws: Raw, job: TileJob, extra: Any, block_id: BlockIndex
) -> Results:
    box, shape = blocks.box(*block_id), blocks.tiling.shape
    held = job.sources.holding(
        box.grown(job.halo, shape), shape, dict(zip(keys, raws, strict=True))
    )
    return replace(job, sources=held).run(blocks, box, *(() if extra is None else (extra,)))
