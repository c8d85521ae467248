"""Complex images that are stored as two real bands, as SNAP and ICEYE write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.io.labelled import is_lazy
from saredge.io.source import Plane
from saredge.scene import Pixels

_PART = re.compile(r"(?<![a-z0-9])(i|q|re|im|real|imag|imaginary)(?![a-z0-9])|^\d+$", re.IGNORECASE)


@dataclass(frozen=True)
class _Complex:
    real: Pixels
    imaginary: Pixels
    dtype = np.dtype(np.complex64)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.real.shape

    def __getitem__(self, window: tuple[slice, slice]) -> Any:
        return _joined(self.real[window], self.imaginary[window])


def pair_parts(planes: Sequence[Plane], centred: Sequence[bool]) -> list[Plane]:
    """The planes with those that are centred on 0 joined in twos, or none if they do not pair up.

    Partners follow one another, once the i and q in their names are set aside.
    """
    parts = [plane for plane, part in zip(planes, centred, strict=True) if part]
    if not parts or len(parts) % 2 or any(plane.offset for plane in parts):
        return []
    parts.sort(key=lambda plane: _PART.sub("", plane.name))
    others = [plane for plane, part in zip(planes, centred, strict=True) if not part]
    return [*map(_pair, parts[::2], parts[1::2]), *others]


def _pair(real: Plane, imaginary: Plane) -> Plane:
    both = real.pixels, imaginary.pixels
    arrays = all(isinstance(pixels, np.ndarray) or is_lazy(pixels) for pixels in both)
    pixels = _joined(*both) if arrays else _Complex(*both)
    return replace(real, name=f"{real.name} + j {imaginary.name}", pixels=pixels)


def _joined(real: Any, imaginary: Any) -> Any:
    return real.astype(np.float32) + imaginary.astype(np.float32) * np.complex64(1j)
