"""What every format gives once opened, before any band is chosen or decoded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import compress
from typing import Any

from saredge.core.geometry import Shape
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.formats.layer_names import auxiliary
from saredge.storage.location import Location


@dataclass(frozen=True)
class Plane:
    """One stored band, with what its metadata says about the values."""

    name: str
    pixels: Pixels
    chunks: Shape
    fills: tuple[float, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    labels: tuple[str, ...] = ()
    """Texts that may name the units, the most telling first."""
    valid: Pixels | None = None
    """A mask or alpha band: 0 marks nodata."""
    origin: str = ""
    """The name of its file or variable."""
    source: int = 0
    """The number of that file or variable among all that are opened together."""
    coords: Mapping[str, Any] = field(default_factory=dict)
    """Its place along each dimension besides rows and columns, such as a date."""


@dataclass(frozen=True)
class Source:
    """One raster, or one variable of a store."""

    name: str
    planes: tuple[Plane, ...]
    grid: Grid
    files: tuple[Location, ...] = ()
    """The files or folders that hold the pixels."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """The attributes of the file, or of the group that holds the variable."""
    left_out: tuple[str, ...] = ()
    """Images in the same file that are not among the planes."""


VariableChooser = Callable[[str, Mapping[str, int]], Sequence[str]]
"""Given a container's name and its variables' plane sizes, says which variables to open."""


def choose_variables(patterns: Sequence[str] | None) -> VariableChooser:
    """Takes the variables that the patterns match, or else the only one that can be the image."""

    def choose(container: str, sizes: Mapping[str, int]) -> list[str]:
        if not sizes:
            raise InputError(f"{container} holds no numeric array of two or more dimensions")
        if patterns:
            found = (name for p in patterns for name in _matching(p, list(sizes), container))
            return list(dict.fromkeys(found))
        aside = set(compress(sizes, auxiliary(list(sizes))))
        names = [name for name in largest(sizes) if name not in aside] or largest(sizes)
        if len(names) > 1:
            raise InputError(
                f"several variables of {container} could be the image: {listed(names)}; "
                "give a file or array that holds one alone"
            )
        return names

    return choose


def largest(sizes: Mapping[str, int]) -> list[str]:
    """The names of the large arrays: overviews and annotation grids have a quarter or less."""
    least = 0.3 * max(sizes.values(), default=0)
    return [name for name, size in sizes.items() if size >= least]


def listed(names: Sequence[str], most: int = 24) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _matching(pattern: str, names: Sequence[str], container: str) -> list[str]:
    if (pattern := pattern.strip("/")) in names:
        return [pattern]
    found = [name for name in names if fnmatchcase(f"/{name}".lower(), f"*/{pattern}".lower())]
    if not found:
        raise InputError(f"{container} has no variable {pattern!r}: it has {listed(names)}")
    return found
