"""Haralick and Lee's edge evaluator, for a list of edge pixels.

A map is a flat array of bytes with a margin of `UNKNOWN`: an edge pixel holds its direction code.
A heading is one of the eight steps, numbered anticlockwise from the right. Each pixel has two
half paths, which leave it along the edge: half 0 with the brighter side on its right.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from saredge_kernels.arrays import Bytes, Floats, Ints, Longs
from saredge_kernels.codes import DIRECTION_STEPS, NODATA
from saredge_kernels.jit import inline, kernel

f32 = np.float32
up = np.uintp  # an unsigned index needs no test for counting from the end

NO_EDGE, UNKNOWN = 254, NODATA
_EIGHTH = DIRECTION_STEPS // 8
_DOWN = np.array([0, -1, -1, -1, 0, 1, 1, 1])
_ACROSS = np.array([1, 1, 0, -1, -1, -1, 0, 1])
_ANGLES = np.arange(DIRECTION_STEPS) * (2 * np.pi / DIRECTION_STEPS)
_ALONG = np.sin(_ANGLES - np.arange(8)[:, None] * (np.pi / 4)).astype(f32) ** 2
"""d₁ of equation 33, by heading and direction: 1 for a step along the edge."""
_TAN = float(np.tan(np.pi / 8))


class HalfPaths(NamedTuple):
    """The best half paths, each array (pixel, half, ...)."""

    places: Ints
    """The pixels after the centre. A path that breaks off goes on straight to the window's rim."""
    length: Bytes
    followed: Bytes
    """How many of those pixels are edges that the path followed."""
    value: Floats
    """The product of consistencies over the pixels followed."""
    ring: Bytes
    """How far from the centre the path got: the window's radius if it is complete."""
    heading: Bytes
    """The heading nearest to the line between its ends."""


def best_paths(codes: Bytes, centres: Longs, radius: int, polar: bool) -> HalfPaths:
    """The best paths (equation 53) within `radius` of each centre, which is a flat index.

    A half path takes the three steps nearest to the edge's tangent, over edge pixels. Of those
    that get farthest, the most consistent wins. One that meets an unknown pixel is complete.
    Without `polar`, directions half a turn apart agree.
    """
    shape = len(centres), 2
    small = (np.empty(shape, np.uint8) for _ in range(4))
    length, followed, ring, heading = small
    places = np.empty((*shape, 2 * radius), np.int32)
    paths = HalfPaths(places, length, followed, np.empty(shape, f32), ring, heading)
    cosine = np.cos(_ANGLES) if polar else np.abs(np.cos(_ANGLES))
    agreement = ((1 + cosine) / 2).astype(f32)
    flat, width, ends = codes.ravel(), codes.shape[1], np.empty((*shape, 2), np.int64)
    _search(flat, width, centres, _cones(radius), radius, agreement, ends, paths)
    _complete(flat, width, centres, radius, ends, paths)
    return paths


@cache
def _cones(radius: int) -> Ints:
    """For each heading, the pixels that a path can visit, each after all that lead to it.

    A pixel's row holds its offsets down and across, its ring, and the pixel that each of the three
    steps leads to (-1 at the rim).
    """
    cones = np.full((8, (radius + 1) ** 2, 6), -1, np.int32)
    span = range(-radius, radius + 1)
    for heading, cone in enumerate(cones):
        steps = [(int(_DOWN[h % 8]), int(_ACROSS[h % 8])) for h in range(heading - 1, heading + 2)]
        (r0, c0), (r1, c1), (r2, c2) = steps
        inside = [(r, c) for r in span for c in span if r * c0 <= c * r0 and r * c2 >= c * r2]
        inside.sort(key=lambda pixel: (pixel[0] * r1 + pixel[1] * c1, pixel))
        number = {pixel: k for k, pixel in enumerate(inside)}
        for (r, c), k in number.items():
            cone[k, :3] = r, c, max(abs(r), abs(c))
            if cone[k, 2] < radius:
                cone[k, 3:] = [number[r + down, c + across] for down, across in steps]
    return cones


