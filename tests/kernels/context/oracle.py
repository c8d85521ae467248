"""Haralick and Lee's section 2.4, written slowly and plainly, with angles as in the paper.

Each of `ratio`, `angle` and `valid` has a value for every pixel. An angle of NaN is a pixel with
no direction. Rows point down, so the angle of a step is atan2(rows, columns).
"""

import itertools
import math

import numpy as np

BEHIND = [(0, -1), (-1, -1), (-1, 0), (-1, 1)]


def local_ratio(likelihood_ratio, prior, edge):
    """Equation 40."""
    return (likelihood_ratio if edge else 1) / (prior * likelihood_ratio + 1 - prior)


def consistency(theirs, ours, step, edge, power):
    """Equations 32, 33 and 35. The edge runs at right angles to the neighbour's gradient."""
    if math.isnan(theirs):
        d, d1 = 0.5, 1
    else:
        d = (math.cos(theirs - ours) + 1) / 2
        d1 = (math.cos(2 * (theirs + math.pi / 2 - math.atan2(*step))) + 1) / 2
    a = (d**power + d1**power) / 2
    return a if edge else max(1 - a, 1 / (2 * math.pi))


def upper(ratio, angle, valid, rule):
    """Equations 19 and 22: g, h, and the terms that come into each pixel."""
    rows, columns = ratio.shape
    g, h, incoming = np.zeros(ratio.shape), np.zeros(ratio.shape), {}

    def term(values, r, c, step):
        i, j = r + step[0], c + step[1]
        if not (0 <= i < rows and 0 <= j < columns):
            return [rule.start]
        if not valid[i, j]:
            return []
        return [values[i, j] * consistency(angle[i, j], angle[r, c], step, rule.edge, rule.power)]

    def clamp(value):
        return min(max(value, rule.floor), rule.ceiling)

    for r in range(rows):
        for c in range(columns):
            terms = term(g, r, c, BEHIND[0]) + [t for s in BEHIND[1:] for t in term(h, r, c, s)]
            incoming[r, c] = terms or [rule.start]
            g[r, c] = clamp(ratio[r, c] * max(incoming[r, c])) if ratio[r, c] else rule.floor
        for c in reversed(range(columns)):
            ahead = term(h, r, c, (0, 1)) if c + 1 < columns and ratio[r, c] else []
            h[r, c] = max([g[r, c], *(clamp(ratio[r, c] * t) for t in ahead)])
    return g, h, incoming


def context(ratio, angle, valid, rule):
    """The best pair of U and L terms for an edge, and equation 3's mean of all pairs for none.

    Equations 23 and 24 are 19 and 22 on the image turned by half a turn.
    """
    rows, columns = ratio.shape
    above = upper(ratio, angle, valid, rule)[2]
    below = upper(ratio[::-1, ::-1], angle[::-1, ::-1] + math.pi, valid[::-1, ::-1], rule)[2]
    out = np.zeros(ratio.shape)
    for r, c in np.ndindex(rows, columns):
        pairs = [u * v for u in above[r, c] for v in below[rows - 1 - r, columns - 1 - c]]
        out[r, c] = max(pairs) if rule.edge else np.mean(pairs)
    return out


def paths_into(pixel, shape):
    """Every path from the border to a pixel that never climbs.

    It comes in from the top or from either side, and its last step is not from the right. Along a
    row it may run right and then back left, as equation 22 allows.
    """

    def grow(path, may_turn_right):
        r, c = path[0]
        if r == 0 or c in (0, shape[1] - 1):
            yield path
        for dr, dc in BEHIND + [(0, 1)] * may_turn_right:
            earlier = r + dr, c + dc
            if earlier[0] >= 0 and 0 <= earlier[1] < shape[1]:
                yield from grow([earlier, *path], dr == -1 or dc == 1)

    return grow([pixel], False)


def best_path(ratio, angle, pixel, rule):
    """g by its definition: the greatest product of ratios and consistencies along any path."""

    def product(path):
        links = (
            consistency(angle[a], angle[b], (a[0] - b[0], a[1] - b[1]), rule.edge, rule.power)
            for a, b in itertools.pairwise(path)
        )
        return math.prod(ratio[p] for p in path) * math.prod(links)

    return max(map(product, paths_into(pixel, ratio.shape)))
