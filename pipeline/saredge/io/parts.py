"""Complex images that are stored as two real bands, as SNAP and ICEYE write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.errors import InputError
from saredge.io.labelled import is_lazy
from saredge.io.layer_names import PART
from saredge.io.looks import Looks
from saredge.io.source import Plane, listed
from saredge.scene import Pixels

_PART = re.compile(rf"{PART.pattern}|^\d+$", re.IGNORECASE)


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


def pair_parts(planes: Sequence[Plane], looks: Sequence[Looks]) -> list[Plane]:
    """The planes with those that are centred on 0 joined in twos, or none if they do not pair up.

    Partners follow one another, once the i and q in their names are set aside.
    """
    centred = list(map(_is_part, planes, looks))
    parts = [plane for plane, part in zip(planes, centred, strict=True) if part]
    if len(parts) % 2 and all(map(_named_as_part, parts)):
        raise InputError(
            f"{listed([f'{part.origin} (band {part.name})' for part in parts])}: a real or "
            "imaginary part lacks its partner; give both, as files or with --variable or --band"
        )
    if not parts or len(parts) % 2 or any(plane.offset for plane in parts):
        return []
    parts.sort(key=lambda plane: _PART.sub("", plane.name))
    others = [plane for plane, part in zip(planes, centred, strict=True) if not part]
    return [*map(_pair, parts[::2], parts[1::2]), *others]


def _is_part(plane: Plane, seen: Looks) -> bool:
    """Bright targets can upset the blocks' means, so less proof is asked where the name tells."""
    return seen.centred or (_named_as_part(plane) and 0.3 < seen.negative < 0.7)


def _named_as_part(plane: Plane) -> bool:
    return bool(PART.search(f"{plane.origin} {plane.name}"))


def _pair(real: Plane, imaginary: Plane) -> Plane:
    both = real.pixels, imaginary.pixels
    arrays = all(isinstance(pixels, np.ndarray) or is_lazy(pixels) for pixels in both)
    pixels = _joined(*both) if arrays else _Complex(*both)
    return replace(real, name=f"{real.name} + j {imaginary.name}", pixels=pixels)


def _joined(real: Any, imaginary: Any) -> Any:
    return real.astype(np.float32) + imaginary.astype(np.float32) * np.complex64(1j)
