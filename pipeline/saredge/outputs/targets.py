"""The kinds of output: where each is built, and how it takes the place of an older result."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from saredge.core.layers import refuse_newer
from saredge.engine.pools.base import Pool
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.outputs import checkpoints, integrity, stacks, zarr_group
from saredge.outputs.checkpoints import StoredCheckpoints
from saredge.outputs.cog import cog_attrs, cog_damage, is_cog, write_cog
from saredge.outputs.integrity import Condition
from saredge.outputs.provenance import Record
from saredge.storage.atomic import drafting, refuse_harm
from saredge.storage.location import Location


@dataclass(frozen=True)
class Output(ABC):
    """The place of a result."""

    location: Location

    @property
    def side_folder(self) -> Location:
        """A folder beside the output, for the lock and for what is not yet fit to replace it."""
        return self.location.parent / f"{self.location.name}.saredge"

    @property
    def staging(self) -> Location:
        return self.side_folder / "next"

    @property
    def group(self) -> Location:
        """The Zarr group into which a run writes."""
        return self.staging

    @abstractmethod
    def record(self) -> Record | None:
        """The record of what lies at the location, if saredge wrote it."""

    @abstractmethod
    def examine(self, record: Record, deep: bool = False) -> Condition:
        """What has become of the finished result. `deep` reads every byte of it."""

    @abstractmethod
    def publish(self, work: StoredCheckpoints, grid: Grid, outcome: Record, pool: Pool) -> None:
        """Make the finished work the output, with `outcome` added to its record."""

    @abstractmethod
    def recover(self) -> None:
        """Complete what a killed run left between its last tile and its end."""

    def finished(self) -> Record | None:
        record = self.record() or {}
        refuse_newer(record, self.location)
        return record if record.get("complete") else None

    def unfinished(self) -> Record | None:
        """The record of the run that can be resumed."""
        group = self.group
        return zarr_group.read_record(group) if checkpoints.started(group) else None

    def refuse_harm(self, inputs: Iterable[str]) -> None:
        """Refuse a place where writing could damage something that saredge did not write."""
        refuse_harm(self.location, self._is_ours, inputs, self.side_folder)
        for name in set(self.side_folder.children()) - {"lock", "leases", "owner", "next", "old"}:
            if not name.endswith(".partial"):
                raise InputError(
                    f"{self.side_folder / name} is in the way: move it or name another output"
                )

    def refuse_grid(self, grid: Grid) -> None:  # noqa: B027
        """Refuse, before any work, a grid that this kind of output cannot place."""

    def _is_ours(self) -> bool:
        return self.record() is not None


class ZarrOutput(Output):
    """Built in place, or beside the finished result that it is to replace."""

    @property
    def group(self) -> Location:
        return self.staging if self.finished() else self.location

    def record(self) -> Record | None:
        return zarr_group.read_record(self.location)

    def examine(self, record: Record, deep: bool = False) -> Condition:
        return integrity.examine(self.location, record, deep)

    def publish(self, work: StoredCheckpoints, grid: Grid, outcome: Record, pool: Pool) -> None:
        work.finish(outcome, pool)
        self.recover()

    def recover(self) -> None:
        stacks.replay(self.location)
        stacks.replay(self.staging)
        if self._staged():
            (self._copy_in if self.location.remote else self._swap_in)()
        if (self.side_folder / "old").exists() and self.finished():
            self._drop_old()
        if not self.finished():
            self.staging.delete()
        elif not stacks.under_way(self.location):
            (self.location / checkpoints.CHECKPOINTS).delete()

    def _staged(self) -> bool:
        record = zarr_group.read_record(self.staging)
        return bool(record and record["complete"])

    def _is_ours(self) -> bool:
        if self.record():
            return True
        if self.location.remote:
            return self._staged()
        drafts = all(name.endswith(".partial") for name in self.location.children())
        return drafts and self.location.is_folder() and self.side_folder.exists()

    def _swap_in(self) -> None:
        if self.location.exists():
            self.location.path.rename(self.side_folder.path / "old")
        self.staging.path.rename(self.location.path)

    def _drop_old(self) -> None:
        """Files that a user put into the old output move to the new."""
        old = self.side_folder / "old"
        checkpoints.remove_arrays(old, zarr_group.read_record(old))
        for name in set(old.children()) - {
            *zarr_group.ROOT_FILES,
            *self.location.children(),
            checkpoints.CHECKPOINTS,
        }:
            (old.path / name).rename(self.location.path / name)
        old.delete()

    def _copy_in(self) -> None:
        """Object storage cannot rename. The staged result stays whole until its copy is."""
        record = self.record()
        zarr_group.amend(self.location, {"complete": False})
        (self.location / checkpoints.CHECKPOINTS).delete()
        checkpoints.remove_arrays(self.location, record)
        for name in zarr_group.ROOT_FILES:
            (self.location / name).delete()
        names = [entry.name for entry in self.staging.walk()]
        for name in sorted(
            names, key=lambda n: (n in zarr_group.ROOT_FILES, n in zarr_group.ROOT_FILES[:2])
        ):
            (self.staging / name).copy_to(self.location / name)
        zarr_group.amend(self.staging, {"complete": False})
        (self.staging / checkpoints.CHECKPOINTS).delete()
        self.staging.delete()


class CogOutput(Output):
    """Built as Zarr, so that it can be resumed, and converted at the end."""

    def record(self) -> Record | None:
        """A quality map, or a result that a user saved from Python, has a tag of another kind."""
        record = cog_attrs(str(self.location)) if self.location.entry() else None
        return record if record and "identity" in record else None

    def examine(self, record: Record, deep: bool = False) -> Condition:
        damage = cog_damage(self.location, deep)
        edits = () if is_cog(self.location) else ("another program has saved it",)
        return Condition((damage,) if damage else (), edits)

    def publish(self, work: StoredCheckpoints, grid: Grid, outcome: Record, pool: Pool) -> None:
        record = zarr_group.read_record(self.staging) or {}
        record = {key: record[key] for key in record.keys() - {"arrays", "zarr_format"}}
        record |= outcome | {"complete": True}
        layers = zarr_group.open_layers(self.staging, list(work.names))
        with drafting(self.location, self.side_folder) as draft:
            write_cog(draft, layers, grid, record)
            work.check()
        (self.staging / checkpoints.CHECKPOINTS / "started").delete()
        self.staging.delete()

    def recover(self) -> None:
        for name in self.side_folder.children():
            if name.endswith(".partial") or (name == "next" and not self.unfinished()):
                (self.side_folder / name).delete()


_KINDS: dict[str, type[Output]] = {".zarr": ZarrOutput, ".tif": CogOutput, ".tiff": CogOutput}
RASTER_SUFFIXES = tuple(_KINDS)


def refuse_damaged(name: str) -> None:
    """Refuse to read a finished output, or a layer of one, that is no longer whole."""
    location = Location.parse(name)
    if location.suffix not in _KINDS and location.parent.suffix == ".zarr":
        location = location.parent
    output = _KINDS.get(location.suffix, ZarrOutput)(location)
    if location.suffix not in _KINDS and not location.is_folder():
        return
    if (record := output.finished()) and (found := output.examine(record)).damage:
        raise InputError(f"{location} is {found.diagnosis}")


def output_at(where: "str | os.PathLike[str] | Location") -> Output:
    """The kind of output that the name's suffix asks for."""
    location = Location.parse(where)
    if (kind := _KINDS.get(location.suffix)) is None:
        raise InputError(f"the output {location} must end in .zarr or .tif")
    if not location.remote and location.path.is_symlink():
        location = Location.parse(location.path.resolve())
    return kind(location)
