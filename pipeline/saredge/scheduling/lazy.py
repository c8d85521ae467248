"""A detection as Dask arrays. It cannot rewrite, so a first pass finds the true seams."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any
from uuid import uuid4

import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from saredge.detectors.base import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.geometry import Box
from saredge.scheduling import chains
from saredge.scheduling.blocks import Blocks
from saredge.scheduling.ledger import paste
from saredge.scheduling.overlap import over_image
from saredge.scheduling.work import Place, Work

Seams = dict[Place, dict[Sweep, Seam]]
Repairs = dict[Place, dict[Sweep, Frame]]


def lazy_layers(work: Work, names: Sequence[str]) -> dict[str, Any]:
    """The packed layers, each a Dask array."""
    blocks = Blocks.of(work.tiling, work.halo)
    repairs = _repairs(work, blocks) if work.chained else None
    results = over_image("saredge-tile", partial(_layers, blocks, names), work, blocks, repairs)
    meta = np.empty((0, 0), np.uint8)
    return {name: results.map_blocks(itemgetter(name), meta=meta, token=name) for name in names}


def _layers(
    blocks: Blocks, names: Sequence[str], work: Work, box: Box, repairs: Repairs | None = None
) -> Layers:
    whole = {name: np.empty(box.shape, np.uint8) for name in names}
    for place in blocks.places(box):
        layers = work.run(place, (repairs or {}).get(place)).layers
        paste(whole, layers, work.tiling.box(*place).within(box), box.shape)
    return whole


def _repairs(work: Work, blocks: Blocks) -> Delayed:
    """The true frames of the tiles that guess wrong: a first pass, and both chains."""
    first = over_image("saredge-seams", partial(_seams, blocks), work, blocks)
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


def _seams(blocks: Blocks, work: Work, box: Box) -> Seams:
    return {place: work.run(place).seams for place in blocks.places(box)}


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
