"""Splits the user's inputs along one dimension, such as time, into images of their own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saredge.core.labels import label_of, span
from saredge.errors import InputError
from saredge.geo.cf import dates
from saredge.geo.grid import Grid
from saredge.inputs.dates import date_in, date_of_file, passes
from saredge.inputs.formats.backscatter import BackscatterChoice
from saredge.inputs.formats.dispatch import is_path, lasting_name, open_sources
from saredge.inputs.formats.source import Plane, Source, listed
from saredge.inputs.image import Image, open_image
from saredge.settings.inputs import InputSettings

_TIME = ("time", "date")
"""The dimensions that dated files and bands stand along."""
_PERIOD = re.compile(r"(19|20)\d\d(-\d\d){0,2}(T[\d:.]+| [\d:.]+)?")
"""A word of `band` that chooses dates, where the others choose bands within each."""


@dataclass(frozen=True)
class Part:
    """What one input holds of one step."""

    item: Any
    """The input as it was given."""
    sources: tuple[Source, ...]
    """Its sources, with the planes of this step alone."""
    whole: bool
    """Whether it is a file that holds no other step."""


@dataclass(frozen=True)
class Step:
    """One date of a stack, or one place along any other dimension."""

    dim: str
    value: Any
    parts: tuple[Part, ...]

    @property
    def label(self) -> str:
        return label_of(self.value)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The paths that hold it: none if any input is an object in memory."""
        items = [part.item for part in self.parts]
        return tuple(map(lasting_name, items)) if all(map(is_path, items)) else ()

    @property
    def paths(self) -> tuple[str, ...]:
        """Everything that is read."""
        files = (file for part in self.parts for source in part.sources for file in source.files)
        return tuple(dict.fromkeys([*self.inputs, *map(str, files)]))

    def open(self, settings: InputSettings, grid: Grid | None = None) -> Image:
        """The image, just as if it had been given alone. It must lie on `grid`."""
        items = [each for p in self.parts for each in ([p.item] if p.whole else p.sources)]
        dated = isinstance(self.value, np.datetime64)
        bands = tuple(w for w in settings.band or () if not (dated and _PERIOD.fullmatch(w)))
        try:
            image = open_image(items, settings.model_copy(update={"band": bands or None}))
        except InputError as error:
            raise InputError(f"{self.dim} {self.label}: {error}") from None
        if grid and (difference := grid.difference(image.grid)):
            raise InputError(
                f"{self.dim} {self.label} lies on another grid than the rest of the stack "
                f"({difference}): bring all to one extent, as gdalwarp -te does, "
                "or give each an output of its own"
            )
        return replace(image, inputs=self.inputs)


def split(inputs: Any, dim: str, settings: InputSettings) -> list[Step]:
    """The steps along `dim`, with dates in order. No pixel is read."""
    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not items:
        raise InputError("no input was given")
    opened = [_opened(item, settings) for item in items]
    places = [[list(_places(source, dim)) for source in sources] for sources in opened]
    named = (v for item in places for source in item for v, by_name in source if by_name)
    starts = passes(named)
    found: dict[str, tuple[Any, list[Part]]] = {}
    for item, sources, own in zip(items, opened, places, strict=True):
        values = [[starts[v] if by_name else v for v, by_name in source] for source in own]
        for value, part in _parts(item, sources, values):
            found.setdefault(label_of(value), (value, []))[1].append(part)
    steps = [Step(dim, value, tuple(parts)) for value, parts in found.values()]
    dated = [isinstance(step.value, np.datetime64) for step in steps]
    if any(dated) and not all(dated):
        raise InputError(f"only some of the inputs have dates along {dim}")
    return _chosen(sorted(steps, key=lambda step: step.value), settings) if all(dated) else steps


def _opened(item: Any, settings: InputSettings) -> list[Source]:
    """An input's sources. The first names the variables that were passed over."""
    first, *others = open_sources(item, choose := BackscatterChoice(settings.variable))
    return [replace(first, left_out=(*first.left_out, *choose.left_out)), *others]


def _chosen(steps: list[Step], settings: InputSettings) -> list[Step]:
    """The dates that fall in the years, months or days that `band` names, or else all."""
    periods = tuple(w.replace(" ", "T") for w in settings.band or () if _PERIOD.fullmatch(w))
    times = [str(np.datetime_as_string(step.value, "ns")) for step in steps]
    for period in periods:
        if not any(time.startswith(period) for time in times):
            labels = span([step.label for step in steps])
            raise InputError(f"no date of the input falls in {period}: it has {labels}")
    return [s for s, time in zip(steps, times, strict=True) if time.startswith(periods or "")]


def _parts(
    item: Any, sources: Sequence[Source], values: Sequence[Sequence[Any]]
) -> Iterator[tuple[Any, Part]]:
    """Cut one input by the value of each of its planes."""
    firsts: dict[str, Any] = {}
    planes: dict[str, dict[int, list[Plane]]] = {}
    for number, source in enumerate(sources):
        for plane, value in zip(source.planes, values[number], strict=True):
            firsts.setdefault(label := label_of(value), value)
            planes.setdefault(label, {}).setdefault(number, []).append(plane)
    for label, held in planes.items():
        cut = tuple(replace(sources[number], planes=tuple(held[number])) for number in held)
        cube = any(isinstance(v, np.datetime64) for v in cut[0].planes[0].coords.values())
        yield firsts[label], Part(item, cut, is_path(item) and len(planes) == 1 and not cube)


def _places(source: Source, dim: str) -> Iterator[tuple[Any, bool]]:
    """Each plane's value along `dim`, and whether it was read from a name or a tag."""
    scalar = source.grid.coords.get(dim)
    for plane in source.planes:
        if dim in plane.coords:
            yield _checked(plane.coords[dim], source, dim), False
        elif scalar is not None and not scalar.ndim:
            value = dates(scalar)
            yield (
                _checked(value[()] if value.dtype.kind == "M" else value.item(), source, dim),
                False,
            )
        else:
            yield _named_date(source, plane, dim), True


def _checked(value: Any, source: Source, dim: str) -> Any:
    if value != value:
        raise InputError(f"a step of {source.name} has no {dim}: give it one, or drop it")
    return value


def _named_date(source: Source, plane: Plane, dim: str) -> np.datetime64:
    timed = any(isinstance(value, np.datetime64) for value in plane.coords.values())
    if dim not in _TIME or timed or plane.coords.keys() & {*_TIME}:
        others = listed([*plane.coords, "rows"])
        raise InputError(f"{source.name} has no dimension {dim!r}, only {others} and columns")
    of_band = date_in(plane.name)
    of_file = date_of_file(source.name, source.attrs)
    if (date := of_band if of_band is not None else of_file) is None:
        raise InputError(
            f"{source.name} has no dimension {dim!r}, and no date in its name or tags: "
            "give it a coordinate, or a name such as 20211119-VV.tif"
        )
    return date
