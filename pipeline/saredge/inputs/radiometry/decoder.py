"""Stored values to float32 power, with NaN for nodata."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from saredge.core.geometry import Box
from saredge.core.scene import Raw
from saredge_kernels.arrays import Flags, Floats
from saredge_kernels.decoding import fringes, negatives
from saredge_kernels.decoding.power import (
    AMPLITUDE,
    DECIBEL,
    FAINTEST,
    INTENSITY,
    LINEAR,
    all_between,
    modulus,
    screen,
)

BRIGHTEST = 1e30
"""More power than this is a fill value."""
DB_RANGE = (-99.0, 300.0)
"""The ends, and all beyond them, are fill values."""
COMMON_FILL = -9999.0
_LIFTED_SHARE = 0.25
"""Of the size of a negative power that noise subtraction left, the share that stands for it."""
_FORMS = {
    "linear": (-BRIGHTEST, BRIGHTEST, LINEAR),
    "intensity": (-FAINTEST, BRIGHTEST, INTENSITY),
    "amplitude": (-FAINTEST, math.sqrt(BRIGHTEST), AMPLITUDE),
    "complex": (-FAINTEST, math.sqrt(BRIGHTEST), AMPLITUDE),
    "db": (*DB_RANGE, DECIBEL),
}


class Area(Hashable, Protocol):
    """Limits the pixels that count."""

    def outside(self, box: Box) -> Flags:
        """True where a pixel is left out."""


@dataclass(frozen=True)
class Decoder:
    """The radiometry of one band."""

    units: str
    fills: tuple[float, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    floor: float | None = None
    """The power given to zeros that are dark ground. With none, every zero is nodata."""
    areas: tuple[Area, ...] = ()
    faint: float = 0.0
    """The power under which a pixel among zeros shows that they are dark ground."""
    clip: float | None = None
    """A stored value that is read as zero: a tiny floor, put in place of values below it."""
    denoised: bool = False
    """Whether negative values, where they are many, are dark ground."""

    @property
    def reach(self) -> int:
        return fringes.REACH * (self.floor is not None) + negatives.REACH * self.denoised

    def decode(self, raw: Raw, box: Box) -> Floats:
        masks = [_outside(area, box) for area in self.areas]
        if any(outside.all() for outside in masks):
            return np.full(raw.shape, np.nan, np.float32)
        values = raw if self._is_clean(raw) else self._convert(raw)
        for outside in masks:
            if outside.any():
                values = np.where(outside, np.float32(np.nan), values)
        return values

    def blank(self, box: Box) -> bool:
        corner = Box(box.top, box.left, box.top + 1, box.left + 1)
        return any(area.outside(corner).all() and _outside(area, box).all() for area in self.areas)

    def is_void(self, pixel: Raw) -> bool:
        return bool(np.isnan(self._convert(pixel)).all())

    def power(self, raw: Raw, zero: float) -> Floats:
        """The decoded values as a new array, with `zero` in place of zeros."""
        values = as_floats(raw, self.fills)
        fills = (*self.fills, COMMON_FILL) if self.units == "linear" else self.fills
        first, *others = _float_fills(fills)
        for fill in others:
            values[values == fill] = np.nan
        if self.clip is not None:
            values[values == np.float32(self.clip)] = 0
        if self.denoised:
            values = self._lifted(values, first)
        screen(values.ravel(), first, self.scale, self.offset, *_FORMS[self.units], zero)
        return values

    def _lifted(self, stored: Floats, fill: np.float32) -> Floats:
        """The stored values, with a little power for those that noise subtraction left negative."""
        scale, offset = np.float32(self.scale), np.float32(self.offset)
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.where(stored == fill, np.float32(np.nan), stored * scale + offset)
            lifted = np.zeros_like(values)
            share = _LIFTED_SHARE ** (1 if self.units == "intensity" else 0.5)
            negatives.lift_negatives(values, share, lifted)
            return np.where(lifted > 0, (lifted - offset) / scale, stored)

    def _convert(self, raw: Raw) -> Floats:
        if self.floor is None:
            return self.power(raw, np.nan)
        power = self.power(raw, 0.0)
        fringes.settle_zeros(power, self.floor, self.faint)
        return power

    def _is_clean(self, raw: Raw) -> bool:
        """Whether decoding would change nothing."""
        plain = self.units == "intensity" and (self.scale, self.offset, self.clip) == (1, 0, None)
        if not (plain and raw.dtype == np.float32):
            return False
        fills = _float_fills(self.fills)
        return all(all_between(raw, 2 * FAINTEST, BRIGHTEST / 2, fill) for fill in fills)


def _float_fills(fills: tuple[float, ...]) -> Floats:
    """The fills as float32. The kernels need at least one, and NaN matches no value."""
    with np.errstate(over="ignore"):
        return np.array(fills or [np.nan], np.float32)


@lru_cache(maxsize=4)
def _outside(area: Area, box: Box) -> Flags:
    """An area's mask for a box, cached since each band of a tile asks for it in turn."""
    return area.outside(box)


def as_floats(raw: Raw, fills: tuple[float, ...]) -> Floats:
    """A new float32 array. Complex values give their modulus."""
    with np.errstate(over="ignore", invalid="ignore"):
        if raw.dtype.kind != "c":
            return raw.astype(np.float32, order="C")
        parts = np.require(raw, np.complex64, ["C", "W"]).view(np.float32)
        fill = np.float32(next(filter(None, fills), np.nan))
    result = np.empty(raw.shape, np.float32)
    modulus(parts.ravel(), fill, result.ravel())
    return result
