"""Edge pixels as a graph, and the chains that it holds.

A tile gives its whole chains, and the nodes of those that leave it. Tracing such leftovers
together joins them, with the result that one large tile would have given.
"""

from collections.abc import Mapping
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge_kernels.arrays import Bytes, Flags, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.contours import joining, skeleton, tracing

MEASURES = ("strength", "direction", "offset")
NODE = np.dtype(
    [("pixel", np.int64), ("links", np.uint8), ("stop", bool), *((m, np.uint8) for m in MEASURES)],
    align=True,
)
"""A flat index into the image, the links to follow, whether lines end here, and packed layers."""
Nodes = NDArray[np.void]


class Chains(NamedTuple):
    """Chain i is nodes[bounds[i]:bounds[i + 1]]. A ring ends with its first node."""

    nodes: Nodes
    bounds: Longs


def halo(gap: int) -> int:
    """How far beyond its core a tile reads the edges, to close gaps of this length."""
    return skeleton.REACH + joining.reach(gap + 1) + 1


def read_nodes(layers: Mapping[str, Pixels], shape: Shape, core: Box, gap: int) -> Nodes:
    """A tile's nodes, in raster order."""
    box = core.grown(halo(gap), shape)
    edges = np.asarray(layers["edges"][box.slices], np.uint8)
    return _nodes(_bridged(edges, gap), box, core, layers, shape[1])


def trace(nodes: Nodes, width: int) -> tuple[Chains, Nodes]:
    """The whole chains among nodes in raster order, and the nodes of those that lead elsewhere."""
    links = nodes["links"].copy()
    places = tracing.neighbours(nodes["pixel"].copy(), width)
    ends = int(skeleton.DEGREE.take(links).sum())
    members, bounds, unfinished = tracing.chains(places, links, nodes["stop"].copy(), ends)
    nodes["links"] = unfinished
    return Chains(nodes.take(members), bounds), nodes.take(np.flatnonzero(unfinished))


def _nodes(mask: Flags, box: Box, core: Box, layers: Mapping[str, Pixels], width: int) -> Nodes:
    """The nodes of `core`, given the mask of the `box` round it."""
    rows, columns, around = skeleton.skeleton(mask)
    top, left, bottom, right = astuple(core.within(box))
    kept = (around > 0) & (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
    enclosed = kept & (around == 0xFF)
    _refuse_areas(mask, rows[enclosed], columns[enclosed], box)
    rows, columns, around = rows[kept] - top, columns[kept] - left, around[kept]
    nodes = np.empty(len(rows), NODE)
    nodes["pixel"] = (rows + core.top) * width + columns + core.left
    nodes["links"] = skeleton.LINKS.take(around)
    nodes["stop"] = skeleton.DEGREE.take(nodes["links"]) != 2
    for name in MEASURES:
        known = name in layers and len(nodes) > 0
        nodes[name] = np.asarray(layers[name][core.slices])[rows, columns] if known else NODATA
    return nodes


def _bridged(edges: Bytes, gap: int) -> Flags:
    """The edge pixels, and those that close a small gap ahead of a loose end."""
    if not gap:
        return np.asarray(edges == 1)
    rim = joining.rim(gap + 1)
    padded = np.ascontiguousarray(np.pad(edges, rim, constant_values=NODATA))
    padded.put(joining.find_bridges(padded, joining.loose_ends(padded), gap + 1)[0], 1)
    return np.asarray(padded[rim:-rim, rim:-rim] == 1)


def _refuse_areas(mask: Flags, rows: Longs, columns: Longs, box: Box) -> None:
    """Look round the pixels that thinning left enclosed."""
    for row, column in zip(rows, columns, strict=True):
        square = Box(row, column, row + 1, column + 1).grown(skeleton.PEELS // 2, box.shape)
        if mask[square.slices].all():
            raise InputError(
                f"the mask is filled for more than {skeleton.PEELS} pixels round row "
                f"{box.top + row}, column {box.left + column}, so it is no edge map: "
                "outline a mask of areas with 'saredge detect --units linear'"
            )
