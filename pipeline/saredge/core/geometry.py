"""Rectangles of pixels, and the tiling of an image into them."""

from collections.abc import Iterator
from dataclasses import dataclass

Shape = tuple[int, int]
TileIndex = tuple[int, int]
"""A tile's strip and column."""


@dataclass(frozen=True, slots=True)
class Box:
    """Rows `top` to `bottom` and columns `left` to `right`, the ends excluded."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, shape: Shape) -> "Box":
        return cls(0, 0, *shape)

    @property
    def shape(self) -> Shape:
        return self.bottom - self.top, self.right - self.left

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int, shape: Shape) -> "Box":
        """This box with a margin all round, cut to an image of the given shape."""
        return Box(
            max(self.top - margin, 0),
            max(self.left - margin, 0),
            min(self.bottom + margin, shape[0]),
            min(self.right + margin, shape[1]),
        )

    def __and__(self, other: "Box") -> "Box":
        """The pixels that two boxes share. Its size is 0 if there are none."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Box(top, left, max(top, bottom), max(left, right))

    def within(self, outer: "Box") -> "Box":
        """This box, counted from the corner of `outer`."""
        return Box(
            self.top - outer.top,
            self.left - outer.left,
            self.bottom - outer.top,
            self.right - outer.left,
        )

    def placed_in(self, outer: "Box") -> "Box":
        """The inverse of `within`: this part of `outer`, counted from the image's corner."""
        return self.within(Box(-outer.top, -outer.left, 0, 0))


@dataclass(frozen=True, slots=True)
class Tiling:
    """An image cut into square tiles from its first pixel. A row of tiles is a strip."""

    shape: Shape
    tile: int

    @property
    def strips(self) -> int:
        return -(-self.shape[0] // self.tile)

    @property
    def columns(self) -> int:
        return -(-self.shape[1] // self.tile)

    def box(self, strip: int, column: int) -> Box:
        top, left = strip * self.tile, column * self.tile
        return Box(
            top, left, min(top + self.tile, self.shape[0]), min(left + self.tile, self.shape[1])
        )

    def index(self, core: Box) -> TileIndex:
        return core.top // self.tile, core.left // self.tile

    def __len__(self) -> int:
        return self.strips * self.columns

    def __iter__(self) -> Iterator[Box]:
        return (self.box(s, c) for s in range(self.strips) for c in range(self.columns))
