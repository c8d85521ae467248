"""Reads the lines and polygons of a file or a GeoDataFrame, a batch at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from saredge.core.labels import find_label, span
from saredge.errors import InputError
from saredge.products.lines.files import read_record
from saredge.storage.atomic import local_file
from saredge.storage.location import Location

BATCH = 50_000
_FIELDS = ["region", "date"]
Batch = Mapping[str, NDArray[Any]]
"""Shapely objects under `geometry`, and those of the fields `region` and `date` that exist."""


class Table(NamedTuple):
    """One layer of features."""

    size: int
    bounds: Sequence[float]
    dated: bool
    read: Callable[[int], Batch]
    """Gives the batch that starts at a feature."""

    def batches(self, date: str | None = None) -> Iterator[Batch]:
        for batch in map(self.read, range(0, self.size, BATCH)):
            kept = batch["date"].astype(str) == date if date and self.dated else slice(None)
            yield {name: column[kept] for name, column in batch.items()}


@dataclass(frozen=True)
class Features:
    """Layers in one CRS. `record` is saredge's account of them, empty for another tool's."""

    tables: Sequence[Table]
    crs: str | None
    record: Mapping[str, Any]
    paths: tuple[str, ...] = ()
    date: str | None = None
    """The date to draw, of a stack."""

    @property
    def detection(self) -> Mapping[str, Any]:
        """The part of the record that names the image."""
        record = self.record.get("detection", self.record) or {}
        steps = {step["label"]: step for step in record.get("steps", ())}
        return {**record, **steps.get(self.date, {})}

    @property
    def size(self) -> int:
        return sum(table.size for table in self.tables)

    @property
    def are_water(self) -> bool:
        return bool(
            {self.record.get("product"), self.detection.get("product")} & {"water", "shore"}
        )

    def on(self, date: str | None) -> "Features":
        """The features of one date. Only those of a stack with several need to be given one."""
        if not (date or self.record):
            return self
        batches = (batch for table in self.tables if table.dated for batch in table.batches())
        labels = sorted(
            {str(label) for batch in batches for label in np.unique(batch["date"].astype(str))}
        )
        if date and not labels:
            raise InputError(
                f"--date {date} takes one date of a stack, and these features have none"
            )
        if not date and len(labels) > 1:
            raise InputError(
                f"the features are of {len(labels)} dates ({span(labels)}): "
                f"choose one, as in --date {labels[0]}"
            )
        return replace(self, date=labels[find_label(labels, date or labels[0])] if labels else None)


def are_features(source: Any) -> bool:
    if isinstance(source, str | PathLike):
        return Location.parse(source).suffix in (".gpkg", ".geojson")
    return hasattr(source, "total_bounds")


@contextmanager
def open_features(source: Any) -> Iterator[Features]:
    """Open a .gpkg or .geojson file, a GeoDataFrame or a GeoSeries."""
    if not isinstance(source, str | PathLike):
        dated = "date" in getattr(source, "columns", ())
        table = Table(len(source), source.total_bounds, dated, partial(_rows, source))
        record = json.loads(source.attrs.get("saredge", "{}"))
        yield Features([table], source.crs and source.crs.to_wkt(), record)
        return
    location = Location.parse(source)
    with local_file(location if location.remote else Location.parse(location.ogr_path)) as file:
        if file is None:
            raise InputError(f"{location} is no file")
        try:
            yield _opened(file, location)
        except (DataSourceError, DataLayerError) as error:
            raise InputError(f"{location} cannot be read as lines or polygons: {error}") from None


def _opened(file: Path, location: Location) -> Features:
    tables, systems = [], set()
    for name in (name for name, kind in pyogrio.list_layers(file) if kind):
        info = pyogrio.read_info(file, name, force_feature_count=True, force_total_bounds=True)
        read, dated = partial(_read, file, name), "date" in info["fields"]
        tables.append(Table(info["features"], info["total_bounds"], dated, read))
        systems.add(info["crs"])
    if not tables:
        raise InputError(f"{location} holds no lines or polygons")
    if len(systems) > 1:
        raise InputError(f"the layers of {location} differ in CRS: plot each as a GeoDataFrame")
    return Features(tables, systems.pop(), read_record(file) or {}, (str(location),))


def _rows(frame: Any, first: int) -> Batch:
    part = frame.iloc[first : first + BATCH]
    names = [name for name in _FIELDS if name in getattr(frame, "columns", ())]
    return {name: part[name].to_numpy() for name in names} | {"geometry": part.geometry.to_numpy()}


def _read(file: Path, layer: str, first: int) -> Batch:
    meta, _, shapes, columns = pyogrio.raw.read(
        file,
        layer,
        columns=_FIELDS,
        skip_features=first,
        max_features=BATCH,
        force_2d=True,
        datetime_as_string=True,
    )
    return dict(zip(meta["fields"], columns, strict=True)) | {"geometry": shapely.from_wkb(shapes)}
