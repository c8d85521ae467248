"""The user's inputs as one scene of aligned bands."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, zip_longest
from posixpath import basename
from typing import Any, TypeVar, cast

import dask.array as da
from dask.base import tokenize

from saredge.core.geometry import Tiling
from saredge.core.limits import refuse_oversize
from saredge.core.scene import Band, Pixels, SampleCache, Scene
from saredge.errors import InputError, RunError
from saredge.geo.grid import Grid, placement_notes
from saredge.inputs.formats.backscatter import BackscatterChoice
from saredge.inputs.formats.dispatch import is_path, lasting_name, open_sources
from saredge.inputs.formats.layer_names import auxiliary
from saredge.inputs.formats.source import Plane, Source, listed
from saredge.inputs.formats.windows import FilePixels
from saredge.inputs.masks.areas import open_mask, own_areas
from saredge.inputs.mosaics.bands import from_frames, from_scenes
from saredge.inputs.mosaics.blending import Mosaic
from saredge.inputs.mosaics.kinds import Surveyed, survey_by_kind
from saredge.inputs.mosaics.layout import lay_out, scenes_of
from saredge.inputs.radiometry.complex_parts import pair_parts
from saredge.inputs.radiometry.decoder import Area, Decoder
from saredge.inputs.radiometry.fills import BandSurvey, read_samples
from saredge.inputs.radiometry.statistics import without_speckle
from saredge.inputs.radiometry.units import Units, decide
from saredge.settings.inputs import InputSettings
from saredge.storage.location import Location

T = TypeVar("T")

_MOST_KEPT = 4
"""The number of bands that keep their sample windows, so that calibration decodes none again."""


@dataclass(frozen=True)
class Image:
    """An opened input."""

    scene: Scene
    grid: Grid
    inputs: tuple[str, ...]
    """The paths that would open it again: none if any input is an object in memory."""
    notes: tuple[str, ...]
    """How it is read, in lines for the user."""
    files: tuple[Location, ...]
    """What holds the pixels, with a VRT's sources and the mask."""
    stored: tuple[Band, ...]
    """The bands as they are stored: those of the scene, or of each scene of a mosaic."""

    @property
    def paths(self) -> tuple[str, ...]:
        """Everything that is read."""
        return tuple(dict.fromkeys([*self.inputs, *map(str, self.files)]))

    @property
    def lazy(self) -> bool:
        return any(isinstance(band.pixels, da.Array) for band in self.scene.bands)

    @property
    def reading(self) -> dict[str, Any]:
        bands = self.stored
        return {"bands": [b.name for b in bands], "units": [b.radiometry.units for b in bands]}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """JSON values that change when the input does: files count by size and time of writing."""
        files = {str(file): _files_digest(file) for file in self.files}
        bands, grid = self.scene.bands, self.grid
        decoders = [cast(Decoder, band.radiometry) for band in self.stored]
        values = [(d.units, d.fills, d.scale, d.offset, d.floor, d.clip) for d in decoders]
        place = grid.shape, grid.transform, grid.gcps
        identity = {"files": files, "grid": _digest(place), "values": _digest(values)}
        if not (files and self.inputs):
            identity["pixels"] = tokenize([_content(band.pixels) for band in bands])
        return identity | self.reading


