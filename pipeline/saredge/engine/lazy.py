"""A detection as Dask arrays.

It cannot rewrite, so no layer is given out until the chains have passed every tile. Until then the
first pass's layers wait in memory. Those of a vast image are computed twice instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any
from uuid import uuid4

import numpy as np
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph
from numcodecs import LZ4

from saredge.core.detector import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.core.geometry import Box
from saredge.engine import chains
from saredge.engine.checkpoints import paste
from saredge.engine.overlap import over_image
from saredge.engine.patches import Blocks
from saredge.engine.work import TileIndex, Work
from saredge_kernels.arrays import Bytes

Seams = dict[TileIndex, dict[Sweep, Seam]]
Repairs = dict[TileIndex, dict[Sweep, Frame]]

MOST_KEPT = 2**32
"""Pixels times layers that may wait in memory. Compressed, they take a seventh of a byte each."""
MOST_PLAIN = 2**28
"""So many are not worth compressing."""
_OBJECTS = np.empty((0, 0), object)


@dataclass(frozen=True)
class _Draft:
    """A block after its first pass."""

    box: Box
    seams: Seams
    layers: dict[str, Bytes | bytes]


def lazy_layers(work: Work, names: Sequence[str]) -> dict[str, Any]:
    """The packed layers, each a Dask array."""
    blocks = Blocks.of(work.tiling, work.halo)
    if not work.chained:
        results = over_image("saredge-tile", partial(_layers, blocks, names), work, blocks)
    elif blocks.extent.size * len(names) <= MOST_KEPT:
        drafts = over_image("saredge-tile", partial(_draft, blocks, names), work, blocks)
        source = delayed(work, name=f"saredge-work-{uuid4().hex}", traverse=False)
        given = source, _repairs(work, blocks, drafts)
        results = _mapped("mend", partial(_mend, blocks), drafts, *given)
    else:
        drafts = over_image("saredge-seams", partial(_draft, blocks, ()), work, blocks)
        repairs = _repairs(work, blocks, drafts)
        results = over_image("saredge-tile", partial(_layers, blocks, names), work, blocks, repairs)
    meta = np.empty((0, 0), np.uint8)
    layers = {name: _mapped(name, itemgetter(name), results, meta=meta) for name in names}
    # A thin last tile has joined the block before it, and Zarr takes no such chunk.
    regular = tuple(sizes[0] for sizes in blocks.chunks)
    return {name: layer.rechunk(regular, method="tasks") for name, layer in layers.items()}


def _mapped(name: str, function: Any, array: Any, *arguments: Any, meta: Any = _OBJECTS) -> Any:
    return array.map_blocks(function, *arguments, meta=meta, name=f"saredge-{name}-{uuid4().hex}")


def _run(
    blocks: Blocks, names: Sequence[str], work: Work, box: Box, repairs: Repairs
) -> tuple[Layers, Seams]:
    whole, seams = {name: np.empty(box.shape, np.uint8) for name in names}, {}
    for place in blocks.places(box):
        layers, seams[place] = work.run(place, repairs.get(place))
        paste(whole, layers, work.tiling.box(*place).within(box), box.shape)
    return whole, seams


def _layers(
    blocks: Blocks, names: Sequence[str], work: Work, box: Box, repairs: Repairs | None = None
) -> Layers:
    return _run(blocks, names, work, box, repairs or {})[0]


def _draft(blocks: Blocks, names: Sequence[str], work: Work, box: Box) -> _Draft:
    layers, seams = _run(blocks, names, work, box, {})
    if blocks.extent.size * len(names) <= MOST_PLAIN:
        return _Draft(box, seams, dict(layers))
    return _Draft(box, seams, {n: LZ4().encode(np.ascontiguousarray(layers[n])) for n in names})


def _mend(blocks: Blocks, draft: _Draft, work: Work, repairs: Repairs) -> Layers:
    if not repairs.keys().isdisjoint(draft.seams):
        return _layers(blocks, list(draft.layers), work, draft.box, repairs)
    shape = draft.box.shape
    return {
        name: LZ4().decode(kept, np.empty(shape, np.uint8)) if isinstance(kept, bytes) else kept
        for name, kept in draft.layers.items()
    }


def _repairs(work: Work, blocks: Blocks, drafts: Any) -> Delayed:
    """Both chains, which give the true frames of the tiles that guessed wrong."""
    first = _mapped("seam", attrgetter("seams"), drafts)
    keys = {
        strip: row
        for index, row in enumerate(first.__dask_keys__())
        for strip, _ in blocks.places(blocks.box(index, 0))
    }
    token = uuid4().hex
    source, name = f"saredge-work-{token}", f"saredge-repairs-{token}"
    tasks: dict[Any, Any] = {source: work}
    found = []
    for sweep in SWEEPS:
        order = chains.order(sweep, work.tiling.strips)
        seams = {strip: (partial(_strip, sweep, strip), keys[strip]) for strip in order}
        stretch, links = chains.chain(token, source, sweep, seams, (dict,))
        for strip, link in links.items():
            found.append((f"saredge-found-{sweep}-{token}", strip))
            stretch[found[-1]] = (partial(_found, sweep, strip), link)
        tasks |= stretch
    tasks[name] = (_gather, found)
    return Delayed(name, HighLevelGraph.from_collections(name, tasks, dependencies=[first]))


def _strip(sweep: Sweep, strip: int, blocks: list[Seams]) -> chains.Strip:
    tiles = (tile for block in blocks for tile in block.items())
    return {column: seams[sweep] for (row, column), seams in tiles if row == strip and seams}


def _found(sweep: Sweep, strip: int, link: chains.Link) -> Repairs:
    return {(strip, column): {sweep: frame} for column, frame in link.repairs.items()}


def _gather(parts: list[Repairs]) -> Repairs:
    repairs: Repairs = {}
    for place, frames in (item for part in parts for item in part.items()):
        repairs[place] = repairs.get(place, {}) | frames
    return repairs
