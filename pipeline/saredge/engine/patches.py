"""Tiles grouped into the blocks of `map_overlap`, and blocks into the patches of one graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from math import isqrt
from operator import attrgetter

from saredge.core.geometry import Box, Tiling


@dataclass(frozen=True)
class Blocks:
    """A rectangle of blocks, given by the pixels at which they start and end on each axis.

    A block is one tile, unless that would be thinner than the halo: Dask would then rechunk
    silently. So small tiles share a block, and a thin last tile joins the block before it.
    """

    tiling: Tiling
    rows: tuple[int, ...]
    columns: tuple[int, ...]

    @classmethod
    def of(cls, tiling: Tiling, halo: int) -> "Blocks":
        """The blocks of a whole image."""
        step = tiling.tile * max(1, -(-halo // tiling.tile))
        rows, columns = ((0, *range(step, n - max(halo, 1) + 1, step), n) for n in tiling.shape)
        return cls(tiling, rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows) - 1, len(self.columns) - 1

    @property
    def extent(self) -> Box:
        return Box(self.rows[0], self.columns[0], self.rows[-1], self.columns[-1])

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The blocks' sizes, as Dask states them."""
        return tuple(tuple(b - a for a, b in pairwise(cuts)) for cuts in (self.rows, self.columns))

    def box(self, row: int, column: int) -> Box:
        return Box(
            self.rows[row], self.columns[column], self.rows[row + 1], self.columns[column + 1]
        )

    def index(self, box: Box) -> tuple[int, int]:
        return self.rows.index(box.top), self.columns.index(box.left)

    def boxes(self) -> list[Box]:
        """Every block, one cross-section after another along the longer side."""
        boxes = [self.box(*index) for index in product(*map(range, self.shape))]
        return sorted(boxes, key=attrgetter("left")) if self.shape[1] > self.shape[0] else boxes

    def cores(self, box: Box) -> list[Box]:
        """The tiles of a block, or of several, in reading order."""
        tile = self.tiling.tile
        spans = (range(part.start // tile, -(-part.stop // tile)) for part in box.slices)
        return [self.tiling.box(strip, column) for strip, column in product(*spans)]

    def with_margin(self, halo: int) -> "Blocks":
        """These blocks and a ring of thin ones, which supply their halos."""
        outer = self.extent.grown(halo, self.tiling.shape)
        return replace(
            self,
            rows=tuple(sorted({outer.top, *self.rows, outer.bottom})),
            columns=tuple(sorted({outer.left, *self.columns, outer.right})),
        )

    def patches(self, size: Callable[[int], int], tallest: int) -> Iterator["Blocks"]:
        """Rectangles in reading order, of about `size(n)` blocks when n blocks are left.

        The chunks under a patch's margin are decoded twice, so patches are square. But a
        cross-section waits in memory, so only those of the image's whole width exceed `tallest`.
        """
        (rows, columns), row = self.shape, 0
        while row < rows:
            wanted, column = size((rows - row) * columns), 0
            height = min(rows - row, max(min(isqrt(wanted), tallest), wanted // columns))
            while column < columns:
                width = -(-size((rows - row) * columns - height * column) // height)
                yield replace(
                    self,
                    rows=self.rows[row : row + height + 1],
                    columns=self.columns[column : column + width + 1],
                )
                column += width
            row += height
