"""Knows a step of a stack again, even after the cube that holds it has gained others.

A `stamp` is quick, and changes with the files or chunks that hold the step. Where those hold
other steps too, a digest of the `pixels` decides once the stamp has changed.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from saredge.core.geometry import Tiling
from saredge.core.scene import read_windows
from saredge.inputs.formats.array_reader import ArrayReader
from saredge.inputs.formats.source import Plane, Source
from saredge.inputs.steps import Step
from saredge.storage.location import Entry, Location

Identity = dict[str, str | None]
_CHUNK = re.compile(r"(c[./])?\d+([./]\d+)*")


class Identities:
    """The identities of steps at one moment. Each file is listed, and each step read, once."""

    def __init__(self) -> None:
        self._listings: dict[tuple[Location, int | None], dict[int | None, list[Entry]]] = {}
        self._pixels: dict[str, str] = {}

    def of(self, step: Step) -> Identity:
        alone = all(part.whole for part in step.parts)
        return {"stamp": self._stamp(step), "pixels": None if alone else self._digest(step)}

    def same(self, step: Step, former: Mapping[str, Any]) -> bool:
        if former["stamp"] and former["stamp"] == self._stamp(step):
            return True
        return bool(former["pixels"]) and former["pixels"] == self._digest(step)

    def rewritten(self, step: Step, former: Mapping[str, Any]) -> bool:
        """Whether its files have changed, and its pixels too. Objects in memory are not read."""
        return bool(former["stamp"]) and not self.same(step, former)

    def _stamp(self, step: Step) -> str | None:
        stamps = [
            (_meaning(source, plane), self._held(source, plane, step.dim))
            for part in step.parts
            for source in part.sources
            for plane in source.planes
        ]
        return _hashed(stamps) if all(held for _, held in stamps) else None

    def _held(self, source: Source, plane: Plane, dim: str) -> Any:
        """What holds a plane: files, some chunks of a Zarr array, or a Dask array's name."""
        if not source.files:
            return plane.pixels.name if hasattr(plane.pixels, "dask") else None  # type: ignore[attr-defined]
        reader, number = (getattr(plane.pixels, name, None) for name in ("reader", "plane"))
        axis = chunk = None
        if isinstance(reader, ArrayReader) and dim in reader.variable.dims:
            stored, variable = reader.variable.encoding.get("array"), reader.variable
            if stored and source.files[0].suffix != ".zip":
                axis = variable.dims.index(dim)
                depth = (stored.array.shards or stored.array.chunks)[axis]
                chunk = reader.place(number or 0)[list(reader.bands).index(axis)] // depth
        return [number, *((str(file), self._listed(file, axis)[chunk]) for file in source.files)]

    def _listed(self, file: Location, axis: int | None) -> dict[int | None, list[Entry]]:
        """A file's or folder's entries, by their chunk's place along `axis` if there is one."""
        if (file, axis) not in self._listings:
            found = self._listings[file, axis] = defaultdict(list)
            for entry in sorted(file.walk() if file.is_folder() else filter(None, [file.entry()])):
                if axis is not None and _CHUNK.fullmatch(entry.name):
                    found[int(re.findall(r"\d+", entry.name)[axis])].append(entry)
                elif not entry.name.endswith(".aux.xml"):
                    found[None].append(entry)
        return self._listings[file, axis]

    def _digest(self, step: Step) -> str:
        if step.label not in self._pixels:
            digest = hashlib.sha256()
            for source in (source for part in step.parts for source in part.sources):
                for plane in source.planes:
                    digest.update(_hashed(_meaning(source, plane)).encode())
                    for pixels in (p for p in (plane.pixels, plane.valid) if p is not None):
                        for window in read_windows(pixels, Tiling(source.grid.shape, 2048)):
                            digest.update(np.ascontiguousarray(window).view(np.uint8).data)
            self._pixels[step.label] = digest.hexdigest()[:16]
        return self._pixels[step.label]


def _meaning(source: Source, plane: Plane) -> Any:
    """All but the pixels that decides how a plane is read."""
    grid, units = source.grid, plane.labels[:1]
    place = grid.shape, grid.transform, grid.gcps
    return place, str(plane.pixels.dtype), plane.fills, plane.scale, plane.offset, units


def _hashed(parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=float).encode()).hexdigest()[:16]
