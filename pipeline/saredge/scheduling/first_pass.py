"""The first pass: every tile once, from a guess, a patch of tiles at a time.

Neither the size of a graph nor the pixels in flight grow with the mosaic.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from saredge.geometry import Box
from saredge.progress import Advance
from saredge.scheduling.blocks import Blocks
from saredge.scheduling.ledger import Ledger
from saredge.scheduling.pool import Pool
from saredge.scheduling.sources import direct, stored
from saredge.scheduling.work import Place, Work

PATCH = 32
"""Blocks in one graph, for each thread."""
TALLEST = 4
"""Blocks in a patch's cross-section, which waits in memory."""


@dataclass(frozen=True)
class Patch:
    """Some blocks, and those of their tiles that are still to be done."""

    blocks: Blocks
    left: frozenset[Place]

    def boxes(self) -> list[Box]:
        blocks = self.blocks
        return [box for box in blocks.boxes() if not self.left.isdisjoint(blocks.places(box))]

    def run(self, ledger: Ledger, advance: Advance, work: Work, box: Box) -> None:
        for place in self.blocks.places(box):
            if place in self.left:
                ledger.save_tile(place, *work.run(place))
                advance(1)


def first_pass(
    work: Work, ledger: Ledger, pool: Pool, done: Collection[Place], advance: Advance
) -> None:
    """Run and save the tiles that are not `done`, and tell `advance` how many."""
    blocks = Blocks.of(work.tiling, work.halo)
    if pool.remote and stored(work.scene):
        patches = _unfinished(_shares(work, blocks, pool), done)
        for count in pool.map(partial(_run_alone, work, ledger), patches):
            advance(count)
    elif direct(work.scene):
        boxes = blocks.patches(lambda _: 1, 1)
        for count in pool.map(partial(_run_alone, work, ledger), _unfinished(boxes, done)):
            advance(count)
    else:
        threads = pool.threads
        shared = blocks.patches(lambda _: PATCH * threads, max(TALLEST, threads))
        for patch in _unfinished(shared, done):
            _run_together(work, ledger, pool, patch, advance)


def _unfinished(patches: Iterable[Blocks], done: Collection[Place]) -> Iterator[Patch]:
    for blocks in patches:
        if left := frozenset(p for p in blocks.places(blocks.extent) if p not in done):
            yield Patch(blocks, left)


def _shares(work: Work, blocks: Blocks, pool: Pool) -> Iterator[Blocks]:
    """Patches for one worker each. They shrink towards the end, so that all finish together."""
    if direct(work.scene):  # each worker that touches a stripe decodes all of it
        rows, columns = blocks.shape
        return blocks.patches(lambda _: min(columns, -(-rows * columns // pool.threads)), 1)
    return blocks.patches(lambda left: min(PATCH, -(-left // (2 * pool.threads))), TALLEST)


def _run_alone(work: Work, ledger: Ledger, patch: Patch) -> int:
    """One task runs a patch's whole graph.

    On a cluster, the dozen tasks of each block would saturate the scheduler at some 20 cores.
    """
    run: Callable[[Work, Box], None] = partial(patch.run, ledger, int)
    if direct(work.scene) or patch.blocks.shape == (1, 1):
        for box in patch.boxes():
            run(work, box)
    else:
        from dask.local import get_sync

        from saredge.scheduling.overlap import over_patch

        over_patch(run, work, patch.boxes(), patch.blocks, lead=1).compute(scheduler=get_sync)
    return len(patch.left)


def _run_together(work: Work, ledger: Ledger, pool: Pool, patch: Patch, advance: Advance) -> None:
    """The pool's threads share a patch's graph."""
    if patch.blocks.shape == (1, 1) and stored(work.scene):
        advance(_run_alone(work, ledger, patch))
        return
    from saredge.scheduling.overlap import over_patch

    run = partial(patch.run, ledger, int if pool.remote else advance)
    pool.compute(over_patch(run, work, patch.boxes(), patch.blocks, lead=pool.threads + 1))
    if pool.remote:
        advance(len(patch.left))
