"""A Zarr output in the making: its chunks, and the records that say which of them count."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from saredge import io
from saredge.detectors.base import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.errors import RunError
from saredge.geometry import Tiling
from saredge.locations import Location
from saredge.store import layout, records
from saredge.store.lock import Claim
from saredge.store.provenance import Record
from saredge_kernels.arrays import Floats
from saredge_kernels.codes import NODATA

BOOKS = ".saredge"
"""The folder of records inside an unfinished group. It goes when the group is complete."""


class Counts(NamedTuple):
    """Pixels of a tile."""

    edges: int
    nodata: int


def create(group: Location, grid: io.Grid, record: Record) -> None:
    """Start afresh."""
    (group / BOOKS).delete()
    remove_arrays(group, layout.read_record(group))
    for name in layout.ROOT_FILES[::-1]:
        (group / name).delete()
    try:
        written = layout.create(group, grid, record)
    except BaseException:
        if not (group.remote or group.children()):  # without a record, it would pass for a user's
            group.delete()
        raise
    for key in () if group.remote else written:
        flush(group.path / key)
    (group / BOOKS / "started").write_bytes(b"")


def remove_arrays(group: Location, record: Record | None) -> None:
    """Delete the arrays that saredge wrote, and nothing that a user put beside them."""
    for name in set(group.children()) & set(record["arrays"] if record else ()):
        (group / name).delete()


def flush(path: Path) -> None:
    """Wait until a file is on the disk. A pre-empted machine loses what is only in its cache."""
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def started(group: Location) -> bool:
    """Whether the group's metadata is whole, so that its tile records can be trusted."""
    return (group / BOOKS / "started").entry() is not None


def recorded(group: Location) -> list[tuple[int, int]]:
    """The strip and column of each tile that has had its first pass."""
    names = (name.partition("_") for name in (group / BOOKS / "tiles").children())
    return [(int(s), int(c)) for s, _, c in names if s.isdecimal() and c.isdecimal()]


@dataclass(frozen=True)
class Workspace:
    """The ledger of a run. A tile's record is written after its chunks, and holds their CRCs."""

    group: Location
    tiling: Tiling
    names: tuple[str, ...]
    zarr_format: int
    claim: Claim

    def check(self) -> None:
        self.claim.check()

    def save_tile(self, place: tuple[int, int], layers: Layers, seams: dict[Sweep, Seam]) -> None:
        shape = layout.chunk_shape(self.tiling)
        chunks = {n: layout.encode_chunk(layers[n], shape) for n in self.names if layers}
        header = {
            "counts": _count(layers, self.tiling.box(*place).size),
            "crcs": {name: zlib.crc32(chunk) for name, chunk in chunks.items()},
        }
        self.check()
        for name, chunk in chunks.items():
            self._chunk(name, place).write_bytes(chunk)
        frames = (frame for sweep in SWEEPS if seams for frame in seams[sweep])
        records.write(self._tile(place), header, [side for frame in frames for side in frame])

    def seams(self, place: tuple[int, int]) -> dict[Sweep, Seam]:
        frames = _frames(self._record(place)[1])
        seams = map(Seam, frames[::2], frames[1::2])
        return dict(zip(SWEEPS, seams, strict=False))

    def close_strip(self, strip: int) -> Counts:
        """Count a strip's pixels, and make its chunks outlast a power cut."""
        counts = []
        for place in ((strip, column) for column in range(self.tiling.columns)):
            header = self._record(place)[0]
            counts.append(header["counts"])
            for name in () if self.group.remote else header["crcs"]:
                flush(self._chunk(name, place).path)
        return Counts(*map(sum, zip(*counts, strict=True)))

    def intact(self, places: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """The tiles whose record can be read, and whose chunks are those that it describes."""
        return list(filter(self._is_intact, places))

    def _is_intact(self, place: tuple[int, int]) -> bool:
        record = records.read(self._tile(place))
        try:
            return record is not None and all(
                zlib.crc32(self._chunk(name, place).read_bytes()) == crc
                for name, crc in record[0]["crcs"].items()
            )
        except FileNotFoundError:
            return False

    def save_link(
        self, sweep: Sweep, strip: int, row: dict[int, Floats], repairs: dict[int, Frame]
    ) -> None:
        self.check()
        sides = [side for frame in repairs.values() for side in frame]
        records.write(self._link(sweep, strip), [list(row), list(repairs)], [*row.values(), *sides])

    def link(self, sweep: Sweep, strip: int) -> tuple[dict[int, Floats], dict[int, Frame]] | None:
        if (record := records.read(self._link(sweep, strip))) is None:
            return None
        (columns, repaired), arrays = record
        frames = _frames(arrays[len(columns) :])
        return dict(zip(columns, arrays, strict=False)), dict(zip(repaired, frames, strict=True))

    def forget_links(self) -> None:
        """Links name the tiles that guessed wrong, so they lapse when a tile guesses anew."""
        (self.group / BOOKS / "links").delete()

    def finish(self, counts: Counts) -> None:
        """Mark the group complete, and drop the records and the drafts of killed writers."""
        self.check()
        if not self.group.remote:
            self._drop_drafts()
        layout.amend(self.group, {"complete": True, "pixels": counts._asdict()})
        for name in () if self.group.remote else layout.ROOT_FILES:
            flush(self.group.path / name)
        (self.group / BOOKS).delete()

    def abandon(self) -> None:
        """Make the next run start afresh."""
        self.check()
        (self.group / BOOKS / "started").delete()

    def _drop_drafts(self) -> None:
        root = self.group.path
        for draft in root.glob(".*.partial"):
            draft.unlink(missing_ok=True)
        for array in (layout.read_record(self.group) or {}).get("arrays", ()):
            for draft in (root / array).rglob(".*.partial"):
                draft.unlink(missing_ok=True)

    def _record(self, place: tuple[int, int]) -> tuple[dict[str, Any], list[Floats]]:
        if (record := records.read(self._tile(place))) is None:
            raise RunError(f"{self._tile(place)} was damaged or removed during the run")
        return record

    def _chunk(self, name: str, place: tuple[int, int]) -> Location:
        return self.group / layout.chunk_key(self.zarr_format, name, *place)

    def _tile(self, place: tuple[int, int]) -> Location:
        return self.group / f"{BOOKS}/tiles/{place[0]}_{place[1]}"

    def _link(self, sweep: Sweep, strip: int) -> Location:
        return self.group / f"{BOOKS}/links/{sweep}_{strip}"


def _frames(sides: list[Floats]) -> list[Frame]:
    return list(map(Frame, sides[::3], sides[1::3], sides[2::3]))


def _count(layers: Layers, size: int) -> Counts:
    if not layers:
        return Counts(0, size)
    edges = int(np.count_nonzero(layers["edges"] == 1))
    return Counts(edges, int(np.count_nonzero(layers["edges"] == NODATA)))
