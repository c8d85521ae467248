"""A Zarr output in the making: its chunks, and the records that say which of them count."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from saredge.core.detector import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.core.geometry import TileIndex, Tiling
from saredge.core.layers import LAYERS
from saredge.core.scene import Raw
from saredge.errors import RunError
from saredge.geo.grid import Grid
from saredge.outputs import integrity, records, zarr_group
from saredge.outputs.integrity import Inventory, fingerprint
from saredge.outputs.provenance import Record
from saredge.storage.location import Location
from saredge.storage.lock import LockToken
from saredge_kernels.arrays import Floats

CHECKPOINTS = ".saredge"
"""The folder of records inside an unfinished group. It goes when the group is complete."""


class Counts(NamedTuple):
    """How many pixels are edges, and how many nodata."""

    edges: int
    nodata: int


def create(group: Location, grid: Grid, record: Record) -> None:
    """Replace whatever saredge wrote in a group by empty layers, ready for the first tile."""
    (group / CHECKPOINTS).delete()
    remove_arrays(group, zarr_group.read_record(group))
    for name in zarr_group.ROOT_FILES[::-1]:
        (group / name).delete()
    try:
        written = zarr_group.create(group, grid, record)
    except BaseException:
        if not (group.remote or group.children()):  # without a record, it would pass for a user's
            group.delete()
        raise
    for key in () if group.remote else written:
        flush(group.path / key)
    records.write(
        group / CHECKPOINTS / "started",
        {key: fingerprint(written[key]) for key in written if "/" in key},
    )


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
    return (group / CHECKPOINTS / "started").entry() is not None


def folder_of(group: Location, step: int | None) -> Location:
    """Where the records of an image lie, or those of the step at this position in a stack."""
    return group / (CHECKPOINTS if step is None else f"{CHECKPOINTS}/steps/{step}")


def begun(group: Location) -> int:
    """How many tiles have had their first pass."""
    return max(len(_recorded(group / CHECKPOINTS / kind)) for kind in ("tiles", "parts"))


def _recorded(folder: Location) -> list[TileIndex]:
    """The strip and column of each tile that has a record in a folder."""
    names = (name.partition("_") for name in folder.children())
    return [(int(s), int(c)) for s, _, c in names if s.isdecimal() and c.isdecimal()]


@dataclass(frozen=True)
class StoredCheckpoints:
    """Checkpoints inside the output. A tile's record follows its chunks, with their CRCs."""

    group: Location
    tiling: Tiling
    names: tuple[str, ...]
    zarr_format: int
    token: LockToken
    step: int | None = None
    """The image's position in a stack."""
    portable = True

    @property
    def folder(self) -> Location:
        return folder_of(self.group, self.step)

    def check(self) -> None:
        self.token.check()

    def save_tile(self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]) -> None:
        shape = zarr_group.chunk_shape(self.tiling)
        place = index if self.step is None else (self.step, *index)
        keys = {n: zarr_group.chunk_key(self.zarr_format, n, *place) for n in self.names if layers}
        chunks = {
            key: zarr_group.encode_chunk(name, layers[name], shape) for name, key in keys.items()
        }
        header = {
            "counts": _count(layers, self.tiling.box(*index).size),
            "chunks": {key: fingerprint(chunk) for key, chunk in chunks.items()},
        }
        self.check()
        for key, chunk in chunks.items():
            (self.group / key).write_bytes(chunk)
        frames = (frame for sweep in SWEEPS if seams for frame in seams[sweep])
        records.write(self._tile(index), header, [side for frame in frames for side in frame])

    def seams(self, index: TileIndex) -> dict[Sweep, Seam]:
        frames = _frames(self._record(index)[1])
        seams = map(Seam, frames[::2], frames[1::2])
        return dict(zip(SWEEPS, seams, strict=False))

    def save_part(self, index: TileIndex, arrays: Mapping[str, Raw]) -> None:
        self.check()
        records.write(self._tile(index, "parts"), list(arrays), list(arrays.values()))

    def part(self, index: TileIndex) -> dict[str, Raw] | None:
        record = records.read(self._tile(index, "parts"))
        return None if record is None else dict(zip(*record, strict=True))

    def parts(self) -> list[TileIndex]:
        return _recorded(self.folder / "parts")

    def tiles(self) -> list[TileIndex]:
        return _recorded(self.folder / "tiles")

    def close_strip(self, strip: int) -> tuple[Counts, Inventory]:
        """Count a strip's pixels, list its chunks, and make them outlast a power cut."""
        counts = []
        chunks: Inventory = {}
        for index in ((strip, column) for column in range(self.tiling.columns)):
            header = self._record(index)[0]
            counts.append(header["counts"])
            chunks |= header["chunks"]
        for key in () if self.group.remote else chunks:
            flush(self.group.path / key)
        return Counts(*map(sum, zip(*counts, strict=True))), chunks

    def write_inventories(self, chunks: Inventory) -> None:
        """List every file in the group's inventories, and fail if one was lost during the run."""
        self.check()
        metadata = records.read(self.group / CHECKPOINTS / "started")
        inventory = chunks | (metadata[0] if metadata else {})
        lost = [k for k in integrity.absent(self.group, inventory) if not k.endswith(".aux.xml")]
        if lost or not metadata:
            if not (metadata and chunks.keys() >= set(lost)):
                self.abandon()
            raise RunError(
                f"{self.group / (lost or [CHECKPOINTS])[0]} was damaged or removed during the run: "
                "run the same command again"
            )
        for file in integrity.write_inventories(self.group, inventory):
            if not file.remote:
                flush(file.path)

    def intact(self, indices: list[TileIndex]) -> list[TileIndex]:
        """The tiles whose record can be read, and whose chunks are those that it describes."""
        return list(filter(self._is_intact, indices))

    def _is_intact(self, index: TileIndex) -> bool:
        record = records.read(self._tile(index))
        try:
            return record is not None and all(
                fingerprint((self.group / key).read_bytes()) == expected
                for key, expected in record[0]["chunks"].items()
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
        """Delete the chains' links, which no longer hold once a tile is run from a new guess."""
        (self.folder / "links").delete()

    def finish(self, outcome: Record) -> None:
        """Mark the group complete, and drop the records and the drafts of killed writers."""
        self.check()
        if not self.group.remote:
            self._drop_drafts()
        if self.step is None:  # a stack's journal has done this
            zarr_group.amend(self.group, {"complete": True} | outcome)
        for name in () if self.group.remote else zarr_group.ROOT_FILES:
            flush(self.group.path / name)
        (self.group / CHECKPOINTS).delete()

    def abandon(self) -> None:
        """Make the next run start afresh."""
        self.check()
        (self.group / CHECKPOINTS / "started").delete()

    def _drop_drafts(self) -> None:
        root = self.group.path
        for draft in root.glob(".*.partial"):
            draft.unlink(missing_ok=True)
        for array in (zarr_group.read_record(self.group) or {}).get("arrays", ()):
            for draft in (root / array).rglob(".*.partial"):
                draft.unlink(missing_ok=True)

    def _record(self, index: TileIndex) -> tuple[dict[str, Any], list[Floats]]:
        if (record := records.read(self._tile(index))) is None:
            raise RunError(f"{self._tile(index)} was damaged or removed during the run")
        return record

    def _tile(self, index: TileIndex, kind: str = "tiles") -> Location:
        return self.folder / f"{kind}/{index[0]}_{index[1]}"

    def _link(self, sweep: Sweep, strip: int) -> Location:
        return self.folder / f"links/{sweep}_{strip}"


def _frames(sides: list[Floats]) -> list[Frame]:
    return list(map(Frame, sides[::3], sides[1::3], sides[2::3]))


def _count(layers: Layers, size: int) -> Counts:
    if not layers:
        return Counts(0, size)
    name = "edges" if "edges" in layers else next(iter(layers))
    edges = int(np.count_nonzero(layers[name] == 1)) if name == "edges" else 0
    return Counts(edges, int(np.count_nonzero(layers[name] == LAYERS[name].fill)))
