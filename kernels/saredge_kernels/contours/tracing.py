"""Walks a graph of pixels into chains that run from one end or junction to the next."""

import numpy as np

from saredge_kernels.arrays import Bytes, Flags, Ints, Longs
from saredge_kernels.contours.skeleton import FIRST_BIT
from saredge_kernels.jit import inline, kernel


@kernel
def neighbours(pixels: Longs, width: int) -> Ints:
    """For sorted flat indices, the place of each of the eight neighbours, or -1."""
    places = np.full((len(pixels), 8), -1, np.int32)
    first = 0
    for i in range(len(pixels)):
        if i and pixels[i - 1] == pixels[i] - 1:
            places[i, 4], places[i - 1, 0] = i - 1, i
        above = pixels[i] - width
        while pixels[first] < above - 1:
            first += 1
        j = first
        while j < i and pixels[j] <= above + 1:
            k = 2 + above - pixels[j]
            places[i, k], places[j, k + 4] = j, i
            j += 1
    return places


@kernel
def linked(pixels: Longs, strands: Ints, links: Bytes, width: int) -> Ints:
    """The place of the node to which each link leads, or -1, where a pixel may hold several.

    A link joins two nodes that both have it, unless they lie on different strands other than 0.
    """
    places = np.full((len(pixels), 8), -1, np.int32)
    first = 0
    for i in range(len(pixels)):
        j = i - 1
        while j >= 0 and pixels[j] >= pixels[i] - 1:
            if pixels[j] < pixels[i] and _meet(strands, links, i, j, 4):
                places[i, 4], places[j, 0] = j, i
            j -= 1
        above = pixels[i] - width
        while pixels[first] < above - 1:
            first += 1
        j = first
        while j < i and pixels[j] <= above + 1:
            k = 2 + above - pixels[j]
            if _meet(strands, links, i, j, k):
                places[i, k], places[j, k + 4] = j, i
            j += 1
    return places


@inline
def _meet(strands: Ints, links: Bytes, i: int, j: int, k: int) -> bool:
    together = (strands[i] == strands[j]) | (strands[i] == 0) | (strands[j] == 0)
    return bool(together & (links[i] >> k & links[j] >> (k ^ 4) & 1))


@kernel
def chains(places: Ints, links: Bytes, stops: Flags, most: int) -> tuple[Ints, Longs, Bytes]:
    """The whole chains' nodes end to end, the bounds of each, and the links of the other chains.

    A chain is not whole if a link leads to a pixel that is absent. A whole one starts at its first
    stop, or at its first node if it is a ring, so it is the same whatever else is present.
    `most` is the number of links, counted at both ends.
    """
    members = np.empty(most + 1, np.int32)
    bounds = np.zeros(most + 1, np.int64)
    ways = np.empty(len(links) + 1, np.uint8)
    unwalked, unfinished = links.copy(), np.zeros(len(links), np.uint8)
    count = 0
    for from_stops in (True, False):
        for start in range(len(links)):
            while unwalked[start] and stops[start] == from_stops:
                first, length, node, back = bounds[count], 0, start, 0
                while node >= 0:
                    members[first + length] = node
                    unwalked[node] &= ~back
                    ways[length] = back
                    length += 1
                    if length > 1 and (stops[node] or node == start):
                        break
                    k = FIRST_BIT[unwalked[node]]
                    unwalked[node] ^= 1 << k
                    ways[length - 1] |= 1 << k
                    node, back = places[node, k], 1 << (k ^ 4)
                if node >= 0:
                    count += 1
                    bounds[count] = first + length
                else:
                    for i in range(length):
                        unfinished[members[first + i]] |= ways[i]
    return members[: bounds[count]], bounds[: count + 1], unfinished
