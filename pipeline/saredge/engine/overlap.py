"""Runs a function on each block, with its halo, under `map_overlap`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.graph_manipulation import bind

from saredge.core.geometry import Box
from saredge.core.scene import Band, Raw
from saredge.engine.patches import Blocks
from saredge.engine.sources import DaskPixels, shared_bands
from saredge.engine.work import Work

Index = tuple[int, int]


def over_image(
    name: str, function: Callable[..., Any], work: Work, blocks: Blocks, after: Any = None
) -> Any:
    """A Dask array whose blocks hold `function(work, box)`, for each of the image's `blocks`.

    `after` is a Delayed whose value the function takes as a third argument. No pixel is read
    until it is ready, and the reads are shared with no other graph: shared blocks would keep the
    whole image in memory.
    """
    sources = _sources(work, blocks)
    if after is not None:
        sources = dict(zip(sources, bind(list(sources.values()), after), strict=True))
    return _overlap(name, function, work, blocks, sources, after)


def over_patch(
    function: Callable[[Work, Box], None],
    work: Work,
    boxes: Sequence[Box],
    patch: Blocks,
    lead: int,
) -> Delayed:
    """Calls `function(work, box)` for the boxes of some of a patch's blocks, roughly in turn.

    Reading runs at most `lead` blocks ahead. In its own order, Dask held 33 blocks of a patch of
    2 by 16, where 6 suffice.
    """
    blocks = patch.with_margin(work.halo)
    sources = _sources(work, blocks)
    results = _overlap("saredge-tile", function, work, blocks, sources, None)
    indices = [blocks.index(box) for box in boxes]
    keys = [(results.name, *index) for index in indices]
    graph = dict(results.dask)
    for index, turn in _first_needs(indices, blocks).items():
        for number, source in sources.items():
            if turn >= lead and not isinstance(
                (band := work.scene.bands[number]).pixels, DaskPixels
            ):
                read = partial(_read_block, band, blocks, index)
                graph[source.name, *index] = (read, keys[turn - lead])
    name = f"saredge-patch-{uuid4().hex}"
    return Delayed(name, graph | {name: keys})


def _first_needs(indices: Sequence[Index], blocks: Blocks) -> dict[Index, int]:
    """For each block, the position in `indices` of the first that it is or that it touches."""
    needs: dict[Index, int] = {}
    for turn, (row, column) in enumerate(indices):
        near = Box(row, column, row + 1, column + 1).grown(1, blocks.shape)
        for index in product(range(near.top, near.bottom), range(near.left, near.right)):
            needs.setdefault(index, turn)
    return needs


def _overlap(
    name: str,
    function: Callable[..., Any],
    work: Work,
    blocks: Blocks,
    sources: dict[int, Any],
    extra: Any,
) -> Any:
    token = uuid4().hex
    # Dask arrays would take their whole graphs along to every worker.
    bare = work.holding(Box(0, 0, 0, 0), dict.fromkeys(sources, np.empty((0, 0))))
    return da.map_overlap(
        partial(_run_block, function, blocks, list(sources)),
        *sources.values(),
        depth={axis: work.halo * (count > 1) for axis, count in enumerate(blocks.shape)},
        boundary="none",
        trim=False,
        align_arrays=False,
        allow_rechunk=False,
        chunks=blocks.chunks,
        meta=np.empty((0, 0), object),
        name=f"{name}-{token}",
        work=delayed(bare, name=f"saredge-work-{token}", traverse=False),
        extra=extra,
    )


def _sources(work: Work, blocks: Blocks) -> dict[int, Any]:
    return {index: _source(work.scene.bands[index], blocks) for index in shared_bands(work.scene)}


def _source(band: Band, blocks: Blocks) -> Any:
    if isinstance(band.pixels, DaskPixels):
        return band.pixels.array[blocks.extent.slices].rechunk(blocks.chunks, method="tasks")
    return da.map_blocks(
        partial(_read_block, band, blocks),
        chunks=blocks.chunks,
        meta=np.empty((0, 0), band.pixels.dtype),
        name=f"saredge-read-{uuid4().hex}",
    )


def _read_block(band: Band, blocks: Blocks, block_id: Index, _turn: None = None) -> Raw:
    return band.read(blocks.box(*block_id))


def _run_block(
    function: Callable[..., Any],
    blocks: Blocks,
    bands: list[int],
    *raws: Raw,
    work: Work,
    extra: Any,
    block_id: Index,
) -> Any:
    box = blocks.box(*block_id)
    padded = box.grown(work.halo, work.scene.shape)
    held = work.holding(padded, dict(zip(bands, raws, strict=True)))
    return function(held, box) if extra is None else function(held, box, extra)
