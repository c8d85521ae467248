"""A detection into checkpoints: every tile from a guess, then the chains, then the repairs.

A graph of the chains covers a stretch of strips, so that it does not grow with the mosaic.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from uuid import uuid4

from dask.delayed import Delayed

from saredge.core.detector import SWEEPS, Sweep
from saredge.core.geometry import TileIndex
from saredge.engine import chains
from saredge.engine.checkpoints import Checkpoints
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import run_tiles
from saredge.engine.work import Work
from saredge.errors import RunError
from saredge.progress import Advance, uncounted

STRETCH = 128
"""Tiles whose seams are in memory at once, for each thread."""


def run(
    work: Work,
    checkpoints: Checkpoints,
    pool: Pool,
    done: Collection[TileIndex] = (),
    advance: Advance = uncounted,
) -> int:
    """Do what is left after the tiles that are `done`, and count the tiles that were repaired.

    `advance` is told how many more tiles have had their first pass.
    """
    tiling, sources = work.tiling, Sources(work.scene.bands)
    over_tiles = partial(run_tiles, sources=sources, tiling=tiling, halo=work.halo, pool=pool)
    left = (lambda core: tiling.index(core) not in done) if done else None
    over_tiles(work.on_tiles(partial(_guess, checkpoints)), wanted=left, advance=advance)
    if not work.chained:
        return 0
    work = replace(work, check=checkpoints.check)
    if wrong := _run_chains(work, checkpoints, pool):
        repair = work.on_tiles(partial(_repair, checkpoints))
        over_tiles(repair, wanted=lambda core: tiling.index(core) in wrong)
    return len(wrong)


def _guess(checkpoints: Checkpoints, work: Work, index: TileIndex) -> None:
    checkpoints.save_tile(index, *work.run(index))


def _repair(checkpoints: Checkpoints, work: Work, index: TileIndex) -> None:
    """Run a tile from its true frames, unless an earlier run has."""
    strip, column = index
    saved = {sweep: seam.assumed for sweep, seam in checkpoints.seams(index).items()}
    true = {s: _load_link(checkpoints, s, strip).repairs.get(column, saved[s]) for s in SWEEPS}
    if not all(chains.same(true[sweep], saved[sweep]) for sweep in SWEEPS):
        checkpoints.repair_tile(index, *work.run(index, true))


def _run_chains(work: Work, checkpoints: Checkpoints, pool: Pool) -> set[TileIndex]:
    """Save each strip's link, going on from the last that is saved. Give the tiles to repair."""
    count, columns = work.tiling.strips, work.tiling.columns
    size = max(1, STRETCH * pool.threads // columns)
    linked = {sweep: list(_linked(checkpoints, sweep, count)) for sweep in SWEEPS}
    left = {sweep: chains.order(sweep, count)[len(linked[sweep]) :] for sweep in SWEEPS}
    wrong = set[TileIndex]().union(*chain(*linked.values()))

    def seams(sweep: Sweep, strip: int) -> object:
        return (partial(_load_strip, checkpoints, sweep, strip, columns),)

    for start in range(0, max(map(len, left.values())), size):
        strips = {sweep: left[sweep][start : start + size] for sweep in SWEEPS}
        before = {
            sweep: (partial(_load_link, checkpoints, sweep, part.start - part.step),)
            for sweep, part in strips.items()
            if part and 0 <= part.start - part.step < count
        }
        name, save = uuid4().hex, partial(_save_link, checkpoints)
        graph = chains.chain_graph(work, strips, seams, before, save, name)
        wrong.update(*pool.compute(Delayed(name, graph))[0])
    return wrong


def _linked(checkpoints: Checkpoints, sweep: Sweep, count: int) -> Iterator[set[TileIndex]]:
    """The tiles that guessed wrong, for each strip that an earlier run's chain has passed."""
    for strip in chains.order(sweep, count):
        if (link := checkpoints.link(sweep, strip)) is None:
            return
        yield {(strip, column) for column in chains.Link(*link).repairs}


def _load_strip(checkpoints: Checkpoints, sweep: Sweep, strip: int, columns: int) -> chains.Strip:
    tiles = ((column, checkpoints.seams((strip, column))) for column in range(columns))
    return {column: seams[sweep] for column, seams in tiles if seams}


def _load_link(checkpoints: Checkpoints, sweep: Sweep, strip: int) -> chains.Link:
    if (link := checkpoints.link(sweep, strip)) is None:
        raise RunError(f"the seams of strip {strip} were damaged or removed during the run")
    return chains.Link(*link)


def _save_link(
    checkpoints: Checkpoints, sweep: Sweep, strip: int, link: chains.Link
) -> set[TileIndex]:
    """Save a link, and give its tiles that guessed wrong."""
    checkpoints.save_link(sweep, strip, *link)
    return {(strip, column) for column in link.repairs}
