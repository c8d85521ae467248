"""Opens an edge map, its image and its truth, and evaluates them tile by tile."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from typing import Any

from saredge.core.geometry import Box, Tiling
from saredge.core.sampling import Samples
from saredge.engine.pools.base import Pool
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.products.edge_map import EdgeMap, open_edges
from saredge.products.evaluation import quality as quality_map
from saredge.products.evaluation.blocks import MARGIN, Comparison
from saredge.products.evaluation.measures import Evaluator
from saredge.products.evaluation.reference import Reference
from saredge.products.evaluation.report import Evaluation, with_truth, without_truth
from saredge.products.source_image import image_of
from saredge.progress import Progress, silent
from saredge.settings.evaluation import EvaluateCall
from saredge_kernels.arrays import Bytes

_READ = ("edges", "direction")
MapTiles = Callable[[Callable[..., Any], Sources, Tiling, int], Iterator[tuple[Box, Any]]]


def evaluate(
    edges: Any,
    image: Any = None,
    truth: Any = None,
    *,
    quality: bool | str | PathLike[str] = False,
    progress: Progress = silent,
    **settings: Any,
) -> Evaluation:
    """Say how good an edge map is. `saredge.evaluate` describes the arguments."""
    call = EvaluateCall.parse(settings)
    edge_map = open_edges(edges, _READ, call.date)
    opened, note = image_of(edge_map, image, call)
    true_map = None if truth is None else _open_truth(truth, edge_map)
    paths = [path for part in (edge_map, opened, true_map) if part for path in part.paths]
    wanted = quality_map.names(opened is not None)
    scene = opened.scene if opened else None
    read = {name: layer for name, layer in edge_map.layers.items() if name in _READ}
    compared = {"edges": read["edges"], "truth": true_map.layers["edges"]} if true_map else {}
    sources, pair = Sources.of(scene, read), Sources.of(None, compared)
    with (
        _sink(quality, wanted, edge_map.grid, call, paths) as layers,
        open_pool(call, sources.lazy or pair.lazy) as pool,
    ):
        reference = Reference.measure(Samples(scene)) if scene else None
        over_tiles = partial(_counted, pool, progress)
        totals = _measure(Evaluator(edge_map.shape, reference, call), sources, layers, over_tiles)
        measures = without_truth(totals, opened is not None)
        if true_map is not None:
            comparison = Comparison(edge_map.shape, call.tolerance, call.border)
            blocks = over_tiles(comparison.count, pair, comparison.blocks, MARGIN)
            measures |= with_truth(sum((counts for _, counts in blocks), Counter[str]()))
    notes = [note, *opened.notes] if opened else [f"{note}: give --image for score and location"]
    if 2 * measures["edge_pixels"] > measures["valid_pixels"]:
        notes.append("most pixels are not 0, and so count as edges: is this an edge map?")
    held = quality_map.dataset(layers, edge_map.grid) if quality is True else None
    return Evaluation(**measures, notes=tuple(notes), quality=held)


def _open_truth(truth: Any, edge_map: EdgeMap) -> EdgeMap:
    true_map = open_edges(truth)
    if difference := edge_map.grid.difference(true_map.grid):
        raise InputError(f"the edges and the truth lie on different grids: {difference}")
    return true_map


def _counted(
    pool: Pool,
    progress: Progress,
    function: Callable[..., Any],
    sources: Sources,
    tiling: Tiling,
    halo: int,
) -> Iterator[tuple[Box, Any]]:
    with progress(len(tiling), 0) as advance:
        yield from map_tiles(function, sources, tiling, halo, pool, advance=advance)


def _sink(
    quality: Any, wanted: list[str], grid: Grid, call: EvaluateCall, inputs: list[str]
) -> AbstractContextManager[Mapping[str, Any]]:
    if isinstance(quality, str | PathLike):
        return quality_map.on_disk(quality, wanted, grid, call, inputs)
    return nullcontext(quality_map.in_memory(wanted, grid.shape) if quality else {})


def _measure(
    evaluator: Evaluator, sources: Sources, layers: Mapping[str, Any], over_tiles: MapTiles
) -> Counter[str]:
    """Sum the measures over all tiles, and fill the `layers` of the quality map."""
    tiling, totals = Tiling(evaluator.shape, evaluator.settings.tile), Counter[str]()
    measure, halo = partial(_measure_tile, evaluator, bool(layers)), evaluator.halo + sources.reach
    for core, (sums, packed) in over_tiles(measure, sources, tiling, halo):
        totals.update(sums)
        for name, layer in packed.items():
            layers[name][core.slices] = layer
    return totals


def _measure_tile(
    evaluator: Evaluator, pack: bool, sources: Sources, core: Box
) -> tuple[Counter[str], dict[str, Bytes]]:
    measured = evaluator.measure(sources, core)
    return measured.totals, quality_map.pack(measured, core) if pack else {}
