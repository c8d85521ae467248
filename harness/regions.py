"""Scores of regions and of water, and the public scenes on which they are reported."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.morphology import skeletonize
from skimage.segmentation import find_boundaries

import saredge
from harness.scored import SETS, Sets

WATER, LAND, UNLABELLED = 1, 0, 255
_BORDER, _LEAST_AREA = 8, 50
"""Panoptic quality leaves out this many pixels round the image, and regions under this area."""
PEERS = {
    "felzenszwalb": (0.390, 0.369, 0.598, 0.438, 0.419, 0.353),
    "watershed, then Mumford-Shah merging": (0.445, 0.445, 0.894, 0.721, 0.621, 0.441),
}
"""Panoptic quality on each of `SETS`, tuned with the truth, as the scenes' README gives it."""


@dataclass(frozen=True)
class Panoptic:
    """The sums behind panoptic quality (Kirillov and others, 2019), which add over scenes."""

    overlap: float = 0.0
    """The summed IoU of the pairs whose IoU is over 0.5."""
    found: int = 0
    true: int = 0

    def __add__(self, other: "Panoptic") -> "Panoptic":
        return Panoptic(
            self.overlap + other.overlap, self.found + other.found, self.true + other.true
        )

    @property
    def quality(self) -> float:
        return 2 * self.overlap / max(self.found + self.true, 1)


def panoptic(found: np.ndarray, true: np.ndarray) -> Panoptic:
    """Match two maps of labels."""
    inner = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
    (_, a, a_area), (_, b, b_area) = (
        np.unique(labels[inner].ravel(), return_inverse=True, return_counts=True)
        for labels in (found, true)
    )
    pairs, shared = np.unique(a * b_area.size + b, return_counts=True)
    one, other = a_area[pairs // b_area.size], b_area[pairs % b_area.size]
    iou = shared / (one + other - shared)
    matched = (iou > 0.5) & (np.minimum(one, other) >= _LEAST_AREA)
    counts = (int((area >= _LEAST_AREA).sum()) for area in (a_area, b_area))
    return Panoptic(float(iou[matched].sum()), *counts)


def regions_of(image: np.ndarray, **settings: object) -> np.ndarray:
    """saredge's labels for an image, found on one thread."""
    return saredge.regions(image, layers="region", workers=1, **settings).region.values


def quality_by_set(find: Callable[[np.ndarray], np.ndarray], sets: Sets) -> dict[str, float]:
    """Panoptic quality of `find(image) -> labels` on each set, and the mean over the sets."""
    scores = {
        name: sum((panoptic(find(image), true) for image, true in scenes), Panoptic()).quality
        for name, scenes in sets.items()
    }
    return scores | {"mean": float(np.mean(list(scores.values())))}


def load_regions(data: str | Path) -> Sets:
    """The `scored` folder inside the folder of public rasters, as (intensity, labels)."""
    sets: Sets = {name: [] for name in SETS}
    for labels in sorted(Path(data, "scored").glob("*.regions.tif")):
        scene = labels.name.removesuffix(".regions.tif")
        pair = _read(labels.with_name(f"{scene}.tif")), _read(labels)
        sets[scene.removesuffix("-a").removesuffix("-b")].append(pair)
    if not all(sets.values()):
        raise SystemExit(f"{data} does not hold the scored scenes")
    return sets


class Shore(NamedTuple):
    """A scene and its water mask."""

    path: Path
    mask: np.ndarray
    tolerance: int
    """How many pixels a line may lie from the mask's outline."""


def load_shores(data: str | Path) -> Iterator[Shore]:
    """The `water` folder inside the folder of public rasters."""
    for truth in sorted(Path(data, "water").glob("*.truth.tif")):
        path = truth.with_name(truth.name.replace(".truth", ""))
        yield Shore(path, _read(truth), 8 if path.name.startswith("kompsat") else 3)


def water_of(image: np.ndarray | Path, **settings: object) -> np.ndarray:
    """saredge's water in an image, found on one thread."""
    return saredge.water(image, layers="water", workers=1, **settings).water.values == WATER


def otsu(shore: Shore) -> np.ndarray:
    """The usual method: Otsu's threshold on the first band in dB, smoothed by 2.5 pixels.

    KOMPSAT-5, whose counts are intensity, is smoothed four times as far.
    """
    band = _read(shore.path)
    counts = band.dtype.kind == "u"
    decibels = 10 * np.log10(np.maximum(band, 1)) if counts else band
    smooth = ndimage.gaussian_filter(decibels, 10 if counts else 2.5)
    return smooth < threshold_otsu(smooth)


def water_scores(found: np.ndarray, mask: np.ndarray, tolerance: int = 3) -> dict[str, float]:
    """IoU of the water over labelled pixels, and F of its outline against the mask's."""
    true, labelled = mask == WATER, mask != UNLABELLED
    iou = (found & true).sum() / max(((found | true) & labelled).sum(), 1)
    counted = distance_to(~labelled) > 3
    ours, theirs = outline(found) & counted, outline(true) & counted
    precision, recall = (
        (distance_to(other)[one] <= tolerance).sum() / max(one.sum(), 1)
        for one, other in ((ours, theirs), (theirs, ours))
    )
    f = 2 * precision * recall / max(precision + recall, 1e-9)
    return {"IoU": float(iou), "shore F": float(f)}


def outline(flags: np.ndarray) -> np.ndarray:
    """The border of the flagged pixels, one pixel wide."""
    return skeletonize(find_boundaries(flags))


def distance_to(flags: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~flags) if flags.any() else np.full(flags.shape, np.inf)


def _read(path: Path) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:
        return raster.read(1)
