"""Continues lines through junctions, along their straightest branches.

Thinning often turns one crossing into several junctions, with short links between them. So an arm
is paired with any other that short links lead to, and two lines may share those links. Each choice
rests on the pixels within `REACH`, so that every tile makes the same one.
"""

from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Bytes, Doubles, Ints, Longs
from saredge_kernels.contours.skeleton import DEGREE, FIRST_BIT

MOST_TURN = 60
"""In degrees. A line ends at a junction where every way on turns it further."""
ARM = 10
"""Steps from a junction over which an arm's heading and brighter side are measured."""
SHORT = 3
"""Junctions that are this many steps apart, or fewer, belong to one crossing."""
SPAN = 8
"""The most steps through a crossing."""
ROUNDS = 2
"""Arms that lose their best partner to a straighter pair try their next best."""
REACH = (2 * ROUNDS + 1) * SPAN + ARM
_CLEAR_SIDE = 0.3
"""The mean sine between an arm and its `direction`, under which neither side is the brighter."""
_PERIOD = 4 * SPAN
STRANDS = 8 * _PERIOD**2 + 1
"""Passages are numbered below this, by the place of their first arm in a repeating square."""


class Graph(NamedTuple):
    """For each pixel: its (column, row), links, neighbours, and normal towards the bright side."""

    points: Longs
    links: Bytes
    places: Ints
    normals: Doubles


class Passages(NamedTuple):
    """Copies of the pixels by which lines pass through crossings, each with its two links."""

    nodes: Longs
    links: Bytes
    strands: Longs
    """From 1, and different for any two passages that meet."""


class _Arms(NamedTuple):
    """The chains that leave junctions, bar the short links."""

    nodes: Longs
    ways: Longs
    tips: Longs
    sides: Doubles
    """Positive for one side brighter, negative for the other, and 0 if that is not known."""


class _Visits(NamedTuple):
    """Pixels reached from an arm: each from an earlier visit, or -1, which lies `back` of it."""

    arms: Longs
    nodes: Longs
    parents: Longs
    back: Longs


def passages(graph: Graph) -> Passages:
    """Pair the arms of every crossing, the straightest first."""
    arms, short = _arms(graph)
    visits = _explore(graph, arms, short)
    arm_at = np.full((len(graph.links), 8), -1, np.int32)
    arm_at[arms.nodes, arms.ways] = np.arange(len(arms.nodes))
    last, way = np.nonzero(arm_at[visits.nodes] > visits.arms[:, None])
    one, other = visits.arms[last], arm_at[visits.nodes[last], way].astype(np.int64)
    turns = np.add(_turn(graph, arms, one, other), _turn(graph, arms, other, one))
    fit = np.flatnonzero((turns <= MOST_TURN) & (arms.sides[one] * arms.sides[other] <= 0))
    ranked = fit[np.lexsort((other[fit], one[fit], turns[fit]))]
    chosen = ranked[_mutual(one[ranked], other[ranked], len(arms.nodes))]
    column, row = graph.points[arms.nodes[one[chosen]]].T % _PERIOD
    strands = 1 + (row * _PERIOD + column) * 8 + arms.ways[one[chosen]]
    return _walked_back(visits, last[chosen], way[chosen], strands)


def _ways(links: Bytes) -> tuple[Longs, Longs]:
    """For every link, the index of its byte and its bit."""
    index, way = np.nonzero(np.unpackbits(links[:, None], axis=1, bitorder="little"))
    return index, way


def _bit(ways: Longs) -> Bytes:
    return np.asarray(1 << ways, np.uint8)


