"""Edge pixels as a graph, and the chains that it holds.

A tile gives its whole chains, and the nodes of those that leave it. Tracing such leftovers
together joins them, with the result that one large tile would have given.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box, Shape
from saredge.core.layers import LAYERS
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.products.lines import junctions
from saredge_kernels.arrays import Bytes, Flags, Ints, Longs
from saredge_kernels.codes import NODATA
from saredge_kernels.contours import joining, skeleton, tracing

MEASURES = ("strength", "direction", "offset", "contrast")
NODE = np.dtype(
    [("pixel", np.int64), ("strand", np.uint16), ("links", np.uint8), ("stop", bool)]
    + [(name, np.uint8) for name in MEASURES],
    align=True,
)
"""A flat index into the image, the links to follow, whether lines end here, and packed layers.
A line that is continued through a junction has its own copies of the pixels there, on a strand."""
Nodes = NDArray[np.void]

_ANGLE = np.radians(LAYERS["direction"].values)
NORMALS = np.nan_to_num(np.stack([np.cos(_ANGLE), -np.sin(_ANGLE)], axis=1))
"""For each byte of `direction`, the (column, row) step towards the brighter side."""


class Chains(NamedTuple):
    """Chain i is nodes[bounds[i]:bounds[i + 1]]. A ring ends with its first node."""

    nodes: Nodes
    bounds: Longs


@dataclass(frozen=True)
class NodeReader:
    """Reads a tile as nodes. It closes gaps of up to `gap` pixels, and may merge at junctions."""

    shape: Shape
    gap: int = 0
    merge: bool = False

    @property
    def halo(self) -> int:
        return skeleton.REACH + joining.reach(self.gap + 1) + 1 + self.merge * junctions.REACH

    @property
    def without_halo(self) -> tuple[str, ...]:
        """The layers of which only a tile's core is read."""
        return tuple(name for name in MEASURES if not (self.merge and name == "direction"))

    def __call__(self, layers: Mapping[str, Pixels], core: Box) -> Nodes:
        """A tile's nodes, in order."""
        box = core.grown(self.halo, self.shape)
        mask = _bridged(np.asarray(layers["edges"][box.slices], np.uint8), self.gap)
        rows, columns, around = skeleton.skeleton(mask)
        kept = (around > 0) & _inside(rows, columns, core.within(box))
        enclosed = kept & (around == 0xFF)
        _refuse_areas(mask, rows[enclosed], columns[enclosed], box)
        kept |= self.merge
        nodes = np.zeros(np.count_nonzero(kept), NODE)
        nodes["pixel"] = (rows[kept] + box.top) * self.shape[1] + columns[kept] + box.left
        nodes["links"] = skeleton.LINKS.take(around[kept])
        nodes["stop"] = skeleton.DEGREE.take(nodes["links"]) != 2
        if self.merge:
            self._measure(nodes, layers, ["direction"], box)
            nodes = _continued(nodes, self.shape[1])
            nodes = nodes[_inside(*np.divmod(nodes["pixel"], self.shape[1]), core)]
        self._measure(nodes, layers, self.without_halo, core)
        return nodes

    def _measure(
        self, nodes: Nodes, layers: Mapping[str, Pixels], names: Iterable[str], box: Box
    ) -> None:
        rows, columns = np.divmod(nodes["pixel"], self.shape[1])
        places = rows - box.top, columns - box.left
        for name in names:
            known = name in layers and len(nodes) > 0
            nodes[name] = np.asarray(layers[name][box.slices])[places] if known else NODATA


def trace(nodes: Nodes, width: int) -> tuple[Chains, Nodes]:
    """The whole chains among nodes in order, and the nodes of those that lead elsewhere."""
    links, places = nodes["links"].copy(), neighbours(nodes, width)
    ends = int(skeleton.DEGREE.take(links).sum())
    members, bounds, unfinished = tracing.chains(places, links, nodes["stop"].copy(), ends)
    nodes["links"] = unfinished
    return Chains(nodes.take(members), bounds), nodes.take(np.flatnonzero(unfinished))


def neighbours(nodes: Nodes, width: int) -> Ints:
    """For nodes in order, the place of the node to which each link leads, or -1."""
    strands = nodes["strand"].astype(np.int32)
    return tracing.linked(nodes["pixel"].copy(), strands, nodes["links"].copy(), width)


def ranks(nodes: Nodes) -> Longs:
    """A number for each node that sets their order: by pixel in raster order, then by strand."""
    return np.asarray(nodes["pixel"] * junctions.STRANDS + nodes["strand"])


def in_order(nodes: Nodes) -> Nodes:
    return nodes.take(np.argsort(ranks(nodes), kind="stable"))


def _inside(rows: Longs, columns: Longs, box: Box) -> Flags:
    return (rows >= box.top) & (rows < box.bottom) & (columns >= box.left) & (columns < box.right)


def _continued(nodes: Nodes, width: int) -> Nodes:
    """Move the links by which lines pass through junctions to strands of their own."""
    points = np.column_stack(np.divmod(nodes["pixel"], width)[::-1])
    links, normals = nodes["links"].copy(), NORMALS[nodes["direction"]]
    passages = junctions.passages(junctions.Graph(points, links, neighbours(nodes, width), normals))
    copies = nodes.take(passages.nodes)
    copies["strand"], copies["links"], copies["stop"] = passages.strands, passages.links, False
    np.bitwise_and.at(nodes["links"], passages.nodes, ~passages.links)
    return in_order(np.concatenate([nodes[nodes["links"] > 0], copies]))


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
