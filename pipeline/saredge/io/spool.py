"""Decodes striped files and huge chunks once, and keeps the pixels in temporary files.

Many tiles share such a chunk. Kept in memory, a strip of them would grow with the image's width
and with the number of dates. The files have no name, so that they vanish with the process.
"""

import os
import shutil
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np

from saredge.errors import RunError
from saredge.geometry import Box, Shape
from saredge.scene import Raw

LONGEST_SIDE = 2048
"""Chunks up to this long and wide are read directly."""
MOST_SIBLINGS = 2
"""So are chunks that hold up to this many planes."""
PIECE_BYTES = 32 << 20
MOST_PIECES = 128
"""Each holds a file open."""
SLAB = 256
"""A piece is stored in slabs this wide, so that a window takes few and short reads."""

Decode = Callable[[Sequence[int], Box], Raw]


def needs_spool(chunks: Shape, planes: int) -> bool:
    return max(chunks) > LONGEST_SIDE or planes > MOST_SIBLINGS


@dataclass(frozen=True)
class Spool:
    """One opened file's claim on the pieces that this process keeps."""

    key: str
    shape: Shape
    chunks: Shape
    dtype: np.dtype[Any]

    @classmethod
    def create(cls, shape: Shape, chunks: Shape, dtype: np.dtype[Any]) -> "Spool":
        spool = cls(uuid4().hex, shape, chunks, dtype)
        weakref.finalize(spool, _SHELF.forget, spool.key)
        return spool

    def read(self, decode: Decode, planes: Sequence[int], plane: int, box: Box) -> Raw:
        """A window of one of the `planes` that are decoded together."""
        window = np.empty(box.shape, self.dtype)
        for area in _cells(box, self._piece_shape(len(planes)), self.shape):
            piece = _SHELF.piece((self.key, planes[0], area))
            piece.fill(decode, planes, area)
            part = _overlap(area, box)
            target = window[part.within(box).slices]
            piece.copy(planes.index(plane), part.within(area), area.shape, target)
        return window

    def _piece_shape(self, planes: int) -> Shape:
        """Whole chunks: up to 1024 pixels a side, where they are smaller and the bytes allow."""
        rows, columns = self.chunks
        pixels = PIECE_BYTES // (planes * self.dtype.itemsize)
        columns *= max(min(1024, pixels // rows) // columns, 1)
        rows *= max(min(1024, pixels // columns) // rows, 1)
        return rows, columns


class _Piece:
    """Decoded pixels in a file: by plane, then by slab, then by row."""

    def __init__(self) -> None:
        self.size = 0
        self._file = -1
        self._lock = threading.Lock()

    def fill(self, decode: Decode, planes: Sequence[int], area: Box) -> None:
        with self._lock:
            if not self.size:
                self._store(decode(planes, area))

    def copy(self, plane: int, part: Box, shape: Shape, target: Raw) -> None:
        for slab in _cells(part, (shape[0], SLAB), shape):
            width = slab.shape[1]
            rows = np.empty((part.shape[0], width), target.dtype)
            start = (plane * shape[1] + slab.left) * shape[0] + part.top * width
            os.preadv(self._file, [rows], start * target.itemsize)  # type: ignore[list-item]
            shared = _overlap(slab, part)
            target[shared.within(part).slices] = rows[:, shared.within(slab).slices[1]]

    def _store(self, values: Raw) -> None:
        try:
            with tempfile.TemporaryFile(prefix="saredge-") as file:
                for plane in values:
                    for left in range(0, plane.shape[1], SLAB):
                        file.write(np.ascontiguousarray(plane[:, left : left + SLAB]).data)
                file.flush()
                self._file = os.dup(file.fileno())
        except OSError as error:
            raise RunError(
                f"cannot keep decoded input in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room"
            ) from None
        weakref.finalize(self, os.close, self._file)
        self.size = values.nbytes


class _Shelf:
    """The pieces most recently used. One that is dropped closes when its last reader is done."""

    def __init__(self) -> None:
        self._pieces: OrderedDict[tuple[str, int, Box], _Piece] = OrderedDict()
        self._lock = threading.RLock()

    def piece(self, key: tuple[str, int, Box]) -> _Piece:
        with self._lock:
            if (piece := self._pieces.pop(key, None)) is None:
                self._make_room()
                piece = _Piece()
            self._pieces[key] = piece
            return piece

    def forget(self, spool: str) -> None:
        with self._lock:
            for key in list(self._pieces):
                if key[0] == spool:
                    self._pieces.pop(key, None)

    def _make_room(self) -> None:
        """Use at most a quarter of the space that the temporary folder could give."""
        used = sum(piece.size for piece in list(self._pieces.values()))
        limit = (used + shutil.disk_usage(tempfile.gettempdir()).free) // 4
        while self._pieces and (used > limit or len(self._pieces) >= MOST_PIECES):
            used -= self._pieces.popitem(last=False)[1].size


_SHELF = _Shelf()


def _cells(box: Box, cell: Shape, shape: Shape) -> Iterator[Box]:
    """The cells that a box touches, of a grid over an image of the given shape."""
    for top in range(box.top - box.top % cell[0], box.bottom, cell[0]):
        for left in range(box.left - box.left % cell[1], box.right, cell[1]):
            yield Box(top, left, min(top + cell[0], shape[0]), min(left + cell[1], shape[1]))


def _overlap(one: Box, other: Box) -> Box:
    return Box(
        max(one.top, other.top),
        max(one.left, other.left),
        min(one.bottom, other.bottom),
        min(one.right, other.right),
    )
