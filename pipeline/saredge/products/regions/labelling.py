"""A segmentation on the engine: each tile's part, one graph of them all, then each tile's layers.

The second pass reads no pixel of the image: it fills the runs that the first has saved.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from saredge.core.detector import Layers
from saredge.core.geometry import TileIndex, Tiling
from saredge.core.layers import LAYERS
from saredge.engine.checkpoints import Checkpoints, blank
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles, run_tiles
from saredge.engine.work import Work
from saredge.errors import RunError
from saredge.products.regions.graph import RegionGraph
from saredge.products.regions.joining import Strip, join_strips, join_tiles
from saredge.products.regions.merging import Labelling
from saredge.products.regions.segmenter import Segmenter
from saredge.progress import Advance
from saredge_kernels.arrays import Ints, Longs
from saredge_kernels.regions import runs

LONGEST_FILL, MOST_REGIONS = 256, 2**18
"""The tiles that one task of a cluster fills, and about how many regions they may hold."""
Tables = dict[str, Any]
"""For each layer, a stored value for each region, and lastly for nodata."""


class _Span(NamedTuple):
    """Neighbouring tiles of a strip, and the values of their regions."""

    tiles: list[TileIndex | None]
    """None stands for one that is done."""
    firsts: Longs
    """Where each tile's regions start in the tables, and where the last one's end."""
    tables: Tables


def run(
    label: Callable[[RegionGraph, Segmenter], Labelling],
    work: Work,
    kept: Checkpoints,
    pool: Pool,
    done: Collection[TileIndex],
    advance: Advance,
) -> dict[str, Any]:
    """Save the layers of the tiles that are not `done`, and return what `label` found."""
    segmenter, tiling = cast(Segmenter, work.detector), work.tiling
    # Checkpoints in the driver's memory are out of a cluster's reach.
    reached = kept.portable or not pool.remote
    each: Callable[..., Iterator[Any]] = pool.map if reached else map
    saved = (list(strip) for _, strip in groupby(sorted(kept.parts()), itemgetter(0)))
    intact = set[TileIndex]().union(*each(partial(_intact, kept), saved))
    advance(len(intact - set(done)))
    _first_pass(work, kept, pool, reached, intact, advance)
    empty = RegionGraph(segmenter.no_sums(0), np.empty((0, 5), np.int64), segmenter.reference)
    pieces, strips = [], []
    for piece, *strip in each(partial(_join, tiling, empty, kept), range(tiling.strips)):
        pieces.append(piece)
        strips.append(strip)
    regions, places = join_strips(pieces)
    values, findings = label(regions, segmenter)
    tables = {name: _packed(name, table) for name, table in values.items()}
    length = _span_length(len(tiling), len(regions), pool)
    spans = (
        span
        for number, (own, firsts) in enumerate(strips)
        for span in _spans(number, places[number][own], firsts, tables, length, done)
    )
    deque(each(partial(_fill_span, tiling, segmenter.settings.layers, kept), spans), 0)
    return findings


def _intact(kept: Checkpoints, indices: list[TileIndex]) -> list[TileIndex]:
    return [index for index in indices if kept.part(index) is not None]


def _first_pass(
    work: Work,
    kept: Checkpoints,
    pool: Pool,
    reached: bool,
    intact: set[TileIndex],
    advance: Advance,
) -> None:
    """Save the parts that are not `intact`. The driver does, unless the workers reach `kept`."""
    tiling = work.tiling
    left = (lambda core: tiling.index(core) not in intact) if intact else None
    where = Sources(work.scene.bands), tiling, work.halo, pool
    if reached:
        run_tiles(work.on_tiles(partial(_save_part, kept)), *where, wanted=left, advance=advance)
    else:
        for core, result in map_tiles(
            work.on_tiles(Work.run), *where, wanted=left, advance=advance
        ):
            kept.save_part(tiling.index(core), result.layers)


def _save_part(kept: Checkpoints, work: Work, index: TileIndex) -> None:
    kept.save_part(index, work.run(index).layers)


def _part(kept: Checkpoints, index: TileIndex) -> Layers:
    if (part := kept.part(index)) is None:
        raise RunError(f"the regions of tile {index} were damaged or removed during the run")
    return part


def _join(tiling: Tiling, empty: RegionGraph, kept: Checkpoints, strip: int) -> Strip:
    indices = [(strip, column) for column in range(tiling.columns)]
    widths = [tiling.box(*index).shape[1] for index in indices]
    return join_tiles(map(partial(_part, kept), indices), widths, empty)


def _span_length(tiles: int, regions: int, pool: Pool) -> int:
    shares = tiles // (2 * pool.threads), MOST_REGIONS * tiles // max(regions, 1)
    return max(1, min(LONGEST_FILL, *shares)) if pool.remote else 1


def _spans(
    strip: int,
    places: Ints,
    firsts: Longs,
    tables: Tables,
    length: int,
    done: Collection[TileIndex],
) -> Iterator[_Span]:
    """A strip's tiles, so many at a time, given the places of their regions in the tables."""
    for start in range(0, len(firsts) - 1, length):
        bounds = firsts[start : start + length + 1]
        indices = ((strip, start + n) for n in range(len(bounds) - 1))
        if any(tiles := [None if index in done else index for index in indices]):
            own = np.append(places[bounds[0] : bounds[-1]], -1)
            yield _Span(tiles, bounds - bounds[0], {name: t[own] for name, t in tables.items()})


def _packed(name: str, values: Any) -> Any:
    """A layer's stored value for each region, and lastly for nodata."""
    layer = LAYERS[name]
    codes = np.rint((values - layer.offset) / layer.scale)
    known = np.clip(codes, 0, layer.fill - 1 if layer.fill else None)
    return np.append(np.nan_to_num(known, nan=layer.fill), layer.fill).astype(layer.dtype)


def _fill_span(tiling: Tiling, names: tuple[str, ...], kept: Checkpoints, span: _Span) -> None:
    for index, first, end in zip(span.tiles, span.firsts, span.firsts[1:], strict=False):
        if index:
            own = {name: np.append(t[first:end], t[-1:]) for name, t in span.tables.items()}
            _fill(tiling, names, kept, index, own)


def _fill(
    tiling: Tiling, names: tuple[str, ...], kept: Checkpoints, index: TileIndex, tables: Tables
) -> None:
    """Save a tile's layers, given each one's value for each of the tile's own regions."""
    part = _part(kept, index)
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
