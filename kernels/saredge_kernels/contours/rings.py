"""Joins paths end to start. Path i is points[bounds[i]:bounds[i + 1]]."""

import numpy as np

from saredge_kernels.arrays import Doubles, Ints, Longs
from saredge_kernels.jit import inline, kernel


@kernel
def linked(points: Doubles, bounds: Longs, labels: Ints) -> tuple[Longs, Longs]:
    """The paths in the order in which those of one label follow on, and the bounds of each run."""
    count = len(labels)
    starts = {}
    for path in range(count):
        starts[points[bounds[path], 0], points[bounds[path], 1], labels[path]] = path
    after, follows = np.full(count, -1, np.int64), np.zeros(count, np.bool_)
    for path in range(count):
        last = bounds[path + 1] - 1
        after[path] = starts.get((points[last, 0], points[last, 1], labels[path]), -1)
        if after[path] >= 0:
            follows[after[path]] = True
    members, runs = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    taken, size, found = np.zeros(count, np.bool_), 0, 0
    for in_ring in False, True:
        for first in range(count):
            if taken[first] or follows[first] != in_ring:
                continue
            member = np.int64(first)
            while member >= 0 and not taken[member]:
                members[size], taken[member] = member, True
                size += 1
                member = after[member]
            found += 1
            runs[found] = size
    return members, runs[: found + 1]


@kernel
def gathered(points: Doubles, bounds: Longs, members: Longs, runs: Longs) -> tuple[Doubles, Longs]:
    """Each run of members as one path. A ring starts at its first point in raster order."""
    size = len(runs) - 1
    for member in members:
        size += bounds[member + 1] - bounds[member] - 1
    joined, ends, size = np.empty((size, 2)), np.zeros(len(runs), np.int64), 0
    for run in range(len(runs) - 1):
        for k in range(runs[run], runs[run + 1]):
            for i in range(bounds[members[k]] + (k > runs[run]), bounds[members[k] + 1]):
                joined[size, 0], joined[size, 1] = points[i, 0], points[i, 1]
                size += 1
        ends[run + 1] = size
        _turn(joined[ends[run] : size])
    return joined, ends


@inline
def _turn(path: Doubles) -> None:
    count, least = len(path) - 1, 0
    if path[0, 0] != path[count, 0] or path[0, 1] != path[count, 1]:
        return
    for i in range(count):
        if (path[i, 1], path[i, 0]) < (path[least, 1], path[least, 0]):
            least = i
    if least:
        before = path.copy()
        for i in range(count + 1):
            j = i + least - (count if i + least > count else 0)
            path[i, 0], path[i, 1] = before[j, 0], before[j, 1]
