"""`map_tiles`: a function on every tile of an image, a patch of tiles at a time.

Neither the size of a graph nor the pixels in flight grow with the mosaic.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from dask.local import get_sync

from saredge.core.geometry import Box, Tiling
from saredge.engine.overlap import Results, TileJob, patch_graph
from saredge.engine.patches import Blocks
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.progress import Advance, uncounted

Result = TypeVar("Result")

PATCH = 32
"""Blocks in one graph, for each thread."""
ORDERED_PATCH = 8
"""Blocks in one graph when results must wait their turn."""
TALLEST = 4
"""Blocks in a patch's cross-section, which waits in memory."""


def map_tiles(
    function: Callable[[Sources, Box], Result],
    sources: Sources,
    tiling: Tiling,
    halo: int,
    pool: Pool,
    *,
    wanted: Callable[[Box], bool] | None = None,
    in_order: bool = False,
    advance: Advance = uncounted,
) -> Iterator[tuple[Box, Result]]:
    """Each tile's core, with `function(sources, core)`.

    Args:
        function: runs on the pool, and may read the sources up to `halo` pixels beyond the core.
        wanted: picks the tiles to run by their cores. By default all run.
        in_order: give the tiles in reading order. That decodes more of a chunked file twice.
        advance: is told how many more tiles are done.
    """
    sources = sources.chunked(tiling.tile) if pool.remote else sources
    counted = function if pool.remote else partial(_counted, function, advance)
    job, blocks = TileJob(counted, sources, halo), Blocks.of(tiling, halo)
    # On a cluster, the dozen tasks of each block would saturate the scheduler, so each worker
    # runs whole graphs by itself, unless a Dask array's chunks may lie on other workers.
    shared = sources.lazy or bool(sources.exchanged and not pool.remote and not in_order)
    tasks = _tasks(job, _patches(blocks, sources, pool, shared, in_order), wanted)
    done = map(partial(_run_shared, pool), tasks) if shared else pool.map(_run_alone, tasks)
    results = _flattened(done, advance if pool.remote else uncounted)
    return _in_order(results, filter(wanted, tiling)) if in_order else results


def held_blocks(threads: int) -> int:
    """How many blocks of a band are in memory, for each thread that shares a patch.

    Two cross-sections wait for their neighbours. Each thread reads one ahead and pads another.
    """
    return -(-2 * max(TALLEST, threads) // threads) + 3


def _patches(
    blocks: Blocks, sources: Sources, pool: Pool, shared: bool, in_order: bool
) -> Iterator[Blocks]:
    """The one policy for the size and shape of patches."""
    (rows, columns), threads = blocks.shape, pool.threads
    if shared:
        tallest = 1 if in_order else max(TALLEST, threads)
        return blocks.patches(lambda _: (ORDERED_PATCH if in_order else PATCH) * threads, tallest)
    if not sources.exchanged:
        # Few stripes stay decoded, so they need reading order, and each process decodes its own.
        size = min(columns, -(-rows * columns // threads)) if pool.remote else 1
        return blocks.patches(lambda _: size, 1)
    if in_order:
        return blocks.patches(lambda _: min(columns, ORDERED_PATCH), 1)
    # These shrink towards the end, so that all workers finish together.
    return blocks.patches(lambda left: min(PATCH, -(-left // (2 * pool.threads))), TALLEST)


def _tasks(
    job: TileJob, patches: Iterable[Blocks], wanted: Callable[[Box], bool] | None
) -> Iterator[tuple[TileJob, Blocks]]:
    """The patches that hold a wanted tile, each with the job for those tiles alone."""
    for patch in patches:
        if cores := frozenset(filter(wanted, patch.cores(patch.extent))):
            near = job.sources.near(patch.extent.grown(job.halo, patch.tiling.shape))
            yield replace(job, sources=near, cores=cores), patch


def _run_shared(pool: Pool, task: tuple[TileJob, Blocks]) -> list[Results]:
    """All the pool's threads work on one patch's graph."""
    return list(pool.compute(patch_graph(*task, pool.threads + 1))[0])


def _run_alone(task: tuple[TileJob, Blocks]) -> list[Results]:
    """One thread builds and runs a patch's graph."""
    return list(patch_graph(*task, 1).compute(scheduler=get_sync))


def _counted(
    function: Callable[[Sources, Box], Result], advance: Advance, sources: Sources, core: Box
) -> Result:
    result = function(sources, core)
    advance(1)
    return result


def _flattened(patches: Iterable[list[Results]], advance: Advance) -> Iterator[tuple[Box, Any]]:
    for blocks in patches:
        advance(sum(map(len, blocks)))
        yield from chain.from_iterable(blocks)


def _in_order(
    results: Iterator[tuple[Box, Result]], cores: Iterable[Box]
) -> Iterator[tuple[Box, Result]]:
    early: dict[Box, Result] = {}
    for core in cores:
        while core not in early:
            early.update([next(results)])
        yield core, early.pop(core)
