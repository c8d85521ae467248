"""The 13 labels of a quadruplet (a 2×2 block of pixels), and the dictionaries of five labels.

Everything here is derived from the rules. Pixels are (row, column), counted from the block's first.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

Pixel = tuple[int, int]
Crack = tuple[Pixel, Pixel]
"""Two adjacent pixels, the upper or left one first. A contour may pass between them."""
Entry = tuple[int, ...]
"""The labels of a block and of its neighbours to the north, east, south and west."""

PIXELS: tuple[Pixel, ...] = ((0, 0), (0, 1), (1, 0), (1, 1))
CROSS: tuple[Pixel, ...] = ((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1))
"""Where the blocks of an entry lie."""
SCHEMES = ("probabilistic", "dictionary", "dictionary-clean")


def _cracks(pixels: tuple[Pixel, ...]) -> list[Crack]:
    return [(p, q) for p in pixels for q in pixels if (q[0] - p[0], q[1] - p[1]) in PIXELS[1:3]]


def _patterns() -> tuple[tuple[int, ...], ...]:
    """Each label's bright pixels: no edge, then both polarities of each corner and side test."""
    corners = [tuple(int(pixel == odd) for pixel in PIXELS) for odd in PIXELS]
    sides = [tuple(1 - pixel[axis] for pixel in PIXELS) for axis in (0, 1)]
    polarities = [(bright, tuple(1 - bit for bit in bright)) for bright in corners + sides]
    return ((0,) * len(PIXELS), *(pattern for pair in polarities for pattern in pair))


SIDES = tuple(_cracks(PIXELS))
"""A block's top, left, right and bottom."""
PATTERNS = _patterns()
"""For each label, 1 for its bright pixels. Test t decides between labels 2t + 1, 0 and 2t + 2."""
LABELS = len(PATTERNS)
TESTS = LABELS // 2


@cache
def crossings(label: int, place: Pixel = (0, 0)) -> dict[Crack, int]:
    """The step from first pixel to second, −1, 0 or 1, on each side of a block at `place`."""
    pixels = tuple((row + place[0], column + place[1]) for row, column in PIXELS)
    bright = dict(zip(pixels, PATTERNS[label], strict=True))
    return {(p, q): bright[q] - bright[p] for p, q in _cracks(pixels)}


@cache
def dictionary(scheme: str) -> frozenset[Entry]:
    """The entries that a scheme sums over.

    Equation 10's product of four sums, multiplied out, is equation 12 over all the crosses whose
    neighbours agree with the centre. So probabilistic relaxation has a dictionary too.
    """
    if scheme == "probabilistic":
        return frozenset(_agreeing_crosses())
    if scheme == "dictionary":
        return frozenset(filter(_leaves_diagonals_a_label, dictionary("probabilistic")))
    return frozenset(entry for entry in dictionary("dictionary") if not _rings_a_speck(entry))


def _fitting(steps: dict[Crack, int], place: Pixel) -> list[int]:
    """The labels of the block at `place` that agree with the steps on every side they share."""
    return [
        label
        for label in range(LABELS)
        if all(steps.get(side, step) == step for side, step in crossings(label, place).items())
    ]


def _agreeing_crosses() -> Iterator[Entry]:
    for centre in range(LABELS):
        yield from product([centre], *(_fitting(crossings(centre), at) for at in CROSS[1:]))


def _leaves_diagonals_a_label(entry: Entry) -> bool:
    return all(_can_meet(a, entry[a], b, entry[b]) for a in (1, 3) for b in (2, 4))


@cache
def _can_meet(first: int, first_label: int, second: int, second_label: int) -> bool:
    """Whether the diagonal block between two arms of the cross can agree with both."""
    steps = crossings(first_label, CROSS[first]) | crossings(second_label, CROSS[second])
    return bool(_fitting(steps, (CROSS[first][0], CROSS[second][1])))


def _rings_a_speck(entry: Entry) -> bool:
    """Whether a contour closes round one pixel of the centre block, or round two."""
    steps: dict[Crack, int] = {}
    for label, place in zip(entry, CROSS, strict=True):
        steps |= crossings(label, place)
    return any(
        all(step for (p, q), step in steps.items() if (p in speck) != (q in speck))
        for speck in (*zip(PIXELS), *SIDES)
    )
