"""A file of polygons as the output of a stored run: staged as Zarr, and traced at the end."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pyogrio

from saredge.engine.pools.base import Pool
from saredge.engine.pools.choice import open_pool
from saredge.geo.grid import Grid
from saredge.geo.transforms import ground_crs
from saredge.outputs import stacks, zarr_group
from saredge.outputs.checkpoints import StoredCheckpoints
from saredge.outputs.integrity import Condition
from saredge.outputs.provenance import Record
from saredge.outputs.targets import Output
from saredge.products.edge_map import open_maps
from saredge.products.lines import files
from saredge.products.polygons.features import READ, Tracer, layer_names
from saredge.products.polygons.shapes import POLYGON_FIELDS
from saredge.settings.cluster import ClusterSettings
from saredge.settings.products import PolygonSettings
from saredge.storage.atomic import local_file
from saredge.storage.location import Location


@dataclass(frozen=True)
class VectorOutput(Output):
    """A .gpkg or .geojson file. Only with `overwrite` does it replace one that was edited."""

    overwrite: bool = False
    cluster: ClusterSettings = field(default_factory=lambda: ClusterSettings.parse({}))
    """Where a run that was stopped while it traced goes on."""

    def record(self) -> Record | None:
        """The record in the file, whatever its product. A file is complete once it exists."""
        record = self._inspected(files.read_record)
        return None if record is None else record | {"complete": True}

    def examine(self, record: Record, deep: bool = False) -> Condition:
        if self._inspected(files.seal_holds):
            return Condition()
        damage = ("it is cut short",) if self._inspected(files.is_cut_short) else ()
        return Condition(damage, ("its checksum differs",))

    def publish(self, work: StoredCheckpoints, grid: Grid, outcome: Record, pool: Pool) -> None:
        work.finish(outcome, pool)
        self._trace(pool, work.check)

    def recover(self) -> None:
        stacks.replay(self.staging)
        for name in self.side_folder.children():
            if name.endswith(".partial"):
                (self.side_folder / name).delete()
        staged = (zarr_group.read_record(self.staging) or {}).get("complete")
        if staged and not self.overwrite:  # which would replace it at once
            with open_pool(self.cluster) as pool:
                self._trace(pool, lambda: None)
        elif staged or not self.unfinished():
            self._drop_staging()

    def refuse_grid(self, grid: Grid) -> None:
        if self.location.suffix == ".geojson":
            files.geojson_code(ground_crs(grid), self.location)

    def as_frame(self) -> Any:
        """The polygons as a GeoDataFrame, with the record as its attribute `saredge`."""
        with local_file(self.location) as path:
            record = self.record() or {}
            frame = pyogrio.read_dataframe(path, layer=record["product"], datetime_as_string=True)
        if frame.empty:  # a GeoJSON file without features names no fields
            dated = ["date"] * ("steps" in record)
            frame = frame.reindex(columns=[*POLYGON_FIELDS, *dated, "geometry"])
        frame.attrs["saredge"] = files.stamped(record)
        return frame

    def _is_ours(self) -> bool:
        if self.overwrite:  # refuse now, and not after the run, a file that cannot be replaced
            with local_file(self.location) as path:
                return path is not None and files.is_ours((), path)
        return self.record() is not None

    def _trace(self, pool: Pool, check: Callable[[], None]) -> None:
        """Turn the staged layers into the file, and drop them."""
        record = zarr_group.read_record(self.staging) or {}
        record = {key: record[key] for key in record if key not in ("arrays", "zarr_format")}
        maps = open_maps(str(self.staging), READ)
        tracer = Tracer(pool, record["tile"], PolygonSettings.parse({}).simplify)
        first, *others = tracer.layers(maps, layer_names(maps[0], self.location.suffix))
        layers = [first._replace(batches=_then(first.batches, check)), *others]
        crs = ground_crs(maps[0].grid)
        files.write(layers, self.location, crs, record, (), self.overwrite, self.side_folder)
        self._drop_staging()

    def _drop_staging(self) -> None:
        """The record goes first, so that what a kill leaves is never taken for whole."""
        for name in zarr_group.ROOT_FILES:
            (self.staging / name).delete()
        self.staging.delete()

    def _inspected(self, function: Callable[..., Any]) -> Any:
        """`function` of the file, or None if there is none. An object is fetched once for it."""
        inspect = _inspect if self.location.remote else _inspect.__wrapped__
        return inspect(function, self.location, self.location.entry())


@lru_cache(maxsize=4)
def _inspect(function: Callable[..., Any], location: Location, _version: object) -> Any:
    with local_file(location) as path:
        return path and function(path)


def _then(
    batches: Iterable[files.Features], action: Callable[[], None]
) -> Iterator[files.Features]:
    yield from batches
    action()
