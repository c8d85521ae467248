"""Greedy merging of neighbouring regions, the cheapest border first.

Under the rule `BY_EVIDENCE` a border's cost is its mean probability of an edge. Two borders that
become one then cost no less than the cheaper did, so two regions that are each other's cheapest
neighbour merge whatever happens elsewhere. A tile can therefore make most merges by itself, and
put off those that its neighbours could change (Lu, Zlateski and Seung, arXiv 2106.10795).
"""

from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from saredge_kernels.arrays import Flags, Ints, Longs
from saredge_kernels.jit import inline, kernel
from saredge_kernels.regions import graph
from saredge_kernels.regions.basins import NONE, number_sets, union
from saredge_kernels.regions.graph import AREA, EVIDENCE, GROUPS, LENGTH, RANK, A, B

BY_EVIDENCE, BY_ODDS, BY_STEP, BY_SIZE = range(4)
"""A border costs its mean probability of an edge; the log odds that it is real; the step in log
power across it; or the contrast for each pixel of its length."""
Heap = list[tuple[float, Any, Any]]
"""Borders by cost, then rank, with their rows."""


class Rule(NamedTuple):
    """What a border costs. Regions merge while that is under `limit`."""

    kind: int
    limit: float
    min_area: float = 0.0
    """`BY_SIZE` merges only regions of fewer pixels."""
    pixel: float = 1.0
    """The side of the network's pixels, in which `BY_ODDS` measures."""
    weights: tuple[float, float, float, float, float] = 0.0, 0.0, 0.0, 0.0, 0.0
    """For `BY_ODDS`, those of the probability, and of the logarithms of the regions' size
    n₁n₂/(n₁ + n₂), the contrast for each pixel of the border, its length, and the noise."""
    one_round: bool = False
    """Whether to `absorb` once, and not `merge` to the end."""


@inline
def _cost(rule: Rule, regions: Longs, border: Longs) -> float:
    evidence: float = border[EVIDENCE] / (border[LENGTH] * graph.EVIDENCE_STEPS)
    if rule.kind == BY_EVIDENCE:
        return evidence
    one, other = regions[border[A]], regions[border[B]]
    if rule.kind == BY_SIZE and min(one[AREA], other[AREA]) >= rule.min_area:
        return np.inf
    if rule.kind == BY_STEP:
        return _step(one, other)
    contrast: float = _contrast(one, other) / border[LENGTH]
    if rule.kind == BY_SIZE:
        return contrast
    size = 1 / (rule.pixel**2 * (1 / one[AREA] + 1 / other[AREA]))
    odds = rule.weights[0] * evidence + rule.weights[1] * np.log(size)
    odds += rule.weights[2] * np.log(0.02 + contrast / rule.pixel)
    odds += rule.weights[3] * np.log(border[LENGTH] / rule.pixel)
    return float(
        odds + rule.weights[4] * np.log(0.1 + _noise(one, other)) if rule.weights[4] else odds
    )


@inline
def _noise(one: Longs, other: Longs) -> float:
    """The variance of log power inside two regions, over the number of values to a pixel."""
    squares = count = 0.0
    for region in (one, other):
        for group in range(GROUPS, region.size, 3):
            n, total = float(region[group + graph.COUNT]), float(region[group + graph.LOGS])
            squares, count = (
                squares + region[group + graph.SQUARES] - total**2 / max(n, 1),
                count + n,
            )
    return float(max(squares, 0) * (one[AREA] + other[AREA]) / (count * graph.LOG_STEPS) ** 2)


@inline
def _step(one: Longs, other: Longs) -> float:
    """The difference of mean log power over all bands."""
    first = one[GROUPS + graph.LOGS :: 3].sum() / one[GROUPS + graph.COUNT :: 3].sum()
    second = other[GROUPS + graph.LOGS :: 3].sum() / other[GROUPS + graph.COUNT :: 3].sum()
    return float(abs(first - second) / graph.LOG_STEPS)


@inline
def _contrast(one: Longs, other: Longs) -> float:
    """n₁n₂/(n₁ + n₂) × (difference of mean log power)², summed over the groups of bands."""
    total, compared = 0.0, False
    for group in range(GROUPS, one.size, 3):
        n1, n2 = float(one[group + graph.COUNT]), float(other[group + graph.COUNT])
        if n1 and n2:
            step = (one[group + graph.LOGS] / n1 - other[group + graph.LOGS] / n2) / graph.LOG_STEPS
            total, compared = total + n1 * n2 / (n1 + n2) * step * step, True
    return total if compared else 1e30


