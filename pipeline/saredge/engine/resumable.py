"""Runs a detection into a ledger: tiles, then chains, then the rewriting of repaired tiles.

The chains' graphs cover a band of strips at a time, so that they do not grow with the mosaic.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from saredge.core.detector import SWEEPS, Sweep
from saredge.engine import chains
from saredge.engine.checkpoints import Checkpoints
from saredge.engine.pools.threads import Pool
from saredge.engine.tiles import first_pass
from saredge.engine.work import Given, TileIndex, TileResult, Work
from saredge.errors import RunError
from saredge.progress import Advance

BAND = 128
"""Tiles whose seams are in memory at once, for each thread."""


def run(
    work: Work,
    ledger: Checkpoints,
    pool: Pool,
    done: Collection[TileIndex] = (),
    advance: Advance = int,
) -> int:
    """Do what is left after the tiles that are `done`, and count the tiles that were repaired.

    `advance` is told how many more tiles have had their first pass.
    """
    first_pass(work, ledger, pool, done, advance)
    if not work.chained:
        return 0
    guarded = _Guarded(work.scene, work.detector, work.tiling, ledger)
    _run_chains(guarded, ledger, pool)
    strips = pool.map(partial(_repaired, ledger), range(work.tiling.strips))
    repaired = [place for strip in strips for place in strip]
    return len(list(pool.map(partial(_rewrite, guarded, ledger), repaired)))


@dataclass(frozen=True)
class _Guarded(Work):
    """Work that stops with its run, even in the middle of a long repair."""

    ledger: Checkpoints

    def run(self, place: TileIndex, given: Given | None = None) -> TileResult:
        self.ledger.check()
        return super().run(place, given)


def _run_chains(work: Work, ledger: Checkpoints, pool: Pool) -> None:
    from dask.delayed import Delayed

    size = max(1, BAND * pool.threads // work.tiling.columns)
    left = {sweep: _unlinked(ledger, sweep, work.tiling.strips) for sweep in SWEEPS}
    for start in range(0, max(map(len, left.values())), size):
        token = uuid4().hex
        graph: dict[Any, Any] = {(source := f"saredge-work-{token}"): work}
        for sweep in SWEEPS:
            graph |= _stretch(token, source, work, ledger, sweep, left[sweep][start : start + size])
        graph[token] = [key for key in graph if key[0].startswith("saredge-save")]
        pool.compute(Delayed(token, graph))


def _unlinked(ledger: Checkpoints, sweep: Sweep, count: int) -> range:
    strips = chains.order(sweep, count)
    passed = (n for n, strip in enumerate(strips) if ledger.link(sweep, strip) is None)
    return strips[next(passed, count) :]


def _stretch(
    token: str, source: str, work: Work, ledger: Checkpoints, sweep: Sweep, strips: range
) -> dict[Any, Any]:
    """A stretch of a chain that starts from a saved row and saves each link."""
    columns = work.tiling.columns
    seams = {strip: (partial(_load_strip, ledger, sweep, strip, columns),) for strip in strips}
    before = strips.start - strips.step
    row = (partial(_load_row, ledger, sweep, before) if 0 <= before < work.tiling.strips else dict,)
    tasks, links = chains.chain(token, source, sweep, seams, row)
    for strip, link in links.items():
        save = partial(_save_link, ledger, sweep, strip)
        tasks[f"saredge-save-{sweep}-{token}", strip] = (save, link)
    return tasks


def _load_strip(ledger: Checkpoints, sweep: Sweep, strip: int, columns: int) -> chains.Strip:
    tiles = ((column, ledger.seams((strip, column))) for column in range(columns))
    return {column: seams[sweep] for column, seams in tiles if seams}


def _load_row(ledger: Checkpoints, sweep: Sweep, strip: int) -> chains.Row:
    return _load_link(ledger, sweep, strip).row


def _load_link(ledger: Checkpoints, sweep: Sweep, strip: int) -> chains.Link:
    if (link := ledger.link(sweep, strip)) is None:
        raise RunError(f"the seams of strip {strip} were damaged or removed during the run")
    return chains.Link(*link)


def _save_link(ledger: Checkpoints, sweep: Sweep, strip: int, link: chains.Link) -> None:
    ledger.save_link(sweep, strip, *link)


def _repaired(ledger: Checkpoints, strip: int) -> list[TileIndex]:
    links = (_load_link(ledger, sweep, strip) for sweep in SWEEPS)
    return sorted({(strip, column) for link in links for column in link.repairs})


def _rewrite(work: Work, ledger: Checkpoints, place: TileIndex) -> None:
    """Run a tile from its true frames, unless an earlier run has."""
    strip, column = place
    saved = {sweep: seam.assumed for sweep, seam in ledger.seams(place).items()}
    true = {s: _load_link(ledger, s, strip).repairs.get(column, saved[s]) for s in SWEEPS}
    if not all(chains.same(true[sweep], saved[sweep]) for sweep in SWEEPS):
        ledger.save_tile(place, *work.run(place, true))