@kernel
def _search(
    codes: Bytes, width: int, centres: Longs, cones: Ints, radius: int, agreement: Floats,
    ends: Longs, paths: HalfPaths,
) -> None:  # fmt: skip
    """Visit the pixels that are reached, in the cone's order. `waiting` holds them, last first."""
    nodes = cones.shape[1]
    value, parent = np.full(nodes, f32(-1)), np.zeros(nodes, np.int32)
    waiting, steps = np.empty(nodes, np.int32), np.empty(10, np.int64)
    for k in range(10):
        steps[k] = _DOWN[(k + 7) & 7] * width + _ACROSS[(k + 7) & 7]
    for n in range(len(centres)):
        centre = centres[n]
        for half in range(2):
            heading = _tangent(codes[centre], half)
            value[0], waiting[0], count = 1, 0, 1
            end, end_ring, end_value = up(0), 0, f32(1)
            while count:
                count -= 1
                node = up(waiting[up(count)])
                so_far, value[node] = value[node], -1
                place = centre + cones[heading, node, 0] * width + cones[heading, node, 1]
                own = codes[up(place)]
                ring = radius if own == UNKNOWN else cones[heading, node, 2]
                if (ring > end_ring) | ((ring == end_ring) & (so_far > end_value)):
                    end, end_ring, end_value = node, ring, so_far
                turns = 0  # a bit for each step that leads on
                for turn in range(3 if ring < radius else 0):
                    turns |= (codes[up(place + steps[up(heading + turn)])] != NO_EDGE) << turn
                while turns:
                    turn, turns = (turns & -turns) >> 1, turns & (turns - 1)
                    code = codes[up(place + steps[up(heading + turn)])]
                    product = so_far * _consistency(own, code, (heading + turn + 7) & 7, agreement)
                    onward = cones[heading, node, up(3 + turn)]
                    if value[up(onward)] < 0:
                        slot, count = count, count + 1
                        while slot and waiting[up(slot - 1)] < onward:
                            waiting[up(slot)], slot = waiting[up(slot - 1)], slot - 1
                        waiting[up(slot)] = onward
                    if product > value[up(onward)]:
                        value[up(onward)], parent[up(onward)] = product, node
            paths.value[n, half], paths.ring[n, half] = end_value, end_ring
            count, node = 0, end
            while node:
                count, node = count + 1, up(parent[node])
            node = end
            for k in range(count - 1, -1, -1):
                offset = cones[heading, node, 0] * width + cones[heading, node, 1]
                paths.places[n, half, up(k)], node = centre + offset, up(parent[node])
            paths.length[n, half] = count
            ends[n, half, 0], ends[n, half, 1] = cones[heading, end, 0], cones[heading, end, 1]


@kernel
def _complete(
    codes: Bytes, width: int, centres: Longs, radius: int, ends: Longs, paths: HalfPaths
) -> None:
    """Carry each half path on to the rim, from its end (down, across)."""
    for n in range(len(centres)):
        centre = centres[n]
        for half in range(2):
            down, across, count = ends[n, half, 0], ends[n, half, 1], int(paths.length[n, half])
            heading = _tangent(codes[centre], half)
            paths.followed[n, half] = count - (codes[up(centre + down * width + across)] == UNKNOWN)
            while max(abs(down), abs(across)) < radius:
                down, across = down + _DOWN[heading], across + _ACROSS[heading]
                paths.places[n, half, up(count)] = centre + down * width + across
                count += 1
            paths.length[n, half], paths.heading[n, half] = count, _nearest_heading(down, across)