def _arms(graph: Graph) -> tuple[_Arms, Bytes]:
    """Walk out of every junction. Gives the arms, and each pixel's short links."""
    junctions = np.flatnonzero(DEGREE[graph.links] > 2)
    index, ways = _ways(graph.links[junctions])
    starts = junctions[index]
    tips, onward = starts.copy(), ways.copy()
    steps, sides = np.zeros(len(starts), np.int64), np.zeros(len(starts))
    walking, trail = np.arange(len(starts)), []
    for _ in range(ARM):
        here, way = tips[walking], onward[walking]
        trail.append((walking, here, way))
        tips[walking] = there = graph.places[here, way]
        (dx, dy), (x, y) = (graph.points[there] - graph.points[here]).T, graph.normals[there].T
        sides[walking] += x * dy - y * dx
        steps[walking] += 1
        ahead = graph.links[there] ^ _bit(way ^ 4)
        onward[walking] = FIRST_BIT[ahead]
        walking = walking[DEGREE[ahead] == 1]
    is_short = (steps <= SHORT) & (DEGREE[graph.links[tips]] > 2)
    short = np.zeros_like(graph.links)
    for walked, here, way in trail[:SHORT]:
        np.bitwise_or.at(short, here, _bit(way) * is_short[walked])
    sides[abs(sides) < _CLEAR_SIDE * steps] = 0
    return _Arms(*(each[~is_short] for each in (starts, ways, tips, sides))), short


def _explore(graph: Graph, arms: _Arms, short: Bytes) -> _Visits:
    """A breadth-first search from each arm's junction, along short links."""
    count, size = len(arms.nodes), len(short)
    fronts = [_Visits(np.arange(count), arms.nodes, np.full(count, -1), arms.ways)]
    earlier = 0
    for _ in range(SPAN):
        front = fronts[-1]
        index, way = _ways(short[front.nodes])
        nodes = graph.places[front.nodes[index], way].astype(np.int64)
        found = _Visits(front.arms[index], nodes, earlier + index, way ^ 4)
        keys, firsts = np.unique(found.arms * size + found.nodes, return_index=True)
        seen = np.concatenate([each.arms * size + each.nodes for each in fronts[-2:]])
        new = firsts[~np.isin(keys, seen, assume_unique=True, kind="sort")]
        fronts.append(_Visits(*(each[new] for each in found)))
        earlier += len(front.nodes)
    return _Visits(*map(np.concatenate, zip(*fronts, strict=True)))


def _turn(graph: Graph, arms: _Arms, one: Longs, other: Longs) -> Doubles:
    """Degrees from the heading into one arm's junction to the chord between both arms' tips."""
    tips = graph.points[arms.tips[one]]
    x, y = (graph.points[arms.nodes[one]] - tips).T
    u, v = (graph.points[arms.tips[other]] - tips).T
    return np.asarray(np.degrees(np.arctan2(abs(x * v - y * u), x * u + y * v)))


def _mutual(one: Longs, other: Longs, arms: int) -> Longs:
    """Of pairs from best to worst, those that are the best still open to both their arms."""
    taken, open_pairs, chosen = np.zeros(arms, bool), np.arange(len(one)), []
    for _ in range(ROUNDS):
        ends = np.stack([one[open_pairs], other[open_pairs]])
        best = np.full(arms, len(one))
        for end in ends:
            np.minimum.at(best, end, open_pairs)
        agreed = (best[ends] == open_pairs).all(axis=0)
        chosen.append(open_pairs[agreed])
        taken[ends[:, agreed]] = True
        open_pairs = open_pairs[~taken[ends].any(axis=0)]
    return np.concatenate(chosen)


def _walked_back(visits: _Visits, last: Longs, out: Longs, strands: Longs) -> Passages:
    """The pixels from each last visit, which the line leaves by the way `out`, to the first."""
    parts = []
    for _ in range(SPAN + 1):
        back, parents = visits.back[last], visits.parents[last]
        parts.append((visits.nodes[last], _bit(back) | _bit(out), strands))
        last, out, strands = (each[parents >= 0] for each in (parents, back ^ 4, strands))
    return Passages(*map(np.concatenate, zip(*parts, strict=True)))
