"""Joins the lines that cross from one strip of tiles into the next.

A line is simplified only once it is whole, so that no tiling changes it. Until then each strip's
piece of it is held compressed, in about the room that its simplified vertices will take.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from saredge.products.lines.graph import NODE, Chains, Nodes, in_order, neighbours, ranks, trace
from saredge_kernels.contours import tracing

_DOWNWARD = np.uint8(0b1110_0000)
"""The links to the row below."""
_PACKED = np.dtype([(name, NODE[name]) for name in NODE.names or ()])
_BATCH = 1 << 18
"""Nodes that are unpacked and traced together."""


@dataclass
class _Line:
    """Packed pieces in any order, and the ranks of the nodes at which others will join them."""

    pieces: list[bytes]
    joints: set[int]


class OpenLines:
    """The lines that are not yet whole. Give it the strips from the top down."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rim: Nodes = np.empty(0, NODE)
        """The last strip's nodes that lead into the next, with only those links."""
        self._by_joint: dict[int, _Line] = {}

    def add(self, nodes: Nodes, bottom: int) -> Iterator[Chains]:
        """The chains that end in a strip, from its tiles' leftovers and the row after its last."""
        whole, nodes = trace(in_order(nodes), self._width)
        yield whole
        del whole
        joined = map(self._join, self._pieces(nodes, bottom))
        for batch in _batches(line for line in joined if not line.joints):
            yield trace(_merged(batch), self._width)[0]

    def _pieces(self, nodes: Nodes, bottom: int) -> Iterator[_Line]:
        """Cut the chains at the strip's last row. The pieces on both sides share the node there."""
        above, nodes = len(self._rim), np.concatenate([self._rim, nodes])
        onward = nodes["links"] & _DOWNWARD * (nodes["pixel"] >= (bottom - 1) * self._width)
        self._rim = nodes[onward > 0]
        self._rim["links"] = onward[onward > 0]
        links, ends = nodes["links"] & ~onward, nodes["stop"] | (onward > 0)
        ends[:above] = True
        places = neighbours(nodes, self._width)
        members, bounds, _ = tracing.chains(places, links, ends, int(np.bitwise_count(links).sum()))
        chained = nodes.take(members)
        # A junction keeps only the link that belongs to the piece.
        for end, beside in (bounds[:-1], bounds[:-1] + 1), (bounds[1:] - 1, bounds[1:] - 2):
            towards = places[members[end]] == members[beside, None]
            chained["links"][end] &= np.packbits(towards, axis=1, bitorder="little")[:, 0]
        stops, joints = chained["stop"], ranks(chained)
        for first, last in pairwise(bounds.tolist()):
            piece = chained[first:last]
            start, finish = (set() if stops[i] else {int(joints[i])} for i in (first, last - 1))
            yield _Line([_packed(piece)], start ^ finish)

    def _join(self, line: _Line) -> _Line:
        """Join a piece to the open lines that it meets."""
        for joint in tuple(line.joints):
            if joint in line.joints and (other := self._by_joint.get(joint)):
                for rank in other.joints:
                    del self._by_joint[rank]
                other.pieces += line.pieces
                other.joints ^= line.joints
                line = other
        self._by_joint.update(dict.fromkeys(line.joints, line))
        return line


def _packed(nodes: Nodes) -> bytes:
    """Steps in place of pixels, and byte by byte, which compresses best."""
    steps = nodes.astype(_PACKED)
    steps["pixel"][1:] = np.diff(nodes["pixel"])
    return zlib.compress(steps.view(np.uint8).reshape(len(nodes), -1).T.tobytes(), 1)


def _unpacked(piece: bytes) -> Nodes:
    planes = np.frombuffer(zlib.decompress(piece), np.uint8).reshape(_PACKED.itemsize, -1)
    nodes: Nodes = planes.T.copy().view(_PACKED).ravel().astype(NODE)
    nodes["pixel"] = np.cumsum(nodes["pixel"])
    return nodes


def _batches(lines: Iterable[_Line]) -> Iterator[Nodes]:
    """The nodes of a few whole lines at a time."""
    held: list[Nodes] = []
    size = 0
    for line in lines:
        held.append(np.concatenate(list(map(_unpacked, line.pieces))))
        size += len(held[-1])
        if size >= _BATCH:
            yield np.concatenate(held)
            held, size = [], 0
    if held:
        yield np.concatenate(held)


def _merged(nodes: Nodes) -> Nodes:
    """In order, with one node of each rank that has the links of all its copies."""
    nodes = in_order(nodes)
    firsts = np.flatnonzero(np.diff(ranks(nodes), prepend=-1))
    merged = nodes.take(firsts)
    merged["links"] = np.bitwise_or.reduceat(nodes["links"], firsts)
    return merged
