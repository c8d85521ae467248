"""A segmentation on the engine: each tile's part, one graph of them all, then each tile's layers.

The second pass reads no pixel of the image: it fills the runs that the first has saved.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, cast

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import TileIndex, Tiling
from saredge.core.layers import LAYERS
from saredge.engine.checkpoints import Checkpoints, blank
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.engine.work import Work
from saredge.errors import RunError
from saredge.products.regions.graph import RegionGraph, merged
from saredge.products.regions.merging import Labelling
from saredge.products.regions.segmenter import BY_EVIDENCE, Segmenter
from saredge.progress import Advance
from saredge_kernels.arrays import Ints
from saredge_kernels.regions import runs

Outlines = dict[TileIndex, Layers]
"""Of each tile's part, what the whole graph needs. A tile without a valid pixel has nothing."""
_OUTLINE = ("regions", "borders", "top", "left", "bottom", "right")


def run(
    label: Callable[[RegionGraph, Segmenter], Labelling],
    work: Work,
    kept: Checkpoints,
    pool: Pool,
    done: Collection[TileIndex],
    advance: Advance,
) -> dict[str, Any]:
    """Save the layers of the tiles that are not `done`, and return what `label` found."""
    segmenter = cast(Segmenter, work.detector)
    # Checkpoints in the driver's memory are out of a cluster's reach.
    each: Callable[..., Iterator[Any]] = pool.map if kept.portable or not pool.remote else map
    outlines = _first_pass(work, kept, pool, done, advance)
    regions, places = whole_graph(outlines, segmenter)
    values, findings = label(regions, segmenter)
    tables = {name: _packed(name, table) for name, table in values.items()}
    tiles = (
        (index, {name: table[np.append(own, -1)] for name, table in tables.items()})
        for index, own in places.items()
        if index not in done
    )
    deque(each(partial(_fill, work.tiling, segmenter.settings.layers, kept), tiles), 0)
    return findings


def whole_graph(
    outlines: Outlines, segmenter: Segmenter
) -> tuple[RegionGraph, dict[TileIndex, Ints]]:
    """Join the tiles' graphs, and make the merges that they put off. `outlines` is used up.

    Returns the graph in raster order, and for each tile the places of its own regions in it.
    """
    sizes = {index: len(part.get("regions", ())) for index, part in outlines.items()}
    firsts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    pairs = np.concatenate([np.empty((0, 2), np.int64), *_continuations(outlines, firsts)])
    regions, borders = [segmenter.no_sums(0)], [np.empty((0, 5), np.int64)]
    for index, first in firsts.items():
        if part := outlines.pop(index):
            regions.append(part["regions"])
            borders.append(part["borders"] + np.array([first, first, 0, 0, 0]))
    graph = RegionGraph(np.concatenate(regions), np.concatenate(borders), segmenter.reference)
    del regions, borders
    joined = graph.owners_across(pairs)
    graph = graph.contracted(joined)
    graph, owners = merged(graph, BY_EVIDENCE)
    graph, ordered = graph.in_raster_order()
    places = ordered[owners[joined]]
    return graph, {index: places[first : first + sizes[index]] for index, first in firsts.items()}


def _continuations(outlines: Outlines, firsts: dict[TileIndex, int]) -> Iterator[Any]:
    """Pairs of regions in neighbouring tiles that are one, since they share a pixel."""
    for (strip, column), part in outlines.items():
        for side, facing, beyond in (
            ("right", "left", (strip, column + 1)),
            ("bottom", "top", (strip + 1, column)),
        ):
            if part and outlines.get(beyond):
                pairs = np.stack([part[side], outlines[beyond][facing]], axis=1)
                new = np.append(True, (pairs[1:] != pairs[:-1]).any(axis=1)) & (pairs >= 0).all(1)
                yield pairs[new] + np.array([firsts[strip, column], firsts[beyond]])


def _first_pass(
    work: Work, kept: Checkpoints, pool: Pool, done: Collection[TileIndex], advance: Advance
) -> Outlines:
    """Every tile's outline: from its saved part, or else from its pixels."""
    tiling, saved = work.tiling, kept.parts()
    loaded = zip(saved, pool.map(partial(_saved_outline, kept), saved), strict=True)
    outlines = {index: outline for index, outline in loaded if outline is not None}
    advance(len(outlines.keys() - set(done)))
    there = kept if kept.portable or not pool.remote else None
    parts = map_tiles(
        work.on_tiles(partial(_segment, there)),
        Sources(work.scene.bands),
        tiling,
        work.halo,
        pool,
        wanted=lambda core: tiling.index(core) not in outlines,
        advance=advance,
    )
    for core, part in parts:
        if there is None:
            kept.save_part(tiling.index(core), part)
        outlines[tiling.index(core)] = _outline(part)
    return outlines


def _segment(kept: Checkpoints | None, work: Work, index: TileIndex) -> Layers:
    """A tile's outline, or its whole part if that cannot be saved from here."""
    part = work.run(index).layers
    if kept is None:
        return part
    kept.save_part(index, part)
    return _outline(part)


def _saved_outline(kept: Checkpoints, index: TileIndex) -> Layers | None:
    return None if (part := kept.part(index)) is None else _outline(part)


def _outline(part: Layers) -> Layers:
    return {name: part[name] for name in _OUTLINE if part}


def _packed(name: str, values: Any) -> Any:
    """A layer's stored value for each region, and lastly for nodata."""
    layer = LAYERS[name]
    codes = np.rint((values - layer.offset) / layer.scale)
    known = np.clip(codes, 0, layer.fill - 1 if layer.fill else None)
    return np.append(np.nan_to_num(known, nan=layer.fill), layer.fill).astype(layer.dtype)


def _fill(
    tiling: Tiling, names: tuple[str, ...], kept: Checkpoints, tile: tuple[TileIndex, Layers]
) -> None:
    """Save a tile's layers, given each one's value for each of the tile's own regions."""
    index, tables = tile
    if (part := kept.part(index)) is None:
        raise RunError(f"the regions of tile {index} were damaged or removed during the run")
    layers = blank(names if part else (), tiling.box(*index).shape)
    for name, layer in layers.items():
        spans = runs.Runs(*(part[field] for field in runs.Runs._fields))
        if name == "border_offset":
            final = np.empty((len(spans.starts) - 1, spans.ends[-1]), np.uint32)
            runs.expand(spans, tables["region"], final)
            runs.place_offsets(final, part["places"], part["offsets"], layer)
        else:
            runs.expand(spans, tables[name], layer)
    kept.save_tile(index, layers, {})
