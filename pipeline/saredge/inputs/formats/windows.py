"""Windows of a file's bands, with errors that say where the damage is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from saredge.core.geometry import Box, Shape
from saredge.core.limits import refuse_oversize
from saredge.core.scene import Raw
from saredge.errors import RunError
from saredge.inputs.formats.spool import LONGEST_SIDE, Spool, needs_spool
from saredge.storage.redaction import redact


class Reader(Protocol):
    """The planes of one file or array. It can be pickled, and read from several threads."""

    @property
    def name(self) -> str: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def chunks(self) -> Shape:
        """What must be decoded to get any pixel of it."""

    def siblings(self, plane: int) -> Sequence[int]:
        """The planes that are decoded together with this one, itself included."""

    def read(self, planes: Sequence[int], box: Box) -> Raw:
        """An array of (plane, row, column)."""

    def unwritten(self, plane: int, box: Box) -> Raw | None:
        """One pixel with the value of all in the box, if it is known that none is stored."""


@dataclass(frozen=True)
class FilePixels:
    """One plane of a reader."""

    reader: Reader
    plane: int
    spool: Spool
    ndim = 2

    @property
    def shape(self) -> Shape:
        return self.reader.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.reader.dtype

    @property
    def striped(self) -> bool:
        """Whether a window is cut from far wider stripes, so that reading order is fastest."""
        return self.reader.chunks[1] > LONGEST_SIDE

    def __dask_tokenize__(self) -> object:
        return self.spool.key, self.plane

    def __getitem__(self, window: tuple[slice, slice]) -> Raw:
        rows, columns = (range(size)[part] for size, part in zip(self.shape, window, strict=True))
        if not (rows and columns):
            return np.empty((len(rows), len(columns)), self.dtype)
        box = Box(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)
        return self._window(box)[:: rows.step, :: columns.step]

    def unwritten(self, box: Box) -> Raw | None:
        return self.reader.unwritten(self.plane, box)

    def _window(self, box: Box) -> Raw:
        planes = self.reader.siblings(self.plane)
        if needs_spool(self.reader.chunks, len(planes)):
            return self.spool.read(self._decode, planes, self.plane, box)
        window: Raw = self._decode([self.plane], box)[0]
        return window

    def _decode(self, planes: Sequence[int], box: Box) -> Raw:
        try:
            return self.reader.read(planes, box)
        except MemoryError:
            raise
        except Exception as error:  # each codec has exceptions of its own
            raise RunError(
                f"cannot read rows {box.top} to {box.bottom - 1}, columns {box.left} to "
                f"{box.right - 1} of {self.reader.name}, which may be corrupt or truncated: "
                + first_cause(error)
            ) from None


def planes_of(reader: Reader, count: int) -> list[FilePixels]:
    refuse_oversize(reader.name, reader.shape, count)
    spool = Spool.create(reader.shape, reader.chunks, reader.dtype)
    return [FilePixels(reader, plane, spool) for plane in range(count)]


def first_cause(error: BaseException) -> str:
    """The message at the root of a chain of errors, on one line and without secrets."""
    while error.__cause__:
        error = error.__cause__
    return redact(str(error).strip().partition("\n")[0] or type(error).__name__)
