"""The U and L recursions as chains of strips, along which only boundary rows travel.

Each tile has run its sweeps from a guess. A sweep is exact, by induction over rows, once every
tile's assumed frame equals what its neighbours computed. The chains check that, and run again
the tiles for which it fails.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from saredge.core.detector import Frame, Seam, Sweep
from saredge.core.geometry import TileIndex
from saredge.engine.work import Work
from saredge.errors import RunError
from saredge_kernels.arrays import Floats

Strip = dict[int, Seam]
"""One sweep's seams in one strip, by column. Tiles without a valid pixel are absent."""
Row = dict[int, Floats]
"""The path values of a boundary row, by column of tiles."""
_UNSTEADY = "the input gives other values each time it is read: store it first"


class StripSeams(NamedTuple):
    """A strip's seams as its tiles gave them, and after side-by-side tiles were made to agree."""

    first: Strip
    agreed: Strip


class Link(NamedTuple):
    """An exact strip: the row that it hands on, and the true frames that were guessed wrong."""

    row: Row
    repairs: dict[int, Frame]


def order(sweep: Sweep, strips: int) -> range:
    """The strips in the order in which a sweep meets them."""
    return range(strips) if sweep == "down" else range(strips)[::-1]


def chain_graph(
    work: Work,
    strips: Mapping[Sweep, range],
    seams: Callable[[Sweep, int], Any],
    before: Mapping[Sweep, Any],
    keep: Callable[[Sweep, int, Link], Any],
    name: str,
) -> dict[Any, Any]:
    """The Dask tasks of a stretch of both chains.

    Args:
        strips: each sweep's strips, in its order.
        seams: gives the task that yields a sweep's `Strip`.
        before: the task that yields the `Link` before a sweep's first strip, if there is one.
        keep: is called on each `Link`.
        name: the key whose value lists all that `keep` returned.
    """
    work_key = f"saredge-work-{name}"
    tasks: dict[Any, Any] = {work_key: work, name: []}
    for sweep, stretch in strips.items():
        last = before.get(sweep)
        for strip in stretch:
            surveyed, linked, kept = (
                (f"saredge-{step}-{sweep}-{name}", strip) for step in ("survey", "chain", "keep")
            )
            tasks[surveyed] = (partial(survey, sweep, strip), work_key, seams(sweep, strip))
            tasks[linked], last = (partial(link, sweep, strip), work_key, surveyed, last), linked
            tasks[kept] = (partial(keep, sweep, strip), linked)
            tasks[name].append(kept)
    return tasks


def survey(sweep: Sweep, strip: int, work: Work, seams: Strip) -> StripSeams:
    """The part of a link that needs no other strip, and so runs in parallel."""
    return StripSeams(seams, _settle(work, sweep, strip, seams, None))


def link(sweep: Sweep, strip: int, work: Work, surveyed: StripSeams, before: Link | None) -> Link:
    """Make a strip exact, given the exact one before it."""
    seams = _settle(work, sweep, strip, surveyed.agreed, before.row if before else {})
    repairs = {
        column: seam.assumed
        for column, seam in seams.items()
        if not same(seam.assumed, surveyed.first[column].assumed)
    }
    return Link({column: seam.computed.row for column, seam in seams.items()}, repairs)


def same(first: Frame, second: Frame) -> bool:
    """Whether two frames agree in every bit."""
    return all(a is b or a.tobytes() == b.tobytes() for a, b in zip(first, second, strict=True))


def _settle(work: Work, sweep: Sweep, strip: int, seams: Strip, row: Row | None) -> Strip:
    """Visit the tiles to and fro, running each that disagrees, until a pass changes nothing.

    A path that zigzags along a seam needs a pass for each row. Each pass to and fro makes at least
    one more row final, so only an image that changes can need more.
    """
    seams, columns = dict(seams), sorted(seams)
    for _ in range(4 * work.tiling.tile + 4):
        changed = False
        for column in columns:
            wanted = _frame(seams, column, row)
            if not same(wanted, seams[column].assumed):
                seams[column], changed = _rerun(work, sweep, (strip, column), wanted), True
        if not changed:
            return seams
        columns.reverse()
    raise RunError(_UNSTEADY)


def _rerun(work: Work, sweep: Sweep, index: TileIndex, frame: Frame) -> Seam:
    """Run one sweep of a tile again, from the given frame.

    The frame counts as taken even where the tile has no use for a value: a neighbour that ran on
    another kind of processor may have found a candidate that this one does not.
    """
    if not (seams := work.run(index, {sweep: frame}).seams):
        raise RunError(_UNSTEADY)
    return Seam(frame, seams[sweep].computed)


def _frame(seams: Strip, column: int, row: Row | None) -> Frame:
    """What a tile's neighbours computed. Without `row`, the tile keeps the row it assumed."""
    own = seams[column].assumed
    before, after = seams.get(column - 1), seams.get(column + 1)
    return Frame(
        own.row if row is None else _with_corners(row, column, own.row),
        before.computed.right if before else np.zeros_like(own.left),
        after.computed.left if after else np.zeros_like(own.right),
    )


def _with_corners(row: Row, column: int, like: Floats) -> Floats:
    values = np.zeros_like(like)
    if column - 1 in row:
        values[:, 0] = row[column - 1][:, -1]
    if column in row:
        values[:, 1:-1] = row[column]
    if column + 1 in row:
        values[:, -1] = row[column + 1][:, 0]
    return values
