"""The U and L recursions as chains of strips, along which only boundary rows travel.

Each tile has run its sweeps from a guess. A sweep is exact, by induction over rows, once every
tile's assumed frame equals what its neighbours computed. The chains check that, and run again
the tiles for which it fails.
"""

from collections.abc import Mapping
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from saredge.core.detector import Frame, Seam, Sweep
from saredge.engine.work import TileIndex, Work
from saredge.errors import RunError
from saredge_kernels.arrays import Floats

Key = tuple[str, int]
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


def chain(
    token: str, work: str, sweep: Sweep, seams: Mapping[int, Any], row: Any
) -> tuple[dict[Key, Any], dict[int, Key]]:
    """The Dask tasks of a stretch of one chain, and the key of each strip's `Link`.

    `work` is the key of the `Work`. `seams` has a task that gives each `Strip`, in the sweep's
    order, and `row` is a task that gives the true row before the first.
    """
    tasks: dict[Key, Any] = {}
    links = {}
    for strip, source in seams.items():
        surveyed, linked, passed = (
            (f"saredge-{step}-{sweep}-{token}", strip) for step in ("survey", "chain", "row")
        )
        tasks[surveyed] = (partial(survey, sweep, strip), work, source)
        tasks[linked] = (partial(link, sweep, strip), work, surveyed, row)
        tasks[passed] = (attrgetter("row"), linked)
        links[strip], row = linked, passed
    return tasks, links


def survey(sweep: Sweep, strip: int, work: Work, seams: Strip) -> StripSeams:
    """The part of a link that needs no other strip, and so runs in parallel."""
    return StripSeams(seams, _settle(work, sweep, strip, seams, None))


def link(sweep: Sweep, strip: int, work: Work, surveyed: StripSeams, row: Row) -> Link:
    """Make a strip exact, given the true row before it."""
    seams = _settle(work, sweep, strip, surveyed.agreed, row)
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


def _rerun(work: Work, sweep: Sweep, place: TileIndex, frame: Frame) -> Seam:
    """The frame counts as taken even where the tile has no use for a value.

    A neighbour that ran on another kind of processor may have found a candidate that it does not.
    """
    if not (seams := work.run(place, {sweep: frame}).seams):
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
