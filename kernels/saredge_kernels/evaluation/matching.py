"""Maximum one-to-one matching between the pixels of two maps.

SciPy's `maximum_bipartite_matching` did not finish in 100 s on a 512×512 map against itself
moved by one row; this takes milliseconds.
"""

import numpy as np

from saredge_kernels.arrays import Flags, Ints, Longs
from saredge_kernels.jit import kernel

_NOT_TRUE, _FREE = -2, -1
_DEAD = np.iinfo(np.int32).max


class Matching:
    """Pairs found pixels with true ones that lie within a Euclidean distance."""

    def __init__(self, true: Flags, tolerance: float) -> None:
        self._reach = reach = int(tolerance)
        padded = np.pad(true, reach)
        self._partner = np.where(padded, np.int32(_FREE), np.int32(_NOT_TRUE)).ravel()
        self._shape = padded.shape
        self._true = int(np.count_nonzero(true))
        down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
        squares = down**2 + across**2
        nearest = np.argsort(squares, kind="stable")[: np.count_nonzero(squares <= tolerance**2)]
        self._steps = (down * padded.shape[1] + across)[nearest]

    def add(self, found: Flags) -> int:
        """Take further found pixels, and say by how many pairs the maximum matching grows."""
        places = np.flatnonzero(np.pad(found, self._reach))
        left = _pair_nearest(places, self._steps, self._partner)
        gained = _augment(places[:left], self._steps, self._partner, self._true)
        return len(places) - left + gained

    def paired(self) -> Flags:
        """The found pixels that have a partner."""
        padded, reach = np.zeros(self._shape, bool), self._reach
        padded.ravel()[self._partner[self._partner >= 0]] = True
        return padded[reach : self._shape[0] - reach, reach : self._shape[1] - reach]


@kernel
def _pair_nearest(places: Longs, steps: Longs, partner: Ints) -> int:
    """Pair greedily, nearest first. The places left over move to the front: give their count."""
    count = len(places)
    for step in steps:
        left = 0
        for place in places[:count]:
            if partner[place + step] == _FREE:
                partner[place + step] = place
            else:
                places[left] = place
                left += 1
        count = left
    return count


@kernel
def _augment(places: Longs, steps: Longs, partner: Ints, true: int) -> int:
    """Search breadth first from each place for an alternating path to a free true pixel.

    No later search can gain from the pixels that a failed one saw, so they are never seen again.
    """
    seen = np.zeros(len(partner), np.int32)
    queue, parent = np.empty(true + 1, np.int64), np.empty(true + 1, np.int64)
    gained = 0
    for search, start in enumerate(places):
        head, tail, done = 0, 1, False
        while head < tail and not done:
            place = partner[queue[head]] if head else start
            for step in steps:
                other = place + step
                if partner[other] != _NOT_TRUE and seen[other] <= search and not done:
                    seen[other] = search + 1
                    queue[tail], parent[tail] = other, head
                    tail += 1
                    done = partner[other] == _FREE
            head += 1
        if done:
            link = tail - 1
            while link:
                before = parent[link]
                partner[queue[link]] = partner[queue[before]] if before else start
                link = before
            gained += 1
        else:
            for other in queue[1:tail]:
                seen[other] = _DEAD
    return gained
