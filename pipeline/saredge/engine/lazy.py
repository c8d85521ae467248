"""A detection as Dask arrays: the three steps of `resumable`, in one graph.

No layer is given out until the chains have passed every tile. Until then the first pass's layers
wait in memory, compressed. Those of a vast image are computed twice instead.
"""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph
from numcodecs import LZ4

from saredge.core.detector import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.core.geometry import Box, TileIndex
from saredge.engine import chains
from saredge.engine.checkpoints import blank, paste
from saredge.engine.overlap import TILE_TASK, TileJob, image_graph
from saredge.engine.patches import Blocks
from saredge.engine.sources import Sources
from saredge.engine.work import Work

Seams = dict[TileIndex, dict[Sweep, Seam]]
Repairs = dict[TileIndex, dict[Sweep, Frame]]

MOST_KEPT = 2**32
"""Pixels times layers that may wait in memory. Compressed, they take a seventh of a byte each."""
_OBJECTS = np.empty((0, 0), object)


class _Draft(NamedTuple):
    """A tile after its first pass, with its layers compressed."""

    tile: TileIndex
    layers: dict[str, bytes]
    seams: dict[Sweep, Seam]


def lazy_layers(work: Work, names: Sequence[str]) -> dict[str, Any]:
    """The packed layers, each a Dask array. The same work gives the same keys."""
    blocks, token = Blocks.of(work.tiling, work.halo), tokenize(work, names)

    def over_tiles(step: str, function: Any, after: Delayed | None = None) -> Any:
        job = TileJob(work.on_tiles(function), Sources(work.scene.bands), work.halo)
        return image_graph(job, blocks, f"{step}-{token}", after)

    def mapped(step: str, function: Any, array: Any, *more: Any, meta: Any = _OBJECTS) -> Any:
        return array.map_blocks(function, *more, meta=meta, name=f"saredge-{step}-{token}")

    if work.chained:
        kept = names if blocks.extent.size * len(names) <= MOST_KEPT else ()
        drafts = over_tiles("guess", partial(_draft, kept))
        repairs = _repairs(work, blocks, mapped("seam", _seams, drafts), token)
        if kept:
            whole = delayed(work, name=f"saredge-work-{token}", traverse=False)
            tiles = mapped("mend", _mended, drafts, whole, repairs)
        else:
            tiles = over_tiles("exact", _layers, repairs)
    else:
        tiles = over_tiles("exact", _layers)
    joined, meta = mapped("block", partial(_joined, names), tiles), np.empty((0, 0), np.uint8)
    layers = {name: mapped(name, itemgetter(name), joined, meta=meta) for name in names}
    # A thin last tile has joined the block before it, and Zarr takes no such chunk.
    regular = tuple(sizes[0] for sizes in blocks.chunks)
    return {name: layer.rechunk(regular, method="tasks") for name, layer in layers.items()}


def is_pending(source: Any) -> bool:
    """Whether an object is a lazy result whose tiles have yet to run."""
    graph = source.__dask_graph__() if hasattr(source, "__dask_graph__") else None
    return any(str(name).startswith(TILE_TASK) for name in getattr(graph, "layers", ()))


def _layers(work: Work, index: TileIndex, repairs: Repairs | None = None) -> Layers:
    return work.run(index, (repairs or {}).get(index)).layers


def _draft(names: Sequence[str], work: Work, index: TileIndex) -> _Draft:
    layers, seams = work.run(index)
    packed = {name: LZ4().encode(np.ascontiguousarray(layers[name])) for name in names if layers}
    return _Draft(index, packed, seams)


def _seams(drafts: list[tuple[Box, _Draft]]) -> Seams:
    return {draft.tile: draft.seams for _, draft in drafts}


def _mended(
    drafts: list[tuple[Box, _Draft]], work: Work, repairs: Repairs
) -> list[tuple[Box, Layers]]:
    """A block's exact tiles: each from its draft, or run again if it guessed wrong."""

    def exact(core: Box, draft: _Draft) -> Layers:
        if draft.tile in repairs:
            return _layers(work, draft.tile, repairs)
        return {
            n: LZ4().decode(kept, np.empty(core.shape, "u1")) for n, kept in draft.layers.items()
        }

    return [(core, exact(core, draft)) for core, draft in drafts]


def _joined(names: Sequence[str], tiles: list[tuple[Box, Layers]]) -> Layers:
    """A block's layers, from those of its tiles."""
    first, last = tiles[0][0], tiles[-1][0]
    block = Box(first.top, first.left, last.bottom, last.right)
    whole = blank(names, block.shape)
    for core, layers in tiles:
        paste(whole, layers, core.within(block), block.shape)
    return whole


def _repairs(work: Work, blocks: Blocks, seams: Any, token: str) -> Delayed:
    """Both chains, which give the true frames of the tiles that guessed wrong."""
    rows = {
        work.tiling.index(core)[0]: keys
        for row, keys in enumerate(seams.__dask_keys__())
        for core in blocks.cores(blocks.box(row, 0))
    }
    strips = {sweep: chains.order(sweep, work.tiling.strips) for sweep in SWEEPS}

    def strip_task(sweep: Sweep, strip: int) -> object:
        return partial(_strip, sweep, strip), rows[strip]

    name = f"saredge-repairs-{token}"
    tasks = chains.chain_graph(work, strips, strip_task, {}, _wrong_frames, f"links-{token}")
    tasks[name] = (_gathered, f"links-{token}")
    return Delayed(name, HighLevelGraph.from_collections(name, tasks, dependencies=[seams]))


def _strip(sweep: Sweep, strip: int, blocks: list[Seams]) -> chains.Strip:
    tiles = (tile for block in blocks for tile in block.items())
    return {column: seams[sweep] for (row, column), seams in tiles if row == strip and seams}


def _wrong_frames(sweep: Sweep, strip: int, link: chains.Link) -> Repairs:
    return {(strip, column): {sweep: frame} for column, frame in link.repairs.items()}


def _gathered(parts: list[Repairs]) -> Repairs:
    repairs: Repairs = {}
    for index, frames in (item for part in parts for item in part.items()):
        repairs[index] = repairs.get(index, {}) | frames
    return repairs
