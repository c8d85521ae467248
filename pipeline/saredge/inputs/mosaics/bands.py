"""Makes one band of the scenes of each polarisation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import cast

import dask.array as da

from saredge.core.geometry import Box, Shape
from saredge.core.scene import Band, SampleCache
from saredge.inputs.formats.source import Plane
from saredge.inputs.mosaics.blending import Mosaic, are_blended
from saredge.inputs.mosaics.layout import band_names
from saredge.inputs.mosaics.lazy import as_dask
from saredge.inputs.mosaics.scenes import DECIBEL, PlacedScene, SceneIndex, widened
from saredge.inputs.mosaics.vrt import frames_of
from saredge.inputs.radiometry.decoder import Area, Decoder

Described = tuple[Band, list[str]]
"""A band, and the summary's lines about it."""


def from_scenes(
    scenes: Sequence[tuple[Plane, Band]],
    boxes: Mapping[int, Box],
    inputs: Sequence[int],
    shape: Shape,
    mask: tuple[Area, ...],
) -> list[Described]:
    """The bands of a mosaic. `boxes` and `inputs` hold each source's place, and its input."""
    planes = [plane for plane, _ in scenes]
    places = [boxes[plane.source] for plane in planes]
    names = band_names(planes, places, [inputs[plane.source] for plane in planes])
    groups = defaultdict(list)
    for name, (_, band), box in zip(names, scenes, places, strict=True):
        groups[name].append((band, box))
    return [_described(name, _mosaic(group, shape), (), mask) for name, group in groups.items()]


def from_frames(band: Band, mask: tuple[Area, ...]) -> Described:
    """A VRT's band as a mosaic of its frames. Any other stays, as do frames of one image."""
    decoder = cast(Decoder, band.unmasked or band.radiometry)
    if not (frames := frames_of(band, decoder)):
        return band, []
    mosaic = _mosaic(frames, (band.pixels.shape[0], band.pixels.shape[1]))
    if _is_one_image(mosaic):
        return band, []
    blended, notes = _described(band.name, mosaic, decoder.areas, mask)
    return replace(blended, coords=band.coords), notes


def _mosaic(scenes: Sequence[tuple[Band, Box]], shape: Shape) -> Mosaic:
    # On demand: SciPy's solvers are slow to import.
    from saredge.inputs.mosaics.gains import levelled
    from saredge.inputs.mosaics.joins import measure_joins

    ordered = sorted(scenes, key=lambda s: (s[1].top, s[1].left, s[1].shape, s[0].name))
    placed = [
        PlacedScene(number, replace(band, kept=SampleCache()), box)
        for number, (band, box) in enumerate(ordered)
    ]
    index = SceneIndex(levelled(placed, measure_joins(SceneIndex(placed))))
    return Mosaic(index, shape, any(getattr(band.pixels, "striped", False) for band, _ in scenes))


def _is_one_image(mosaic: Mosaic) -> bool:
    """Whether its scenes are merely laid side by side, with their values unchanged."""
    return not any(
        scene.level or (other is not scene and are_blended(scene, other))
        for scene in mosaic.index.scenes
        for other in mosaic.index.touching(widened(scene.box, 1))
    )


def _described(
    name: str, mosaic: Mosaic, own: tuple[Area, ...], mask: tuple[Area, ...]
) -> Described:
    """The band of a mosaic, inside its own areas and the user's."""
    scenes = mosaic.index.scenes
    bands, linear = [scene.band for scene in scenes], scenes[0].linear
    lazy = any(isinstance(band.pixels, da.Array) for band in bands)
    plain = Decoder("linear" if linear else "intensity", areas=own)
    band = Band(
        name,
        as_dask(mosaic) if lazy else mosaic,
        replace(plain, areas=own + mask),
        max((band.chunks for band in bands), key=prod),
        plain if mask else None,
        empty=all(band.empty for band in bands),
    )
    levels = [scene.level / (1 if linear else DECIBEL) for scene in scenes]
    form, unit = ("+.3g", "") if linear else ("+.1f", " dB")
    gains = f"levelled by {min(levels):{form}} to {max(levels):{form}}{unit}"
    count = f"{len(scenes):,} scene{'s' * (len(scenes) > 1)}"
    return band, [f"mosaic: band {name} joins {count}, {gains if any(levels) else 'of one gain'}"]
