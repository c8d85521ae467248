"""Runs a detection into a ledger: tiles, then chains, then the rewriting of repaired tiles.

The graphs cover a patch of tiles or a band of strips at a time, so that neither their size nor
the pixels in flight grow with the mosaic.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from saredge.detectors.base import SWEEPS, Sweep
from saredge.geometry import Box
from saredge.progress import Advance
from saredge.scheduling import chains
from saredge.scheduling.blocks import Blocks
from saredge.scheduling.ledger import Ledger
from saredge.scheduling.pool import Pool
from saredge.scheduling.sources import in_memory
from saredge.scheduling.work import Given, Outcome, Place, Work

PATCH = 16
"""Blocks in one graph, for each thread. Threads idle for half a block at the end of a graph."""
BAND = 128
"""Tiles whose seams are in memory at once, for each thread."""


def run(
    work: Work, ledger: Ledger, pool: Pool, done: Collection[Place] = (), advance: Advance = int
) -> int:
    """Do what is left after the tiles that are `done`, and count the tiles that were repaired.

    `advance` is told how many more tiles have had their first pass.
    """
    _run_tiles(work, ledger, pool, done, advance)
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

    ledger: Ledger

    def run(self, place: Place, given: Given | None = None) -> Outcome:
        self.ledger.check()
        return super().run(place, given)


def _run_tiles(
    work: Work, ledger: Ledger, pool: Pool, done: Collection[Place], advance: Advance
) -> None:
    blocks, threads = Blocks.of(work.tiling, work.halo), pool.threads
    for patch in blocks.patches(PATCH * threads, threads):
        left = frozenset(place for place in patch.places(patch.extent) if place not in done)
        boxes = [box for box in patch.boxes() if not left.isdisjoint(patch.places(box))]
        first_pass = partial(_first_pass, ledger, patch, left, int if pool.remote else advance)
        if in_memory(work.scene) or blocks.shape == (1, 1):
            list(pool.map(partial(first_pass, work), boxes))
        elif boxes:
            from saredge.scheduling.overlap import over_patch

            pool.compute(over_patch(first_pass, work, boxes, patch, lead=pool.threads + 1))
        if pool.remote:
            advance(len(left))


def _first_pass(
    ledger: Ledger, blocks: Blocks, left: frozenset[Place], advance: Advance, work: Work, box: Box
) -> None:
    for place in blocks.places(box):
        if place in left:
            ledger.save_tile(place, *work.run(place))
            advance(1)


def _run_chains(work: Work, ledger: Ledger, pool: Pool) -> None:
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


def _unlinked(ledger: Ledger, sweep: Sweep, count: int) -> range:
    strips = chains.order(sweep, count)
    passed = (n for n, strip in enumerate(strips) if ledger.link(sweep, strip) is None)
    return strips[next(passed, count) :]


def _stretch(
    token: str, source: str, work: Work, ledger: Ledger, sweep: Sweep, strips: range
) -> dict[Any, Any]:
    """A stretch of a chain that starts from a saved row and saves each link."""
    columns = work.tiling.columns
    seams = {strip: (partial(_load_strip, ledger, sweep, strip, columns),) for strip in strips}
    row = (partial(_load_row, ledger, sweep, strips.start - strips.step),)
    tasks, links = chains.chain(token, source, sweep, seams, row)
    for strip, link in links.items():
        save = partial(_save_link, ledger, sweep, strip)
        tasks[f"saredge-save-{sweep}-{token}", strip] = (save, link)
    return tasks


def _load_strip(ledger: Ledger, sweep: Sweep, strip: int, columns: int) -> chains.Strip:
    tiles = ((column, ledger.seams((strip, column))) for column in range(columns))
    return {column: seams[sweep] for column, seams in tiles if seams}


def _load_row(ledger: Ledger, sweep: Sweep, strip: int) -> chains.Row:
    link = ledger.link(sweep, strip)
    return link[0] if link else {}


def _save_link(ledger: Ledger, sweep: Sweep, strip: int, link: chains.Link) -> None:
    ledger.save_link(sweep, strip, *link)


def _repaired(ledger: Ledger, strip: int) -> list[Place]:
    links = filter(None, (ledger.link(sweep, strip) for sweep in SWEEPS))
    return sorted({(strip, column) for _, repairs in links for column in repairs})


def _rewrite(work: Work, ledger: Ledger, place: Place) -> None:
    """Run a tile from its true frames, unless an earlier run has."""
    strip, column = place
    saved = {sweep: seam.assumed for sweep, seam in ledger.seams(place).items()}
    true = dict(saved)
    for sweep in SWEEPS:
        if (link := ledger.link(sweep, strip)) and column in link[1]:
            true[sweep] = link[1][column]
    if not all(chains.same(true[sweep], saved[sweep]) for sweep in SWEEPS):
        ledger.save_tile(place, *work.run(place, true))
