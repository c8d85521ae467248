"""Joins tiles' graphs of regions into a strip's, and strips' graphs into the whole image's.

Each join makes the merges that its pieces put off, and puts off those that the next could change.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from saredge.core.detector import Layers
from saredge.products.regions.graph import RegionGraph
from saredge.products.regions.segmenter import BY_EVIDENCE, frozen
from saredge_kernels.arrays import Flags, Ints, Longs


class Piece(NamedTuple):
    """A graph, with the labels on the sides that it shares with the pieces before and after it."""

    graph: RegionGraph
    before: Ints
    after: Ints


class Strip(NamedTuple):
    """A strip's piece, and the place in it of each region of each tile."""

    piece: Piece
    places: Ints
    firsts: Longs
    """Where each tile's regions start in `places`, and where the last one's end."""


def join_tiles(parts: Iterable[Layers], widths: Sequence[int], empty: RegionGraph) -> Strip:
    """The strip of these tiles' parts. A tile without a valid pixel has an empty part."""
    pieces, ends, nothing = [], [], np.empty(0, np.int32)
    for part, width in zip(parts, widths, strict=True):
        own = RegionGraph(part["regions"], part["borders"], empty.reference) if part else empty
        pieces.append(Piece(own, part.get("left", nothing), part.get("right", nothing)))
        sides = (part.get(side, nothing) for side in ("top", "bottom"))
        ends.append([side if side.size else np.full(width, -1, np.int32) for side in sides])
    graph, pairs, firsts = _side_by_side(pieces)
    labels = np.concatenate(ends, axis=1)
    labels = np.where(labels < 0, -1, labels + np.repeat(firsts[:-1], widths))
    owners = _owners(graph, pairs, frozen(labels, len(graph)))
    top, bottom = np.append(owners, np.int32(-1))[labels]
    return Strip(Piece(graph.contracted(owners), top, bottom), owners, firsts)


def join_strips(pieces: list[Piece]) -> tuple[RegionGraph, list[Ints]]:
    """The whole graph in raster order, and the places of each strip's regions in it.

    `pieces` is used up.
    """
    graph, pairs, firsts = _side_by_side(pieces)
    graph, places = graph.in_raster_order(_owners(graph, pairs, np.zeros(len(graph), bool)))
    return graph, np.split(places, firsts[1:-1])


def _owners(graph: RegionGraph, pairs: Longs, frozen: Flags) -> Ints:
    """Each region's owner once these pairs are one, and the merges that were put off are made.

    Borders that are all over the limit stay so when they become one. So most regions take no part.
    """
    active = np.zeros(len(graph), bool)
    active[pairs] = active[graph.pairs[graph.evidence < BY_EVIDENCE.limit]] = True
    numbers = np.cumsum(active) - 1
    borders = graph.borders[active[graph.pairs[:, 0]] & active[graph.pairs[:, 1]]]
    few = RegionGraph(graph.regions[active], borders, graph.reference)
    few.pairs[:] = numbers[few.pairs]
    joined = few.owners_across(numbers[pairs])
    few = few.contracted(joined)
    merged = few.owners_after(BY_EVIDENCE, np.bincount(joined, frozen[active], len(few)) > 0)
    owners: Ints = (np.cumsum(~active) + merged.max(initial=-1)).astype(np.int32)
    owners[active] = merged[joined]
    return owners


def _side_by_side(pieces: list[Piece]) -> tuple[RegionGraph, Longs, Longs]:
    """One graph of a row of pieces, which is used up.

    Also gives the pairs of regions that share a pixel, and where each piece's regions start.
    """
    firsts = np.cumsum([0, *(len(piece.graph) for piece in pieces)])
    pairs = [np.empty((0, 2), np.int64)]
    for number in range(len(pieces) - 1):
        sides = pieces[number].after, pieces[number + 1].before
        if all(side.size for side in sides):
            facing = np.stack(sides, axis=1)
            new = np.append(True, (facing[1:] != facing[:-1]).any(axis=1)) & (facing >= 0).all(1)
            pairs.append(facing[new] + firsts[number : number + 2])
    graph = RegionGraph(
        np.concatenate([piece.graph.regions for piece in pieces]),
        np.concatenate([piece.graph.borders for piece in pieces]),
        pieces[0].graph.reference,
    )
    shifts = np.repeat(firsts[:-1], [len(piece.graph.borders) for piece in pieces])
    graph.pairs[:] += shifts[:, None]
    pieces.clear()
    return graph, np.concatenate(pairs), firsts
