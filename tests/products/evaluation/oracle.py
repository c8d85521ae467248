"""The evaluator's measures, slowly: every path is listed, and every pair of pixels."""

import math
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.morphology import thin

STEPS = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]
"""Anticlockwise from the right, as (down, across)."""


def moved(pixel, heading, times=1):
    down, across = STEPS[heading % 8]
    return pixel[0] + times * down, pixel[1] + times * across


def nearest_heading(degrees):
    return math.floor(degrees / 45 + 0.5)


def inside(array, pixel):
    return all(0 <= place < side for place, side in zip(pixel, array.shape, strict=True))


class Oracle:
    """`edges` holds 0, 1 and 255; `direction` is in degrees; `image` is NaN at nodata."""

    def __init__(self, edges, direction, image, window, depth=3, snr=10):
        self.edges, self.direction, self.image = edges, direction, image
        self.radius, self.depth, self.snr = window // 2, depth, snr

    def state(self, pixel):
        return self.edges[pixel] if inside(self.edges, pixel) else 255

    def measures(self, centre):
        """(continuity, equation 58, equation 59, location) for each pair of best half paths."""
        normal = nearest_heading(self.direction[centre])
        halves = (self.best_halves(centre, normal + turn) for turn in (2, 6))
        for (first, value), (second, other) in product(*halves):
            # Each pixel of the whole path, with the heading to its brighter side.
            path = [(centre, normal), *self.sided(first, -2), *self.sided(second, 2)]
            left, right = (sum(self.state(moved(*p, k)) == 1 for p in path) for k in (-1, 1))
            sides = 2 * len(path)
            thinness = 1 - (left + right) / sides, 1 - 2 * min(left, right) / sides
            yield value * other, *thinness, self.location(path)

    def ring(self, path):
        return max(abs(a - b) for a, b in zip(path[0], path[-1], strict=True))

    def walks(self, path, value, heading):
        """(reach, value, pixels) of a path and of all that continue it."""
        reach = self.radius if self.state(path[-1]) == 255 else self.ring(path)
        yield reach, value, path
        for step in range(heading - 1, heading + 2) if reach < self.radius else ():
            if state := self.state(onward := moved(path[-1], step)):
                inner = self.direction[path[-1]]
                outer = self.direction[onward] if state == 1 else inner
                d = (1 + math.cos(math.radians(outer - inner))) / 2
                d1 = 1 - math.cos(math.radians(outer - 45 * step)) ** 2
                yield from self.walks([*path, onward], value * (d + d1) / 2, heading)

    def best_halves(self, centre, heading):
        walks = list(self.walks([centre], 1.0, heading))
        farthest, best, _ = max(walks)
        for reach, value, path in walks:
            if reach == farthest and value >= best - 1e-6:
                while self.ring(path) < self.radius:
                    path = [*path, moved(path[-1], heading)]
                yield path, value * (reach == self.radius)

    def sided(self, path, turn):
        (top, left), (row, column) = path[0], path[-1]
        heading = nearest_heading(math.degrees(math.atan2(top - row, column - left)))
        return [(pixel, heading + turn) for pixel in path[1:]]

    def location(self, path):
        sides = []
        for sign in 1, -1:
            pixels = (moved(*p, sign * k) for p in path for k in range(1, self.depth + 1))
            values = np.array([self.image[p] for p in pixels if inside(self.image, p)], float)
            sides.append(values[values == values])
        if min(map(len, sides)) < 2:
            return 0.0
        contrast = (sides[0].mean() - sides[1].mean()) ** 2
        return min(1, contrast / (self.snr * max(side.var() for side in sides) + 1e-30))

    def kitchen_rosenfeld(self, centre):
        """The least and the greatest value, where neighbours tie."""
        own = self.direction[centre]
        crowd = sum(self.state(moved(centre, k)) == 1 for k in range(8))
        values = []
        for (a, used), (b, also) in product(*(self.links(centre, own + t) for t in (90, 270))):
            values.append(0.8 * (a + b) / 2 + 0.2 * (1 - min(crowd - used - also, 6) / 6))
        return min(values), max(values)

    def links(self, centre, tangent):
        def alike(degrees):
            return 1 - abs((degrees + 180) % 360 - 180) / 180

        found = [(0.0, False)]
        for step in range(nearest_heading(tangent) - 1, nearest_heading(tangent) + 2):
            if state := self.state(other := moved(centre, step)):
                turn = self.direction[other] - self.direction[centre] if state == 1 else 0
                found.append((alike(turn) * alike(45 * step - tangent), bool(state == 1)))
        return [link for link in found if link[0] >= max(found)[0] - 1e-9]


def f_counts(found, true, tolerance=2, border=8):
    """Matched, found and true pixels."""
    rows, columns = found.shape
    kept = np.s_[border : rows - border, border : columns - border]
    ours, theirs = (np.argwhere(thin(mask)[kept]) for mask in (found, true))
    near = cdist(ours, theirs) <= tolerance
    return int(near[linear_sum_assignment(near, maximize=True)].sum()), len(ours), len(theirs)


def pratt(found, true):
    distances = cdist(np.argwhere(found), np.argwhere(true)).min(axis=1)
    return (1 / (1 + distances**2 / 9)).sum() / max(found.sum(), true.sum())