def open_image(inputs: Any, settings: InputSettings | None = None) -> Image:
    """Open a path, URL, array or xarray object, or a list of them on one lattice of pixels."""
    settings = settings or InputSettings.parse({})
    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not items:
        raise InputError("no input was given")
    choose = BackscatterChoice(settings.variable)
    opened = [open_sources(item, choose) for item in items]
    sources = [source for each in opened for source in each]
    planes, aside = _choose_bands(sources, settings.band)
    grid, boxes = lay_out(sources, planes)
    refuse_oversize("the input", grid.shape, len(planes) // max(len({*boxes.values()}), 1))
    notes = [
        *_left_out(choose.left_out, "--variable takes any variable"),
        *_left_out([name for s in sources for name in s.left_out], "no band of the image"),
        *_left_out(aside, "--band takes any band"),
    ]
    if settings.nodata is not None:
        planes = [replace(plane, fills=(*plane.fills, settings.nodata)) for plane in planes]
    areas, mask_files = open_mask(settings.mask, grid) if settings.mask else ((), ())
    files = tuple(dict.fromkeys([*(f for source in sources for f in source.files), *mask_files]))
    survey = partial(_bands, given=settings.units, chosen=bool(settings.band))
    try:
        if boxes:
            found, findings = survey_by_kind(planes, partial(survey, mask=()))
            owners = [number for number, each in enumerate(opened) for _ in each]
            made = from_scenes(found, boxes, owners, grid.shape, areas)
        else:
            found, findings = survey(planes, mask=areas)
            made = [from_frames(band, areas) for _, band in found]
    except RunError as error:
        if any(file.remote for file in files):
            raise
        raise InputError(str(error)) from None
    named = tuple(map(lasting_name, items)) if all(map(is_path, items)) else ()
    bands = tuple(band for band, _ in made)
    if len(bands) > 1:
        notes.append(f"fused {len(bands)} bands: {listed([band.name for band in bands], 6)}")
    notes += [*(line for _, lines in made for line in lines), *findings, *placement_notes(grid)]
    return Image(Scene(bands), grid, named, tuple(notes), files, tuple(band for _, band in found))


def _left_out(names: Sequence[str], remark: str) -> list[str]:
    return [f"left out: {listed(names)} ({remark})"] if names else []


def _named_planes(sources: Sequence[Source]) -> list[Plane]:
    """The planes of all inputs. If there are several, each name starts with its input's."""
    origins = [basename(source.name) for source in sources]
    if len(sources) == 1:
        return [replace(plane, origin=origins[0]) for plane in sources[0].planes]
    names = origins if len(set(origins)) == len(origins) else [source.name for source in sources]
    return [
        replace(
            plane,
            name=f"{names[n]} {plane.name}" if len(source.planes) > 1 else names[n],
            origin=origins[n],
            source=n,
        )
        for n, source in enumerate(sources)
        for plane in source.planes
    ]


def _choose_bands(
    sources: Sequence[Source], wanted: Sequence[str] | None
) -> tuple[list[Plane], list[str]]:
    """The planes to fuse, and the names of those that were set aside unasked."""
    planes = _named_planes(sources)
    if wanted:
        scenes = scenes_of(sources, planes)
        found = (plane for word in wanted for plane in _find_band(scenes, word))
        return list({id(plane): plane for plane in found}.values()), []
    by_file = auxiliary([plane.origin for plane in planes], files=True)
    shared = set(planes[0].labels).intersection(*(plane.labels for plane in planes))
    by_band = auxiliary([" ".join(t for t in plane.labels if t not in shared) for plane in planes])
    results = ["saredge" in source.attrs for source in sources for _ in source.planes]
    for aside in (list(map(any, zip(by_file, by_band, results, strict=True))), by_band):
        if not all(aside):
            return _without(planes, aside), [plane.name for plane in compress(planes, aside)]
    return planes, []


def _without(items: Sequence[T], aside: Sequence[bool]) -> list[T]:
    return [item for item, out in zip(items, aside, strict=True) if not out]


def _find_band(scenes: Sequence[Sequence[Plane]], word: str) -> list[Plane]:
    """Find planes by number in each scene, else by whole name, else by part of one, such as VH."""
    count, planes = min(map(len, scenes)), [plane for scene in scenes for plane in scene]
    if word.isdecimal() and 1 <= int(word) <= count:
        return [scene[int(word) - 1] for scene in scenes]
    found = [plane for plane in planes if plane.name.lower() == word.lower()]
    if not found and not (word.isdecimal() and len(word) < 4):
        found = [plane for plane in planes if word.lower() in plane.name.lower()]
    if not found:
        raise InputError(
            f"there is no band {word!r}: give a number from 1 to {count} "
            f"or a name ({listed([plane.name for plane in planes])})"
        )
    return found


def _bands(
    planes: Sequence[Plane], given: str | None, mask: tuple[Area, ...], chosen: bool
) -> Surveyed:
    """The bands, and notes on what was found in their samples. All stay if the user chose them."""
    kept = [read_samples(plane) for plane in planes[:_MOST_KEPT]]
    surveys = [
        BandSurvey.of(plane, kept[n] if n < len(kept) else read_samples(plane), given == "linear")
        for n, plane in enumerate(planes)
    ]
    statistics = [survey.statistics for survey in surveys]
    if given != "linear" and (paired := pair_parts(planes, statistics)):
        return _bands(paired, given, mask, chosen)
    if given != "linear" and not chosen and any(smooth := without_speckle(statistics)):
        names = [plane.name for plane in compress(planes, smooth)]
        rest, notes = _bands(_without(planes, smooth), given, mask, chosen)
        return rest, [*_left_out(names, "no speckle; --band takes any band"), *notes]
    units = decide(planes, statistics, given)
    bands = []
    for plane, survey, kind, windows in zip_longest(planes, surveys, units, kept):
        fills = plane.fills + survey.fills
        plain = Decoder(kind.name, fills, kind.scale * plane.scale, kind.scale * plane.offset)
        plain = replace(survey.completed(plain), areas=own_areas(plane))
        masked, unmasked = replace(plain, areas=plain.areas + mask), plain if mask else None
        empty, cache = survey.empty and kind.name != "linear", windows or SampleCache()
        stored = plane.name, plane.pixels, masked, plane.chunks
        bands.append(Band(*stored, unmasked, cache, empty, plane.coords))
    return list(zip(planes, bands, strict=True)), list(_describe(bands, units, surveys))


def _describe(
    bands: Sequence[Band], units: Sequence[Units], surveys: Sequence[BandSurvey]
) -> Iterable[str]:
    reasons = {kind.name: kind.reason for kind in reversed(units)}
    for name, reason in sorted(reasons.items()):
        yield f"units: {'dB' if name == 'db' else name}, from {reason}"
    for fill in sorted({fill for survey in surveys for fill in survey.fills}):
        yield f"fill: {fill:g} is read as nodata, since it recurs far from all other values"
    decoders = [cast(Decoder, band.radiometry) for band in bands]
    if any(each.floor and each.units != "db" for each in decoders):
        yield "zeros: dark ground where scattered, nodata where they form a border or a solid area"
    for clip in sorted({each.clip for each in decoders if each.clip is not None}):
        yield f"floor: {clip:g} is read as zero, since it is scattered far below all other values"
    if any(each.denoised for each in decoders):
        yield "negative values: dark ground where they are many, as after noise subtraction"


def _content(pixels: Pixels) -> Any:
    """What tells an object's pixels from others in any process. A reader must be read for it."""
    if isinstance(pixels, Mosaic):
        return [(scene.box, _content(scene.band.pixels)) for scene in pixels.index.scenes]
    if not isinstance(pixels, FilePixels):
        return pixels
    return [tokenize(pixels[box.slices]) for box in Tiling(pixels.shape, 2048)]


def _files_digest(file: Location) -> str:
    """A digest of the names, sizes and versions of a file or of a store's files.

    It is part of the output format. A sum needs no order, and so no list of a store's chunks.
    The statistics that a GIS leaves in a store when it shows it do not count.
    """
    entries = file.walk() if file.is_folder() else filter(None, [file.entry()])
    lines = (f"{e.name} {e.size} {e.version}" for e in entries if not e.name.endswith(".aux.xml"))
    total = sum(int.from_bytes(hashlib.sha256(os.fsencode(line)).digest()) for line in lines)
    return f"{total % 2**64:016x}"


def _digest(parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=float).encode()).hexdigest()[:16]
