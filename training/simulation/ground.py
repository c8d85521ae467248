"""Real Sentinel-1 ground, without labels. Contains modified Copernicus Sentinel data."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from numpy.random import Generator
from scipy import ndimage

from saredge.core.geometry import Shape
from saredge.errors import InputError
from saredge_kernels.arrays import Floats
from training.simulation.draws import chance

_WATER_DB = -6.0
"""In a temporal mean with a shore, water is what lies this far under the land."""


@dataclass(frozen=True)
class Ground:
    """Power, by kind. Each plane is scaled so that its land is near 1."""

    means: list[Floats]
    """Temporal means of land, almost free of speckle."""
    shores: list[Floats]
    """Temporal means in which a threshold parts water from land."""
    scenes: list[Floats]
    """Single dates, with their own speckle."""
    speckle: list[Floats]
    """Single dates of open country, divided by their local mean."""

    @classmethod
    def read(cls, folder: Path) -> "Ground":
        """Read the `ground` folder of the public rasters."""
        averaged = [_scaled(band) for bands in _rasters(folder, "averaged") for band in bands]
        chips = [
            _scaled(10 ** (band / 10))
            for bands in _rasters(folder, "chip")
            for band in bands
            if np.isfinite(band).all() and (band == 0).mean() < 0.001
        ]
        scenes = [_scaled(bands[0] ** 2 + 1) for bands in _rasters(folder, "scene")]
        if not (averaged and chips and scenes):
            raise InputError(f"{folder} does not hold the averaged-*, chip-* and scene-* rasters")
        return cls(
            [plane for plane in averaged if not _has_shore(plane)],
            [plane for plane in averaged if _has_shore(plane)],
            2 * chips + scenes,
            [_flattened(chip) for chip in chips],
        )


def patch(planes: list[Floats], shape: Shape, rng: Generator) -> Floats:
    """A random window of a random plane, mirrored where the plane is too small."""
    plane = planes[rng.integers(len(planes))]
    plane = plane.T if chance(0.5, rng) else plane
    lacking = [(0, max(want - have, 0)) for want, have in zip(shape, plane.shape, strict=True)]
    plane = np.pad(plane, lacking, "reflect") if any(after for _, after in lacking) else plane
    top, left = (rng.integers(plane.shape[axis] - shape[axis] + 1) for axis in (0, 1))
    return np.ascontiguousarray(plane[top : top + shape[0], left : left + shape[1]])


def water_depth(mean: Floats) -> Floats:
    """How many dB a temporal mean lies under the level that parts water from land."""
    return np.asarray(_WATER_DB - ndimage.gaussian_filter(10 * np.log10(mean), 0.7), np.float32)


def _has_shore(mean: Floats) -> bool:
    """Whether there is water, and hardly any pixel that could be either."""
    depth = water_depth(mean)
    return bool((depth > 2).mean() > max(0.01, 2 * (np.abs(depth) < 1).mean()))


def _scaled(plane: Floats) -> Floats:
    smooth = ndimage.uniform_filter(plane, 9)
    land = np.median(smooth[smooth > np.quantile(smooth, 0.99) / 6])
    return np.asarray(np.maximum(plane / land, 1e-4), np.float32)


def _flattened(plane: Floats) -> Floats:
    flat = plane / np.exp(ndimage.gaussian_filter(np.log(plane), 5))
    return np.asarray(flat / flat.mean(), np.float32)


def _rasters(folder: Path, kind: str) -> list[Floats]:
    found = []
    for path in sorted(folder.glob(f"{kind}-*.tif")):
        with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:
            found.append(raster.read().astype(np.float32))
    return found
