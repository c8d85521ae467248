"""Grids that are parts of one lattice of pixels, and the grids that others would need to be."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine
from rasterio.warp import calculate_default_transform, transform_bounds

from saredge.core.geometry import Box
from saredge.geo.grid import Grid


def place_on(lattice: Grid, grid: Grid) -> Box | None:
    """The grid's box among the pixels of `lattice`, which it may exceed. None if it has none."""
    if not (lattice.transform and grid.transform) or lattice.affine.is_degenerate:
        return None
    left, top = map(round, ~lattice.affine @ (grid.affine @ (0, 0)))
    box = Box(top, left, top + grid.shape[0], left + grid.shape[1])
    return None if _window(lattice, box).difference(grid) else box


def union(grids: Sequence[Grid]) -> tuple[Grid, list[Box]] | None:
    """The smallest grid that holds all, and the box of each in it, if they share a lattice."""
    leader = next((grid for grid in grids if grid.crs), grids[0])
    boxes = [box for grid in grids if (box := place_on(leader, grid))]
    if len(boxes) < len(grids):
        return None
    top, left = min(box.top for box in boxes), min(box.left for box in boxes)
    whole = Box(top, left, max(box.bottom for box in boxes), max(box.right for box in boxes))
    # Origins differ by rounding, so the one that counts does not depend on the grids' order.
    first = min(range(len(grids)), key=lambda n: (boxes[n].slices, grids[n].transform))
    grid = _window(replace(grids[first], crs=leader.crs), whole.within(boxes[first]))
    return grid, [box.within(whole) for box in boxes]


def is_north_up(grid: Grid) -> bool:
    """Whether it has a CRS and a transform of the kind that gdalwarp writes."""
    return (
        bool(grid.crs and grid.transform)
        and not grid.rotated
        and (grid.affine.a > 0 > grid.affine.e)
    )


def north_up(grid: Grid) -> Grid:
    """A north-up lattice in the CRS of a grid that has one, with pixels of about the same size."""
    if is_north_up(grid):
        return grid
    if grid.transform:
        a, b, c, d, e, f = grid.transform
        return replace(grid, transform=(math.hypot(a, d), 0, c, 0, -math.hypot(b, e), f))
    size = grid.shape[::-1]
    found = calculate_default_transform(grid.crs, grid.crs, *size, gcps=grid.rasterio_gcps())[0]
    return Grid(grid.shape, crs=grid.crs, transform=tuple(found)[:6])


def covering(lattice: Grid, grid: Grid) -> Grid | None:
    """The part of a north-up lattice that covers a grid in any CRS, if it can be projected."""
    _, _, x, y, _ = np.transpose(grid.gcps or grid.corners())
    west, south, east, north = transform_bounds(
        grid.crs, lattice.crs, x.min(), y.min(), x.max(), y.max()
    )
    if not (np.isfinite([west, south, east, north]).all() and west < east):
        return None
    (left, top), (right, bottom) = ~lattice.affine @ (west, north), ~lattice.affine @ (east, south)
    first = (math.floor(round(edge, 3)) for edge in (top, left))
    last = (math.ceil(round(edge, 3)) for edge in (bottom, right))
    return _window(lattice, Box(*first, *last))


def _window(lattice: Grid, box: Box) -> Grid:
    transform = tuple(lattice.affine @ Affine.translation(box.left, box.top))[:6]
    return Grid(box.shape, lattice.dims, lattice.crs, transform, remark=lattice.remark)
