"""The first pass: every tile once, from a guess, a patch of tiles at a time.

Neither the size of a graph nor the pixels in flight grow with the mosaic.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from saredge.core.geometry import Box
from saredge.engine.checkpoints import Checkpoints
from saredge.engine.patches import Blocks
from saredge.engine.pools.threads import Pool
from saredge.engine.sources import direct, stored
from saredge.engine.work import TileIndex, Work
from saredge.progress import Advance

PATCH = 32
"""Blocks in one graph, for each thread."""
TALLEST = 4
"""Blocks in a patch's cross-section, which waits in memory."""


@dataclass(frozen=True)
class Patch:
    """Some blocks, and those of their tiles that are still to be done."""

    blocks: Blocks
    left: frozenset[TileIndex]

    def boxes(self) -> list[Box]:
        blocks = self.blocks
        return [box for box in blocks.boxes() if not self.left.isdisjoint(blocks.places(box))]

    def occupied(self, work: Work, ledger: Checkpoints) -> "Patch":
        """Save the tiles that are known to be nodata without being read, and give the rest."""
        vacant = {place for place in self.left if work.vacant(place)}
        for place in vacant:
            ledger.save_tile(place, {}, {})
        return Patch(self.blocks, self.left - vacant)

    def run(self, ledger: Checkpoints, advance: Advance, work: Work, box: Box) -> None:
        for place in self.blocks.places(box):
            if place in self.left:
                ledger.save_tile(place, *work.run(place))
                advance(1)


def held_blocks(threads: int) -> int:
    """Blocks of a band in memory for each thread that shares a patch.

    Two cross-sections wait for their neighbours. Each thread reads one ahead and pads another.
    """
    return -(-2 * max(TALLEST, threads) // threads) + 3


def first_pass(
    work: Work, ledger: Checkpoints, pool: Pool, done: Collection[TileIndex], advance: Advance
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


def _unfinished(patches: Iterable[Blocks], done: Collection[TileIndex]) -> Iterator[Patch]:
    for blocks in patches:
        if left := frozenset(p for p in blocks.places(blocks.extent) if p not in done):
            yield Patch(blocks, left)


def _shares(work: Work, blocks: Blocks, pool: Pool) -> Iterator[Blocks]:
    """Patches for one worker each. They shrink towards the end, so that all finish together."""
    if direct(work.scene):  # each worker that touches a stripe decodes all of it
        rows, columns = blocks.shape
        return blocks.patches(lambda _: min(columns, -(-rows * columns // pool.threads)), 1)
    return blocks.patches(lambda left: min(PATCH, -(-left // (2 * pool.threads))), TALLEST)


def _run_alone(work: Work, ledger: Checkpoints, whole: Patch) -> int:
    """One task runs a patch's graph, and counts its tiles.

    On a cluster, the dozen tasks of each block would saturate the scheduler.
    """
    patch = whole.occupied(work, ledger)
    run, boxes = partial(patch.run, ledger, int), patch.boxes()
    if direct(work.scene) or len(boxes) <= 1:
        for box in boxes:
            run(work, box)
    else:
        from dask.local import get_sync

        from saredge.engine.overlap import over_patch

        over_patch(run, work, boxes, patch.blocks, lead=1).compute(scheduler=get_sync)
    return len(whole.left)


def _run_together(
    work: Work, ledger: Checkpoints, pool: Pool, whole: Patch, advance: Advance
) -> None:
    """The pool's threads share a patch's graph."""
    patch = whole.occupied(work, ledger)
    advance(len(whole.left - patch.left))
    run, boxes = partial(patch.run, ledger, int if pool.remote else advance), patch.boxes()
    if len(boxes) > 1:
        from saredge.engine.overlap import over_patch

        pool.compute(over_patch(run, work, boxes, patch.blocks, lead=pool.threads + 1))
    else:
        list(pool.map(partial(run, work), boxes))
    if pool.remote:
        advance(len(patch.left))