@inline
def _tangent(code: int, half: int) -> int:
    return ((code + _EIGHTH // 2) // _EIGHTH + 2 + 4 * half) & 7


@inline
def _consistency(inner: int, outer: int, step: int, agreement: Floats) -> f32:
    """The consistency (d + d₁)/2 of equation 32. An unknown pixel continues the inner one."""
    code = np.int64(inner if outer == UNKNOWN else outer)
    return f32(f32(0.5) * (agreement[up(abs(code - np.int64(inner)))] + _ALONG[step, up(code)]))


@inline
def _nearest_heading(down: int, across: int) -> int:
    if abs(down) <= _TAN * abs(across):
        return 0 if across > 0 else 4
    if abs(across) <= _TAN * abs(down):
        return 2 if down < 0 else 6
    return (1 if across > 0 else 3) if down < 0 else (7 if across > 0 else 5)


@inline
def _rightward(heading: int, half: int, width: int) -> int:
    """The shift of equations 55 and 56: one step across a half path, to the brighter side."""
    side = (heading + 6 + 4 * half) & 7
    return int(_DOWN[side] * width + _ACROSS[side])


@kernel
def thinness(codes: Bytes, width: int, centres: Longs, paths: HalfPaths) -> Floats:
    """Thinness (equations 58, 59), from the edge pixels on the path moved a step to either side."""
    out = np.empty((2, len(centres)), np.float32)
    places, length, headings = paths.places, paths.length, paths.heading
    for n in range(len(centres)):
        centre = centres[n]
        shift = _rightward(_tangent(codes[centre], 0), 0, width)
        right, left = int(codes[centre + shift] < NO_EDGE), int(codes[centre - shift] < NO_EDGE)
        for half in range(2):
            shift = _rightward(headings[n, half], half, width)
            for k in range(length[n, half]):
                right += codes[places[n, half, k] + shift] < NO_EDGE
                left += codes[places[n, half, k] - shift] < NO_EDGE
        both_sides = 2 * (1 + length[n, 0] + length[n, 1])
        out[0, n] = 1 - (left + right) / both_sides
        out[1, n] = 1 - 2 * min(left, right) / both_sides
    return out


@kernel
def separation(
    image: Floats, codes: Bytes, width: int, centres: Longs, paths: HalfPaths, depth: int
) -> Floats:
    """(μ₁ − μ₂)²/max(σ₁², σ₂²) of equation 54, over the path moved 1 to `depth` steps each way.

    NaN pixels are left out, and a side with fewer than two others gives 0.
    """
    out = np.empty(len(centres), np.float32)
    places, length, headings = paths.places, paths.length, paths.heading
    for n in range(len(centres)):
        centre, contrast, spread = centres[n], 0.0, 1e-30
        for sign in (1, -1):
            shift = sign * _rightward(_tangent(codes[centre], 0), 0, width)
            sums = _gather(image, centre, shift, depth, (0.0, 0.0, 0.0))
            for half in range(2):
                shift = sign * _rightward(headings[n, half], half, width)
                for k in range(length[n, half]):
                    sums = _gather(image, places[n, half, k], shift, depth, sums)
            count, mean = sums[0], sums[1] / sums[0]
            contrast += sign * mean if count > 1 else np.nan
            spread = max(spread, sums[2] / count - mean * mean)
        out[n] = min(contrast * contrast / spread, 1e30) if contrast == contrast else 0
    return out


@inline
def _gather(
    image: Floats, place: int, shift: int, depth: int, sums: tuple[float, float, float]
) -> tuple[float, float, float]:
    count, total, squares = sums
    for k in range(1, depth + 1):
        x = np.float64(image[up(place + k * shift)])
        if x == x:
            count, total, squares = count + 1, total + x, squares + x * x
    return count, total, squares


@kernel
def kitchen_rosenfeld(codes: Bytes, width: int, centres: Longs, polar: bool) -> Floats:
    """Kitchen and Rosenfeld's 3×3 measure: 0.8 × continuation + 0.2 × thinness.

    C is the mean over both sides of the best neighbour's a(θ, θₖ)·a(tangent, step), with
    a = 1 − |difference|/π. T is the share of the other six neighbours that are not edges.
    """
    out = np.empty(len(centres), np.float32)
    period = DIRECTION_STEPS if polar else DIRECTION_STEPS // 2
    for n in range(len(centres)):
        centre, continuation, others = centres[n], 0.0, 0
        own = int(codes[centre])
        for step in range(8):
            others += codes[centre + _DOWN[step] * width + _ACROSS[step]] < NO_EDGE
        for half in range(2):
            best, used, tangent = 0.0, False, own + (2 + 4 * half) * _EIGHTH
            for turn in range(3):
                step = (_tangent(own, half) + turn + 7) & 7
                code = int(codes[centre + _DOWN[step] * width + _ACROSS[step]])
                if code != NO_EDGE:
                    alike = 1.0 if code == UNKNOWN else _closeness(code - own, period)
                    link = alike * _closeness(step * _EIGHTH - tangent, DIRECTION_STEPS)
                    if link > best:
                        best, used = link, code != UNKNOWN
            continuation += best / 2
            others -= used
        out[n] = 0.8 * continuation + 0.2 * (1 - min(others, 6) / 6)
    return out


@inline
def _closeness(difference: int, period: int) -> float:
    rest = difference % period
    return 1 - min(rest, period - rest) / (DIRECTION_STEPS // 2)


@kernel
def path_means(table: Floats, columns: int, number: Ints, centres: Longs, paths: HalfPaths) -> None:
    """Fill a row's next `columns` columns with the means of its first ones along its path.

    The path is the centre and the edge pixels followed, and a pixel's row is `number[pixel]`.
    `columns` is a multiple of 4: four sums at once take under half the time.
    """
    places, followed = paths.places, paths.followed
    rows = np.empty(1 + 2 * places.shape[2], np.uintp)
    for n in range(len(centres)):
        rows[0], count = n, 1
        for half in range(2):
            for k in range(followed[n, half]):
                rows[up(count)], count = number[up(places[n, half, k])], count + 1
        for first in range(0, columns, 4):
            a = b = c = d = f32(0)
            for k in range(count):
                row = rows[k]
                a, b = a + table[row, up(first)], b + table[row, up(first + 1)]
                c, d = c + table[row, up(first + 2)], d + table[row, up(first + 3)]
            for k, total in enumerate((a, b, c, d)):
                table[n, up(columns + first + k)] = total / f32(count)
