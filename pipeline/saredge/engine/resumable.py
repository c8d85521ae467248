"""A detection into checkpoints: every tile from a guess, then the chains, then the repairs.

A graph of the chains covers a stretch of strips, so that it does not grow with the mosaic.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from uuid import uuid4

from dask.delayed import Delayed

from saredge.core.detector import SWEEPS, Sweep
from saredge.core.geometry import TileIndex
from saredge.engine import chains
from saredge.engine.checkpoints import Checkpoints
from saredge.engine.pools.base import Pool
from saredge.engine.sources import Sources
from saredge.engine.tiles import map_tiles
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
    over_tiles = partial(map_tiles, sources=sources, tiling=tiling, halo=work.halo, pool=pool)
    guess = work.on_tiles(partial(_guess, checkpoints))
    deque(over_tiles(guess, wanted=lambda c: tiling.index(c) not in done, advance=advance), 0)
    if not work.chained:
        return 0
    work = replace(work, check=checkpoints.check)
    _run_chains(work, checkpoints, pool)
    wrong = set().union(*pool.map(partial(_guessed_wrong, checkpoints), range(tiling.strips)))
    if wrong:
        repair = work.on_tiles(partial(_repair, checkpoints))
        deque(over_tiles(repair, wanted=lambda core: tiling.index(core) in wrong), 0)
    return len(wrong)


def _guess(checkpoints: Checkpoints, work: Work, index: TileIndex) -> None:
    checkpoints.save_tile(index, *work.run(index))


def _repair(checkpoints: Checkpoints, work: Work, index: TileIndex) -> None:
    """Run a tile from its true frames, unless an earlier run has."""
    strip, column = index
    saved = {sweep: seam.assumed for sweep, seam in checkpoints.seams(index).items()}
    true = {s: _load_link(checkpoints, s, strip).repairs.get(column, saved[s]) for s in SWEEPS}
    if not all(chains.same(true[sweep], saved[sweep]) for sweep in SWEEPS):
        checkpoints.save_tile(index, *work.run(index, true))


def _run_chains(work: Work, checkpoints: Checkpoints, pool: Pool) -> None:
    """Save each strip's link, going on from the last that is saved."""
    count, columns = work.tiling.strips, work.tiling.columns
    size = max(1, STRETCH * pool.threads // columns)
    left = {sweep: _unlinked(checkpoints, sweep, count) for sweep in SWEEPS}

    def seams(sweep: Sweep, strip: int) -> object:
        return (partial(_load_strip, checkpoints, sweep, strip, columns),)

    for start in range(0, max(map(len, left.values())), size):
        strips = {sweep: left[sweep][start : start + size] for sweep in SWEEPS}
        before = {sweep: part.start - part.step for sweep, part in strips.items() if part}
        rows = {s: _load_link(checkpoints, s, n).row for s, n in before.items() if 0 <= n < count}
        name, save = uuid4().hex, partial(_save_link, checkpoints)
        pool.compute(Delayed(name, chains.chain_graph(work, strips, seams, rows, save, name)))


def _unlinked(checkpoints: Checkpoints, sweep: Sweep, count: int) -> range:
    strips = chains.order(sweep, count)
    passed = (n for n, strip in enumerate(strips) if checkpoints.link(sweep, strip) is None)
    return strips[next(passed, count) :]


def _load_strip(checkpoints: Checkpoints, sweep: Sweep, strip: int, columns: int) -> chains.Strip:
    tiles = ((column, checkpoints.seams((strip, column))) for column in range(columns))
    return {column: seams[sweep] for column, seams in tiles if seams}


def _load_link(checkpoints: Checkpoints, sweep: Sweep, strip: int) -> chains.Link:
    if (link := checkpoints.link(sweep, strip)) is None:
        raise RunError(f"the seams of strip {strip} were damaged or removed during the run")
    return chains.Link(*link)


def _save_link(checkpoints: Checkpoints, sweep: Sweep, strip: int, link: chains.Link) -> None:
    checkpoints.save_link(sweep, strip, *link)


def _guessed_wrong(checkpoints: Checkpoints, strip: int) -> set[TileIndex]:
    links = (_load_link(checkpoints, sweep, strip) for sweep in SWEEPS)
    return {(strip, column) for link in links for column in link.repairs}
