"""The support that four neighbours give each label of a block (equations 10 and 12)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from operator import add

from saredge_kernels.native.lanes import Lanes
from saredge_kernels.relaxation.labels import LABELS, Entry, dictionary


def support(scheme: str, neighbours: Sequence[Sequence[Lanes]]) -> list[Lanes]:
    """q(i) = Σ P_north × P_east × P_south × P_west / Z(i), over the Z(i) entries with centre i.

    The sum is cut in halves, and heads that go with the same tails are added before they are
    multiplied. Neighbours meet through three-state sides, so this finds the trace of a ring of
    3×3 matrices, with no subtraction: 472 operations for the dictionary, 564 for the clean one and
    80 for probabilistic relaxation. The result is scaled by the least Z.
    """

    @cache
    def total(first: int, entries: frozenset[Entry]) -> Lanes:
        half = len(min(entries)) // 2
        if not half:
            return reduce(add, (neighbours[first][label] for (label,) in sorted(entries)))
        products = (total(first, a) * total(first + half, b) for a, b in _factors(entries, half))
        return reduce(add, products)

    entries = dictionary(scheme)
    arms = [frozenset(e[1:] for e in entries if e[0] == label) for label in range(LABELS)]
    least = min(map(len, arms))
    return [total(0, these) * (least / len(these)) for these in arms]


def _factors(entries: frozenset[Entry], cut: int) -> list[tuple[frozenset[Entry], ...]]:
    """Sets of heads and of tails whose products, between them, hold each entry once."""
    tails, heads = defaultdict(set), defaultdict(set)
    for entry in sorted(entries):
        tails[entry[:cut]].add(entry[cut:])
    for head, these in tails.items():
        heads[frozenset(these)].add(head)
    return [(frozenset(those), these) for these, those in heads.items()]
