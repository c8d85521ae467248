"""The user's inputs as one scene of aligned bands."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from posixpath import basename
from typing import Any

import numpy as np

from saredge.errors import InputError, RunError
from saredge.io.formats import is_path, open_sources
from saredge.io.grid import Grid
from saredge.io.labelled import is_lazy
from saredge.io.masks import open_mask, own_areas
from saredge.io.radiometry import Area, Decoder
from saredge.io.source import Plane, Source, choose_variables, is_auxiliary, listed
from saredge.io.survey import Survey
from saredge.io.units import Units, decide
from saredge.locations import Location
from saredge.scene import Band, Scene
from saredge.settings.inputs import InputSettings


@dataclass(frozen=True)
class Image:
    """An opened input."""

    scene: Scene
    grid: Grid
    paths: tuple[str, ...]
    """Everything that is read: the inputs first, then a VRT's sources and the mask."""
    notes: tuple[str, ...]
    """How it is read, in lines for the user."""
    files: tuple[Location, ...]

    @property
    def lazy(self) -> bool:
        return any(is_lazy(band.pixels) for band in self.scene.bands)

    @property
    def reading(self) -> dict[str, Any]:
        bands = self.scene.bands
        return {"bands": [b.name for b in bands], "units": [b.radiometry.units for b in bands]}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """JSON values that change when the input does: files count by size and time of writing."""
        files = {str(file): _digest(_versions(file)) for file in self.files}
        decoders = (replace(band.radiometry, areas=()) for band in self.scene.bands)  # type: ignore[type-var]
        grid = self.grid.shape, self.grid.transform, self.grid.gcps, self.grid.crs
        identity = {"files": files, "grid": _digest(grid), "values": _digest(decoders)}
        held = [b.pixels for b in self.scene.bands if not hasattr(b.pixels, "reader")]
        if held or not files:
            from dask.base import tokenize

            identity["pixels"] = tokenize([band.pixels for band in self.scene.bands])
        return identity | self.reading


def open_image(inputs: Any, settings: InputSettings | None = None) -> Image:
    """Open a path, URL, array or xarray object, or a list of them that share a grid."""
    settings = settings or InputSettings()
    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not items:
        raise InputError("no input was given")
    choose = choose_variables(settings.variable)
    sources = [source for item in items for source in open_sources(item, choose)]
    grid = _common_grid(sources)
    planes, notes = _choose_bands(_named_planes(sources), settings.band)
    if settings.nodata is not None:
        planes = [replace(plane, fills=(*plane.fills, settings.nodata)) for plane in planes]
    areas, mask_files = open_mask(settings.mask, grid) if settings.mask else ((), ())
    files = tuple(dict.fromkeys([*(f for source in sources for f in source.files), *mask_files]))
    try:
        bands, units = _bands(planes, settings.units, areas)
    except RunError as error:
        if any(file.remote for file in files):
            raise
        raise InputError(str(error)) from None
    named = [Location.parse(item) for item in items if is_path(item)]
    paths = tuple(dict.fromkeys(map(str, [*named, *files])))
    return Image(Scene(bands), grid, paths, (*notes, *_describe(bands, units)), files)


def _common_grid(sources: Sequence[Source]) -> Grid:
    """That of the first input with georeferencing."""
    located = (source for source in sources if source.grid.transform or source.grid.gcps)
    leader = next(located, sources[0])
    for source in sources:
        if difference := leader.grid.difference(source.grid):
            raise InputError(
                f"{leader.name} and {source.name} are on different grids ({difference}): "
                "warp them to one grid to fuse them, or join neighbouring scenes in a VRT"
            )
    return leader.grid


def _named_planes(sources: Sequence[Source]) -> list[Plane]:
    """Where there are several inputs, a band's name starts with its input's."""
    if len(sources) == 1:
        return list(sources[0].planes)
    names = [basename(source.name) for source in sources]
    if len(set(names)) < len(names):
        names = [source.name for source in sources]
    return [
        replace(plane, name=f"{name} {plane.name}" if len(source.planes) > 1 else name)
        for name, source in zip(names, sources, strict=True)
        for plane in source.planes
    ]


def _choose_bands(
    planes: Sequence[Plane], wanted: Sequence[str] | None
) -> tuple[list[Plane], list[str]]:
    if wanted:
        numbers = dict.fromkeys(number for word in wanted for number in _find_band(planes, word))
        return [planes[number] for number in numbers], []
    aside = [p for p in planes if p.labels and is_auxiliary(p.name.rpartition(" ")[2])]
    aside = [p for p in aside if any(map(is_auxiliary, p.labels))]
    if not 0 < len(aside) < len(planes):
        return list(planes), []
    kept = [plane for plane in planes if not any(plane is other for other in aside)]
    return kept, [f"left out: {listed([plane.name for plane in aside])} (--band takes any band)"]


def _find_band(planes: Sequence[Plane], word: str) -> list[int]:
    """By number, else by whole name, else by part of a name, such as VH or a date."""
    if word.isdecimal() and 1 <= int(word) <= len(planes):
        return [int(word) - 1]
    names = [plane.name.lower() for plane in planes]
    found = [number for number, name in enumerate(names) if name == word.lower()]
    if not found and not (word.isdecimal() and len(word) < 4):
        found = [number for number, name in enumerate(names) if word.lower() in name]
    if not found:
        raise InputError(
            f"there is no band {word!r}: give a number from 1 to {len(planes)} "
            f"or a name ({listed([plane.name for plane in planes])})"
        )
    return found


def _bands(
    planes: Sequence[Plane], given: str | None, areas: tuple[Area, ...]
) -> tuple[tuple[Band, ...], list[Units]]:
    surveys = [Survey.of(plane) for plane in planes]
    units = decide(planes, [survey.looks for survey in surveys], given)
    bands = []
    for plane, survey, kind in zip(planes, surveys, units, strict=True):
        decoder = Decoder(kind.name, plane.fills, float(plane.scale), float(plane.offset))
        decoder = replace(decoder, floor=survey.floor(decoder), areas=own_areas(plane) + areas)
        bands.append(Band(plane.name, plane.pixels, decoder, plane.chunks))
    return tuple(bands), units


def _describe(bands: Sequence[Band], units: Sequence[Units]) -> Iterable[str]:
    if len(bands) > 1:
        yield f"fused {len(bands)} bands: {listed([band.name for band in bands], 6)}"
    reasons = {kind.name: kind.reason for kind in reversed(units)}
    for name, reason in sorted(reasons.items()):
        yield f"units: {'dB' if name == 'db' else name}, from {reason}"
    if any(band.radiometry.reach and band.radiometry.units != "db" for band in bands):
        yield "zeros: dark ground where scattered, nodata where they form a border or a solid area"


def _versions(file: Location) -> list[Any]:
    return sorted(file.walk()) if file.is_folder() else [file.entry()]


def _digest(parts: Iterable[Any]) -> str:
    with np.printoptions(legacy="1.25"):
        return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]