@kernel
def absorb(regions: Longs, borders: Longs, rule: Rule) -> Ints:
    """Each region's owner after one round, in which each joins its cheapest neighbour if larger.

    A region waits if that neighbour is leaving too. A few rounds make most of the merges that
    `merge` would, in passes that read memory in order.
    """
    costs, choices = np.full(len(regions), rule.limit), np.full(len(regions), NONE, np.int32)
    for border in borders:
        cost, a, b = _cost(rule, regions, border), border[A], border[B]
        small, large = (a, b) if regions[a, AREA] < regions[b, AREA] else (b, a)
        if cost < costs[small]:
            costs[small], choices[small] = cost, large
        if cost < costs[large]:
            costs[large], choices[large] = cost, NONE
    parents = np.arange(len(regions)).astype(np.int32)
    for region, choice in enumerate(choices):
        if choice != NONE and choices[choice] == NONE:
            union(parents, region, int(choice))
    number_sets(parents)
    return parents


class _Adjacency(NamedTuple):
    """Each region's borders as a linked list, whose item 2k or 2k + 1 is one end of border k."""

    heads: Ints
    following: Ints
    sizes: Ints


@kernel
def merge(regions: Longs, borders: Longs, rule: Rule, frozen: Flags) -> Ints:
    """Each region's owner after merging, numbered in the order of their first members.

    A `frozen` region reaches beyond what is known, so it does not merge, and it freezes any region
    whose cheapest border it shares. All three arrays are used up.
    """
    lists = _adjacency(borders, len(regions))
    table, used = _indexed(borders), len(borders)
    parents = np.arange(len(regions)).astype(np.int32)
    costs = [(_cost(rule, regions, borders[k]), borders[k, RANK], k) for k in range(len(borders))]
    heap = [entry for entry in costs if entry[0] < rule.limit]
    heapify(heap)
    while heap:
        listed, rank, k = heappop(heap)
        kept, lost = borders[k, A], borders[k, B]
        if kept == NONE:
            continue
        cost = _cost(rule, regions, borders[k])
        if (cost, borders[k, RANK]) > (listed, rank):  # its regions have grown since
            _offer(heap, rule, regions, borders, k)
        elif frozen[kept] or frozen[lost]:
            frozen[kept] = frozen[lost] = True
        else:
            kept, lost = (lost, kept) if lists.sizes[lost] > lists.sizes[kept] else (kept, lost)
            if used + lists.sizes[lost] > 0.8 * table.size:
                table, used = _indexed(borders), len(borders)
            used += lists.sizes[lost]
            union(parents, kept, lost)
            graph.add_to_region(regions[kept], regions[lost])
            borders[k, A] = NONE
            _hand_over(regions, borders, rule, lists, table, kept, lost, heap)
    number_sets(parents)
    return parents


@inline
def _hand_over(
    regions: Longs,
    borders: Longs,
    rule: Rule,
    lists: _Adjacency,
    table: Ints,
    kept: int,
    lost: int,
    heap: Heap,
) -> None:
    """Give one region's borders to the region that has absorbed it."""
    end = lists.heads[lost]
    while end != NONE:
        k, after = end >> 1, lists.following[end]
        if borders[k, A] != NONE:
            other = borders[k, A] + borders[k, B] - lost
            a, b = min(kept, other), max(kept, other)
            slot = graph.slot_of(table, borders, a, b)
            if table[slot] == NONE:
                table[slot], borders[k, A], borders[k, B] = k, a, b
                _attach(lists, kept, end)
                if rule.kind != BY_EVIDENCE:
                    _offer(heap, rule, regions, borders, k)
            else:
                twin, gone = table[slot], borders[k]
                graph.add_to_border(borders, twin, gone[LENGTH], gone[EVIDENCE], gone[RANK])
                gone[A] = NONE
                _offer(heap, rule, regions, borders, twin)
        end = after


@inline
def _offer(heap: Heap, rule: Rule, regions: Longs, borders: Longs, k: int) -> None:
    cost = _cost(rule, regions, borders[k])
    if cost < rule.limit:
        heappush(heap, (cost, borders[k, RANK], np.int64(k)))


@inline
def _adjacency(borders: Longs, count: int) -> _Adjacency:
    heads, following = np.full(count, NONE, np.int32), np.empty(2 * len(borders), np.int32)
    lists = _Adjacency(heads, following, np.zeros(count, np.int32))
    for end in range(following.size):
        _attach(lists, borders[end >> 1, end & 1], end)
    return lists


@inline
def _attach(lists: _Adjacency, region: int, end: int) -> None:
    lists.following[end], lists.heads[region] = lists.heads[region], end
    lists.sizes[region] += 1


@inline
def _indexed(borders: Longs) -> Ints:
    """A table of the borders that remain, with room for as many again that change their regions."""
    table = graph.new_table(2 * len(borders))
    for k in range(len(borders)):
        if borders[k, A] != NONE:
            table[graph.slot_of(table, borders, borders[k, A], borders[k, B])] = k
    return table
