"""Opens an edge map, its image and its truth, and evaluates them tile by tile."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from os import PathLike
from typing import Any

from saredge.core.geometry import Box, Shape, Tiling
from saredge.core.sampling import Samples
from saredge.core.scene import Pixels
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import DaskPixels, Sources
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.image import Image
from saredge.products.edge_map import EdgeMap
from saredge.products.evaluation import quality as quality_map
from saredge.products.evaluation.blocks import Comparison
from saredge.products.evaluation.gradients import ReferenceGradients
from saredge.products.evaluation.measures import Evaluator
from saredge.products.evaluation.report import Evaluation, with_truth, without_truth
from saredge.products.pairing import file_names, image_of, open_map
from saredge.progress import Progress, silent
from saredge.settings.evaluation import EvaluateCall
from saredge_kernels.arrays import Bytes

Mapper = Callable[[Callable[[Box], Any], Tiling], Iterable[Any]]


def evaluate(
    edges: Any,
    image: Any = None,
    truth: Any = None,
    *,
    quality: bool | str | PathLike[str] = False,
    progress: Progress = silent,
    **settings: Any,
) -> Evaluation:
    """Say how good an edge map is.

    Args:
        edges: a result or output of `saredge.detect`, or any tool's mask as an array or a file.
        image: what the edges were found in, for `score` and `location`. By default the files that
            `edges` records, if they are unchanged.
        truth: a mask of the true edges, for `f` and the measures after it.
        quality: True for each edge pixel's measures as `.quality`, or a .tif file to write them to.
        progress: `saredge.progress.shown` counts the tiles as they are done.
        settings: any flag of `saredge evaluate`, as in `window=7` or `units="db"`.
    """
    call = EvaluateCall.parse(settings)
    edge_map = open_map(edges, ("edges", "direction"))
    opened, note = image_of(edge_map, image, call)
    true_map = None if truth is None else _open_truth(truth, edge_map)
    paths = [path for part in (edge_map, opened, true_map) if part for path in part.paths]
    wanted = quality_map.names(opened is not None)
    with _sink(quality, wanted, edge_map.grid, call, paths) as layers:
        evaluator = _evaluator(edge_map, opened, call)
        with _mapper(call, edge_map.shape, edges, image, truth) as mapper:
            run = partial(_counted, mapper, progress)
            measures = without_truth(_sum_tiles(evaluator, layers, run), opened is not None)
            if true_map is not None:
                pair = evaluator.layers["edges"], _readable(true_map.layers["edges"])
                comparison = Comparison(*pair, edge_map.shape, call.tolerance, call.border)
                measures |= with_truth(_total(run(comparison.count, comparison.blocks)))
    notes = [note, *opened.notes] if opened else [f"{note}: give --image for score and location"]
    if 2 * measures["edge_pixels"] > measures["valid_pixels"]:
        notes.append("most pixels are not 0, and so count as edges: is this an edge map?")
    held = quality_map.dataset(layers, edge_map.grid) if quality is True else None
    return Evaluation(**measures, notes=tuple(notes), quality=held)


def _open_truth(truth: Any, edge_map: EdgeMap) -> EdgeMap:
    true_map = open_map(truth)
    if difference := edge_map.grid.difference(true_map.grid):
        raise InputError(f"the edges and the truth lie on different grids: {difference}")
    return true_map


def _evaluator(edge_map: EdgeMap, image: Image | None, call: EvaluateCall) -> Evaluator:
    layers = {name: _readable(pixels) for name, pixels in edge_map.layers.items()}
    measured = (
        (Sources.of(image.scene).scene, ReferenceGradients.measure(Samples(image.scene)))
        if image
        else None
    )
    return Evaluator(layers, edge_map.shape, measured, call)


def _readable(pixels: Pixels) -> Pixels:
    return DaskPixels(pixels) if hasattr(pixels, "dask") else pixels


@contextmanager
def _mapper(call: EvaluateCall, shape: Shape, *sources: Any) -> Iterator[Mapper]:
    """Unless a scheduler is named, pixels that are here stay here, and one tile needs no pool."""
    if call.scheduler is None and max(shape) <= call.tile:
        yield map
        return
    if call.scheduler is None and any(map(_is_here, sources)):
        call = call.model_copy(update={"scheduler": "threads"})
    with open_pool(call) as pool:
        yield pool.map


def _counted(
    mapper: Mapper, progress: Progress, function: Callable[[Box], Any], tiling: Tiling
) -> Iterator[Any]:
    with progress(len(tiling), 0) as advance:
        for result in mapper(function, tiling):
            yield result
            advance(1)


def _is_here(source: Any) -> bool:
    lazy = hasattr(source, "__dask_graph__") and source.__dask_graph__() is not None
    return not (source is None or lazy or file_names(source))


def _sink(
    quality: Any, wanted: list[str], grid: Grid, call: EvaluateCall, inputs: list[str]
) -> AbstractContextManager[Mapping[str, Any]]:
    if isinstance(quality, str | PathLike):
        return quality_map.on_disk(quality, wanted, grid, call, inputs)
    return nullcontext(quality_map.in_memory(wanted, grid.shape) if quality else {})


def _sum_tiles(evaluator: Evaluator, layers: Mapping[str, Any], run: Mapper) -> Counter[str]:
    tiling, totals = Tiling(evaluator.shape, evaluator.settings.tile), Counter[str]()
    results = run(partial(_tile, evaluator, bool(layers)), tiling)
    for core, (sums, packed) in zip(tiling, results, strict=True):
        totals.update(sums)
        for name, layer in packed.items():
            layers[name][core.slices] = layer
    return totals


def _tile(evaluator: Evaluator, pack: bool, core: Box) -> tuple[Counter[str], dict[str, Bytes]]:
    measured = evaluator.measure(core)
    return measured.totals, quality_map.pack(measured, core) if pack else {}


def _total(counts: Iterable[Counter[str]]) -> Counter[str]:
    return sum(counts, Counter[str]())
