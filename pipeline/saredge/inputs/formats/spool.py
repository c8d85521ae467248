"""Decodes striped files and huge chunks once, and keeps the pixels in temporary files.

Many tiles share such a chunk. Kept in memory, a strip of them would grow with the image's width
and with the number of dates. The files have no name, so that they vanish with the process.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import IO, Any
from uuid import uuid4

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Raw
from saredge.errors import RunError

LONGEST_SIDE = 2048
"""Chunks up to this long and wide are read directly."""
MOST_SIBLINGS = 2
"""Chunks that hold up to this many planes are read directly."""
PIECE_BYTES = 32 << 20
KEPT_ROWS = 6144
"""The rows kept of each plane, for tiles that run side by side or look back."""
MOST_PIECES = 512
"""The most pieces kept: each holds a file open, and Linux allows 1024 by default."""
SLAB = 256
"""A piece is stored in slabs this wide, so that a window takes few and short reads."""

Decode = Callable[[Sequence[int], Box], Raw]
Series = tuple[str, int]
"""A spool's key, and the first of the planes that are decoded together."""


def needs_spool(chunks: Shape, planes: int) -> bool:
    return max(chunks) > LONGEST_SIDE or planes > MOST_SIBLINGS


@dataclass(frozen=True)
class Spool:
    """Reads windows of one opened file through the decoded pieces that this process keeps."""

    key: str
    shape: Shape
    chunks: Shape
    dtype: np.dtype[Any]

    @classmethod
    def create(cls, shape: Shape, chunks: Shape, dtype: np.dtype[Any]) -> "Spool":
        spool = cls(uuid4().hex, shape, chunks, dtype)
        weakref.finalize(spool, _SPOOL_CACHE.forget, spool.key)
        return spool

    def read(self, decode: Decode, planes: Sequence[int], plane: int, box: Box) -> Raw:
        """A window of one of the `planes` that are decoded together."""
        window, cell = np.empty(box.shape, self.dtype), self._piece_shape(len(planes))
        strips = max(KEPT_ROWS, 3 * box.shape[0]) // cell[0] + 2
        for area in _cells(box, cell, self.shape):
            piece = _SPOOL_CACHE.piece(
                (self.key, planes[0]), area, strips * -(-self.shape[1] // cell[1])
            )
            piece.fill(decode, planes, area, self.dtype)
            part = area & box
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

    _file: IO[bytes]
    _large = threading.Lock()
    """Makes huge chunks take turns, since decoding takes twice a chunk's size."""

    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()

    def fill(self, decode: Decode, planes: Sequence[int], area: Box, dtype: np.dtype[Any]) -> None:
        huge = len(planes) * area.size * dtype.itemsize > 2 * PIECE_BYTES
        with self._lock:
            if not self.size:
                with self._large if huge else nullcontext():
                    self._store(decode(planes, area))

    def copy(self, plane: int, part: Box, shape: Shape, target: Raw) -> None:
        for slab in _cells(part, (shape[0], SLAB), shape):
            width = slab.shape[1]
            start = (plane * shape[1] + slab.left) * shape[0] + part.top * width
            with self._lock:
                self._file.seek(start * target.itemsize)
                content = self._file.read(part.shape[0] * width * target.itemsize)
            rows, shared = np.frombuffer(content, target.dtype), slab & part
            columns = shared.within(slab).slices[1]
            target[shared.within(part).slices] = rows.reshape(-1, width)[:, columns]

    def _store(self, values: Raw) -> None:
        try:
            self._file = tempfile.TemporaryFile(prefix="saredge-")  # noqa: SIM115
            weakref.finalize(self, _discard, self._file)
            for plane in values:
                for left in range(0, plane.shape[1], SLAB):
                    self._file.write(plane[:, left : left + SLAB].tobytes())
            self._file.flush()
        except OSError as error:
            raise RunError(
                f"cannot keep decoded input in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room"
            ) from None
        self.size = values.nbytes


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk fails the flush again
        file.close()


class _SpoolCache:
    """Pieces in the order of their last use. One that is dropped closes after its last reader."""

    def __init__(self) -> None:
        self._pieces: dict[tuple[Series, Box], _Piece] = {}
        self._lock = threading.RLock()

    def piece(self, series: Series, area: Box, most: int) -> _Piece:
        """The piece for an area, in a series that keeps `most` pieces."""
        with self._lock:
            if (piece := self._pieces.pop((series, area), None)) is None:
                self._drop([key for key in list(self._pieces) if key[0] == series][:-most])
                self._make_room()
                piece = _Piece()
            self._pieces[series, area] = piece
            return piece

    def forget(self, spool: str) -> None:
        with self._lock:
            self._drop([key for key in list(self._pieces) if key[0][0] == spool])

    def _drop(self, keys: Sequence[tuple[Series, Box]]) -> None:
        for key in keys:
            self._pieces.pop(key, None)

    def _make_room(self) -> None:
        """Use at most a quarter of the space that the temporary folder could give."""
        used = sum(piece.size for piece in list(self._pieces.values()))
        limit = (used + shutil.disk_usage(tempfile.gettempdir()).free) // 4
        for key, piece in list(self._pieces.items()):
            if used > limit or len(self._pieces) >= MOST_PIECES:
                self._drop([key])
                used -= piece.size


_SPOOL_CACHE = _SpoolCache()


def _cells(box: Box, cell: Shape, shape: Shape) -> Iterator[Box]:
    """The cells that a box touches, of a grid over an image of the given shape."""
    for top in range(box.top - box.top % cell[0], box.bottom, cell[0]):
        for left in range(box.left - box.left % cell[1], box.right, cell[1]):
            yield Box(top, left, min(top + cell[0], shape[0]), min(left + cell[1], shape[1]))
