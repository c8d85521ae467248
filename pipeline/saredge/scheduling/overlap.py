"""Runs a function on each block, with its halo, under `map_overlap`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.graph_manipulation import bind
from dask.highlevelgraph import HighLevelGraph

from saredge.geometry import Box
from saredge.scene import Band, Raw
from saredge.scheduling.blocks import Blocks
from saredge.scheduling.sources import Computed, shared_bands
from saredge.scheduling.work import Work

_OBJECTS = np.empty((0, 0), object)


def over_blocks(
    name: str, function: Callable[..., Any], work: Work, blocks: Blocks, after: Any = None
) -> Any:
    """A Dask array whose blocks hold `function(work, box)`, for the box of each of `blocks`.

    `after` is a Delayed whose value the function takes as a third argument. No pixel is read
    until it is ready, and the reads are shared with no other graph: shared blocks would keep the
    whole image in memory.
    """
    padded = blocks.with_margin(work.halo)
    indices = shared_bands(work.scene)
    sources = [_source(work.scene.bands[index], padded) for index in indices]
    if after is not None:
        sources = list(bind(sources, after))
    token = uuid4().hex
    results = da.map_overlap(
        partial(_run_block, function, padded, indices),
        *sources,
        depth={axis: work.halo * (count > 1) for axis, count in enumerate(padded.shape)},
        boundary="none",
        trim=False,
        align_arrays=False,
        allow_rechunk=False,
        chunks=padded.chunks,
        meta=_OBJECTS,
        name=f"{name}-{token}",
        work=delayed(_without(work, indices), name=f"saredge-work-{token}", traverse=False),
        extra=after,
    )
    if padded == blocks:
        return results
    top, left = padded.rows.index(blocks.rows[0]), padded.columns.index(blocks.columns[0])
    return results.blocks[top : top + blocks.shape[0], left : left + blocks.shape[1]]


def picked(results: Any, indices: Iterable[tuple[int, int]]) -> Delayed:
    """The list of some blocks' results. Computing it reads only the blocks that they touch."""
    name = f"saredge-patch-{uuid4().hex}"
    tasks = {name: [(results.name, *index) for index in indices]}
    return Delayed(name, HighLevelGraph.from_collections(name, tasks, dependencies=[results]))


def _without(work: Work, indices: list[int]) -> Work:
    """The work less the pixels that arrive in blocks, whose graphs would travel with it."""
    empty: Mapping[int, Raw] = dict.fromkeys(indices, np.empty((0, 0)))
    return work.holding(Box(0, 0, 0, 0), empty)


def _source(band: Band, blocks: Blocks) -> Any:
    if isinstance(band.pixels, Computed):
        return band.pixels.array[blocks.extent.slices].rechunk(blocks.chunks, method="tasks")
    return da.map_blocks(
        partial(_read_block, band, blocks),
        chunks=blocks.chunks,
        meta=np.empty((0, 0), band.pixels.dtype),
        name=f"saredge-read-{uuid4().hex}",
    )


def _read_block(band: Band, blocks: Blocks, block_id: tuple[int, int]) -> Raw:
    return band.read(blocks.box(*block_id))


def _run_block(
    function: Callable[..., Any],
    blocks: Blocks,
    indices: list[int],
    *raws: Raw,
    work: Work,
    extra: Any,
    block_id: tuple[int, int],
) -> Any:
    box = blocks.box(*block_id)
    held = work.holding(
        box.grown(work.halo, work.scene.shape), dict(zip(indices, raws, strict=True))
    )
    return function(held, box) if extra is None else function(held, box, extra)
