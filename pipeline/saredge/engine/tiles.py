"""`map_tiles`: a function on every tile of an image, a patch of tiles at a time.

Neither the size of a graph nor the pixels in flight grow with the mosaic.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from dask.local import get_sync

from saredge.core.geometry import Box, Tiling
from saredge.engine.overlap import Results, TileJob, patch_graph
from saredge.engine.patches import Blocks
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.progress import Advance, uncounted

Result = TypeVar("Result")
Gather = Callable[[Iterable[Results]], Results]

PATCH = 32
"""Blocks in one graph, for each thread."""
LARGEST_PATCH = 256
"""Blocks in one task of a large cluster. A task costs its driver and scheduler a millisecond."""
TAIL = 16
"""A thread's share of the blocks is at most this many of the smallest tasks."""
ORDERED_PATCH = 8
"""Blocks in one graph when results must wait their turn."""
TALLEST = 4
"""Blocks in a patch's cross-section, which waits in memory."""


class _Task(NamedTuple):
    patch: Blocks
    sources: Sources
    cores: frozenset[Box] | None
    """The tiles to run, if not all."""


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
    patches = _map_patches(
        _listed, function, sources, tiling, halo, pool, wanted, in_order, advance
    )
    results = chain.from_iterable(patches)
    return _in_order(results, filter(wanted, tiling)) if in_order else results


def run_tiles(
    function: Callable[[Sources, Box], None],
    sources: Sources,
    tiling: Tiling,
    halo: int,
    pool: Pool,
    *,
    wanted: Callable[[Box], bool] | None = None,
    advance: Advance = uncounted,
) -> None:
    """`map_tiles` for a function that stores its result. Only counts come back to the driver."""
    deque(_map_patches(_dropped, function, sources, tiling, halo, pool, wanted, False, advance), 0)


def _map_patches(
    gather: Gather,
    function: Callable[[Sources, Box], Any],
    sources: Sources,
    tiling: Tiling,
    halo: int,
    pool: Pool,
    wanted: Callable[[Box], bool] | None,
    in_order: bool,
    advance: Advance,
) -> Iterator[Results]:
    """What `gather` makes of each patch's results."""
    sources = sources.chunked(tiling.tile) if pool.remote else sources
    counted = function if pool.remote else partial(_counted, function, advance)
    # On a cluster, the dozen tasks of each block would saturate the scheduler, so each worker
    # runs whole graphs by itself, unless a Dask array's chunks may lie on other workers.
    shared = sources.lazy or bool(sources.exchanged and not pool.remote and not in_order)
    patches = _patches(Blocks.of(tiling, halo), sources, pool, shared, in_order)
    run = partial(
        _run_patch, partial(TileJob, counted, halo=halo), gather, pool if shared else None
    )
    for count, results in (map if shared else pool.map)(
        run, _tasks(sources, halo, patches, wanted)
    ):
        if pool.remote:
            advance(count)
        yield results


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
    widest = TALLEST * columns if columns > TALLEST else LARGEST_PATCH
    return blocks.patches(lambda left: _task_size(left, rows * columns, pool, widest), TALLEST)


def _task_size(left: int, total: int, pool: Pool, widest: int) -> int:
    """The blocks of a task. They shrink towards the end, so that all workers finish together.

    They grow with the cluster, so that its scheduler has about as few tasks each second.
    """
    threads = pool.threads
    size = -(-max(left, 2 * total // TAIL) // (2 * threads))
    return min(size, max(PATCH, min(threads, widest, LARGEST_PATCH)))


def _tasks(
    sources: Sources, halo: int, patches: Iterable[Blocks], wanted: Callable[[Box], bool] | None
) -> Iterator[_Task]:
    """The patches that hold a wanted tile."""
    for patch in patches:
        cores = frozenset(filter(wanted, patch.cores(patch.extent))) if wanted else None
        if cores is None or cores:
            yield _Task(patch, sources.near(patch.extent.grown(halo, patch.tiling.shape)), cores)


def _run_patch(
    job_on: Callable[..., TileJob], gather: Gather, pool: Pool | None, task: _Task
) -> tuple[int, Results]:
    """Run a patch's graph on all of a pool's threads, or on this one, and count its tiles."""
    job = job_on(task.sources, cores=task.cores)
    if pool:
        blocks = pool.compute(patch_graph(job, task.patch, pool.threads + 1))[0]
    else:
        blocks = patch_graph(job, task.patch, 1).compute(scheduler=get_sync)
    return sum(map(len, blocks)), gather(blocks)


def _listed(blocks: Iterable[Results]) -> Results:
    return list(chain.from_iterable(blocks))


def _dropped(blocks: Iterable[Results]) -> Results:
    return []


def _counted(
    function: Callable[[Sources, Box], Result], advance: Advance, sources: Sources, core: Box
) -> Result:
    result = function(sources, core)
    advance(1)
    return result


def _in_order(
    results: Iterator[tuple[Box, Result]], cores: Iterable[Box]
) -> Iterator[tuple[Box, Result]]:
    early: dict[Box, Result] = {}
    for core in cores:
        while core not in early:
            early.update([next(results)])
        yield core, early.pop(core)
