"""A Zarr output in the making: its chunks, and the records that say which of them count."""

import os
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from saredge.core.detector import SWEEPS, Frame, Layers, Seam, Sweep
from saredge.core.geometry import TileIndex, Tiling
from saredge.core.layers import LAYERS
from saredge.core.scene import Raw
from saredge.engine.pools.base import Pool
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
STRETCH = 1024
"""The most tiles whose files one task checks or deletes, unless a strip has more."""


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
        """Keep a tile's first result.

        A worker that was cut off may send it long after another has done the tile, and a third has
        repaired it. So a file that exists is replaced only while the first pass is still going on.
        """
        files = self._files(index, layers, seams)
        self.check()
        for file, content in files:
            if not _created(file, content):
                if not self._in_first_pass():
                    return
                file.write_bytes(content)

    def repair_tile(self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]) -> None:
        files = self._files(index, layers, seams)
        self.check()
        for file, content in files:
            file.write_bytes(content)

    def _in_first_pass(self) -> bool:
        """Whether no chain has begun. `finish` deletes the links after the mark of the start."""
        self.check()
        if (self.folder / "links").is_folder():
            return False
        if (self.folder / "started").entry() is None:
            raise RunError(f"{self.folder} was damaged or removed during the run")
        return True

    def _files(
        self, index: TileIndex, layers: Layers, seams: dict[Sweep, Seam]
    ) -> list[tuple[Location, bytes]]:
        """A tile's chunks, and then its record."""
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
        frames = (frame for sweep in SWEEPS if seams for frame in seams[sweep])
        record = records.encode(header, [side for frame in frames for side in frame])
        return [*((self.group / key, chunks[key]) for key in chunks), (self._tile(index), record)]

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

    def close(self, strips: range) -> tuple[Counts, Inventory]:
        """Count some strips' pixels, list their chunks, and make them outlast a power cut.

        It fails if a chunk was lost during the run.
        """
        counts = []
        chunks: Inventory = {}
        for strip in strips:  # one at a time, as its chunks lie together in a listing
            headers = [self._record((strip, n))[0] for n in range(self.tiling.columns)]
            own = {key: entry for header in headers for key, entry in header["chunks"].items()}
            if lost := integrity.absent(self.group, own):
                raise _damaged(self.group / lost[0])
            counts += [header["counts"] for header in headers]
            chunks |= own
        for key in () if self.group.remote else chunks:
            flush(self.group.path / key)
        return Counts(*map(sum, zip(*counts, strict=True))), chunks

    def write_inventories(self, chunks: Inventory) -> None:
        """List every file in the group's inventories, and fail if its metadata was lost."""
        self.check()
        metadata: Inventory = (records.read(self.group / CHECKPOINTS / "started") or [{}])[0]
        lost = [
            key
            for key, (size, _) in metadata.items()
            if not key.endswith(".aux.xml") and self.group.sizes([key]).get(key) != size
        ]
        if lost or not metadata:
            self.abandon()
            raise _damaged(self.group / (lost or [CHECKPOINTS])[0])
        inventory = chunks | metadata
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

    def finish(self, outcome: Record, pool: Pool) -> None:
        """Mark the group complete, and drop the records and the drafts of killed writers."""
        self.check()
        if not self.group.remote:
            self._drop_drafts()
        if self.step is None:  # a stack's journal has done this
            zarr_group.amend(self.group, {"complete": True} | outcome)
        for name in () if self.group.remote else zarr_group.ROOT_FILES:
            flush(self.group.path / name)
        (self.group / CHECKPOINTS / "started").delete()
        if self.step is None and len(self.tiling) > STRETCH:
            with suppress(RunError):  # the result is complete, even if the cluster is lost now
                deque(pool.map(self._drop_records, stretches(self.tiling, pool)), 0)
        (self.group / CHECKPOINTS).delete()

    def _drop_records(self, strips: range) -> None:
        self.check()
        tiles = [f"{s}_{column}" for s in strips for column in range(self.tiling.columns)]
        for kind in ("tiles", "parts"):
            if (self.folder / kind).is_folder():
                (self.folder / kind).delete_files(tiles)

    def abandon(self) -> None:
        """Make the next run start afresh."""
        self.check()
        (self.group / CHECKPOINTS / "started").delete()

    def _drop_drafts(self) -> None:
        root = self.group.path
        for draft in root.glob(".*.partial"):
            draft.unlink(missing_ok=True)
        for array in (zarr_group.read_record(self.group) or {}).get("arrays", ()):
            for folder, _, names in os.walk(root / array):
                for name in (n for n in names if n.startswith(".") and n.endswith(".partial")):
                    Path(folder, name).unlink(missing_ok=True)

    def _record(self, index: TileIndex) -> tuple[dict[str, Any], list[Floats]]:
        if (record := records.read(self._tile(index))) is None:
            raise RunError(f"{self._tile(index)} was damaged or removed during the run")
        return record

    def _tile(self, index: TileIndex, kind: str = "tiles") -> Location:
        return self.folder / f"{kind}/{index[0]}_{index[1]}"

    def _link(self, sweep: Sweep, strip: int) -> Location:
        return self.folder / f"links/{sweep}_{strip}"


def _created(file: Location, content: bytes) -> bool:
    """Write a file unless it exists. S3 decides that as the request arrives, however late."""
    if not file.remote and file.exists():  # not every file system can write exclusively
        return False
    try:
        file.write_bytes(content, exclusive=file.remote)
    except (FileExistsError, RunError):  # an exclusive request that times out is not sent again
        return False
    return True


def _damaged(file: Location) -> RunError:
    return RunError(f"{file} was damaged or removed during the run: run the same command again")


def stretches(tiling: Tiling, pool: Pool) -> list[range]:
    """The strips in groups, each worth a task that does little for a tile."""
    size = max(1, min(STRETCH // tiling.columns, tiling.strips // pool.threads))
    return [range(tiling.strips)[n : n + size] for n in range(0, tiling.strips, size)]


def _frames(sides: list[Floats]) -> list[Frame]:
    return list(map(Frame, sides[::3], sides[1::3], sides[2::3]))


def _count(layers: Layers, size: int) -> Counts:
    if not layers:
        return Counts(0, size)
    name = "edges" if "edges" in layers else next(iter(layers))
    edges = int(np.count_nonzero(layers[name] == 1)) if name == "edges" else 0
    return Counts(edges, int(np.count_nonzero(layers[name] == LAYERS[name].fill)))
