"""Complex images that are stored as two real bands, as SNAP and ICEYE write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.inputs.formats.layer_names import PART
from saredge.inputs.formats.source import Plane, listed
from saredge.inputs.radiometry.statistics import BandStatistics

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


def pair_parts(planes: Sequence[Plane], statistics: Sequence[BandStatistics]) -> list[Plane]:
    """The planes with those that are centred on 0 joined in twos, or none if they do not pair up.

    Partners follow one another, once the i and q in their names are set aside.
    """
    centred = [s.centred or _named(plane, s) for plane, s in zip(planes, statistics, strict=True)]
    parts = [plane for plane, part in zip(planes, centred, strict=True) if part]
    parts.sort(key=lambda plane: _PART.sub("", plane.name))
    _refuse_lone(
        [plane for plane, seen in zip(planes, statistics, strict=True) if _named(plane, seen)]
    )
    if not parts or len(parts) % 2 or any(plane.offset for plane in parts):
        return []
    others = [plane for plane, part in zip(planes, centred, strict=True) if not part]
    return [*map(_pair, parts[::2], parts[1::2]), *others]


def _named(plane: Plane, seen: BandStatistics) -> bool:
    """Whether its name tells of a part, and its values agree: unlike dB, they lean neither way.

    This asks less than `BandStatistics.centred`, which bright targets can upset.
    """
    even = 0.3 < seen.negative < 0.7 and abs(seen.grain.skew) < 0.1 + 3 * seen.grain.error
    return even and bool(_part_words(plane))


def _part_words(plane: Plane) -> list[str]:
    """The words for a complex part in the band's name, else in its file's."""
    return PART.findall(plane.name.lower()) or PART.findall(plane.origin.lower())


def _refuse_lone(parts: Sequence[Plane]) -> None:
    """Refuse parts that are all real or all imaginary, unless they may be one file's two bands."""
    words = {word for part in parts for word in _part_words(part)}
    if len(words) == 1 and [part.name for part in parts] != ["1", "2"]:
        origins = listed(list(dict.fromkeys(part.origin for part in parts)))
        raise InputError(
            f"{origins}: a real or imaginary part lacks its "
            "partner; give both (or --units linear, if this is no part of a complex image)"
        )


def _pair(real: Plane, imaginary: Plane) -> Plane:
    both = real.pixels, imaginary.pixels
    arrays = all(isinstance(pixels, np.ndarray | da.Array) for pixels in both)
    pixels = _joined(*both) if arrays else _Complex(*both)
    return replace(real, name=f"{real.name} + j {imaginary.name}", pixels=pixels)


def _joined(real: Any, imaginary: Any) -> Any:
    return real.astype(np.float32) + imaginary.astype(np.float32) * np.complex64(1j)
