"""Finds a job's scenes, on disk or on S3."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from saredge.errors import InputError
from saredge.outputs.targets import output_at
from saredge.settings.files import expanded
from saredge.storage.location import Location

NAME = "{name}"
_WILDCARD = re.compile(r"(\{name\}|\*|\?|\[!?.[^\]]*\])")


@dataclass(frozen=True)
class PathPattern:
    """A path with wildcards or `{name}` in it. Those in the name of `root` are only text."""

    root: Location
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, folder: Location) -> "PathPattern":
        """Read a pattern. A relative one starts from `folder`."""
        if "://" in (text := expanded(text)):
            scheme, _, bucket, *parts = text.split("/")
            Location.parse(text)
            return cls(Location.parse(f"{scheme}//{bucket}"), tuple(filter(None, parts)))
        path = PurePath(text)
        if path.is_absolute() or text.startswith("~"):
            return cls(Location.parse(path.parts[0]), path.parts[1:])
        return cls(folder, path.parts)

    def __str__(self) -> str:
        return str(self.filled(NAME))

    @property
    def plain(self) -> bool:
        return not any(map(_WILDCARD.search, self.parts))

    @property
    def named(self) -> bool:
        return any(NAME in part for part in self.parts)

    def filled(self, name: str) -> Location:
        return _tidy(self.root / "/".join(self.parts).replace(NAME, name))

    def describes(self, location: Location) -> bool:
        """Whether some name fills this pattern to give the location."""
        pieces = map(re.escape, str(self.filled("\0")).split("\0"))
        return re.fullmatch("[^/]+".join(pieces), str(location)) is not None

    def matches(self, name: str | None = None) -> Iterator[tuple[Location, str | None]]:
        """Each match in order, with what stood for `{name}`. A plain path matches itself."""
        if self.plain:
            return iter([(self.filled(""), None)])
        return _descend(self.root, self.parts, name)


def _descend(
    here: Location, parts: Sequence[str], name: str | None
) -> Iterator[tuple[Location, str | None]]:
    if not parts:
        if here.exists():
            yield _tidy(here), name
    elif not _WILDCARD.search(parts[0]):
        yield from _descend(here / parts[0], parts[1:], name)
    elif parts[0] == "**":
        yield from _descend(here, parts[1:], name)
        for child in (here / child for child in here.children() if not child.startswith(".")):
            if child.suffix != ".zarr" and (child.remote or not child.path.is_symlink()):
                yield from _descend(child, parts, name)
    else:
        expression = _expression(parts[0], name)
        for entry in here.children():
            if entry == parts[0]:
                yield from _descend(here / entry, parts[1:], name)
            elif match := expression.fullmatch(entry):
                yield from _descend(here / entry, parts[1:], match.groupdict().get("name", name))


def _expression(part: str, name: str | None) -> re.Pattern[str]:
    """One part of a pattern as a regex. As in a shell, no wildcard matches a leading dot."""
    pieces = [] if part.startswith(".") else [r"(?!\.)"]
    stand_in = "(?P<name>.+)" if name is None else re.escape(name)
    for piece in _WILDCARD.split(part):
        if piece == NAME:
            pieces.append(stand_in)
            stand_in = "(?P=name)" if name is None else stand_in
        else:
            pieces.append(".*?" if piece == "*" else fnmatch.translate(piece)[: -len(r"\Z")])
    return re.compile("".join(pieces))


def _tidy(location: Location) -> Location:
    return replace(location, text=Location.parse(location.text).text)


@dataclass(frozen=True)
class Task:
    """One scene of a batch."""

    name: str
    inputs: tuple[Location, ...]
    outputs: Mapping[str, Location]
    missing: tuple[Location, ...] = ()
    """Patterns that matched for other scenes' names only."""


def find_scenes(
    inputs: Sequence[PathPattern], outputs: Mapping[str, PathPattern], stacked: bool = False
) -> list[Task]:
    """List a job's scenes: one for each match, but matches that share a `{name}` are fused.

    Plain paths that lead to one raster are fused too, as they are by `saredge detect`. All the
    matches that lead to one `stacked` raster are its dates.
    """
    raster = next(iter(outputs.values()))
    if not raster.named and all(pattern.plain for pattern in inputs):
        name = PurePath(raster.filled("").name).stem
        return [Task(name, tuple(p.filled(name) for p in inputs), _filled(outputs, name))]
    found: dict[str, dict[Location, PathPattern]] = {}
    for pattern in inputs:
        for location, captured in pattern.matches():
            name = captured or PurePath(location.name).stem
            if not _is_output(location, name, outputs):
                found.setdefault(name, {})[location] = pattern
    if not found:
        raise InputError(f"no file matches {' or '.join(map(str, inputs))}")
    if stacked and not raster.named:
        name = PurePath(raster.filled("").name).stem
        tasks = [_task(each, found[each], inputs, outputs, True) for each in sorted(found)]
        files = tuple(file for task in tasks for file in task.inputs)
        missing = tuple(file for task in tasks for file in task.missing)
        return [Task(name, files, _filled(outputs, name), missing)]
    for pattern in outputs.values():
        if len(found) > 1 and not pattern.named:
            raise InputError(f"{len(found)} scenes would share {pattern}: put {NAME} in it")
    return [_task(name, found[name], inputs, outputs) for name in sorted(found)]


def _is_output(location: Location, name: str, outputs: Mapping[str, PathPattern]) -> bool:
    """Whether a match is one of the job's outputs, and no user's raster that is named like one."""
    for pattern in outputs.values():
        if pattern.describes(location) and location.suffix in (".zarr", ".tif", ".tiff"):
            # An output with no {name} must not return as a date of its own stack.
            another = not pattern.named or pattern.filled(name) != location
            return another and bool(output_at(location).record())
    return any(pattern.describes(location) for pattern in outputs.values())


def _task(
    name: str,
    files: Mapping[Location, PathPattern],
    inputs: Sequence[PathPattern],
    outputs: Mapping[str, PathPattern],
    gathered: bool = False,
) -> Task:
    fused = all(pattern.named for pattern in files.values())
    if len(files) > 1 and not (fused or gathered):
        raise InputError(
            f"{' and '.join(map(str, files))} are all named {name!r}: "
            f"mark the part of the path that names a scene, as in 'scenes/{NAME}/vv.tif'"
        )
    absent = [p for p in inputs if fused and p.named and next(p.matches(name), None) is None]
    return Task(name, tuple(files), _filled(outputs, name), tuple(p.filled(name) for p in absent))


def _filled(outputs: Mapping[str, PathPattern], name: str) -> dict[str, Location]:
    return {command: pattern.filled(name) for command, pattern in outputs.items()}
