"""Reads the lines and polygons of a file or a GeoDataFrame, a batch at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import takewhile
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


def open_features(source: Any) -> Features:
    """Open a .gpkg or .geojson file, a GeoDataFrame or a GeoSeries."""
    if not isinstance(source, str | PathLike):
        dated = "date" in getattr(source, "columns", ())
        table = Table(len(source), source.total_bounds, dated, partial(_rows, source))
        return Features([table], source.crs and source.crs.to_wkt(), _parsed(source.attrs))
    location = Location.parse(source)
    if not location.exists():
        raise InputError(f"{location} does not exist")
    try:
        return _opened(location)
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{location} cannot be read as lines or polygons: {error}") from None


def _opened(location: Location) -> Features:
    file = location.read_bytes() if location.remote else location.ogr_path
    names = [name for name, kind in pyogrio.list_layers(file) if kind]
    infos = [
        pyogrio.read_info(file, name, force_feature_count=True, force_total_bounds=True)
        for name in names
    ]
    if not infos:
        raise InputError(f"{location} holds no lines or polygons")
    if len({info["crs"] for info in infos}) > 1:
        raise InputError(f"the layers of {location} differ in CRS: plot each as a GeoDataFrame")
    tables = [
        Table(
            info["features"],
            info["total_bounds"],
            "date" in info["fields"],
            partial(_read, file, name),
        )
        for name, info in zip(names, infos, strict=True)
    ]
    metadata = _members(file) if location.suffix == ".geojson" else infos[0]["layer_metadata"]
    return Features(tables, infos[0]["crs"], _parsed(metadata or {}), (str(location),))


def _rows(frame: Any, first: int) -> Batch:
    part = frame.iloc[first : first + BATCH]
    names = [name for name in _FIELDS if name in getattr(frame, "columns", ())]
    return {name: part[name].to_numpy() for name in names} | {"geometry": part.geometry.to_numpy()}


def _read(file: Path | bytes, layer: str, first: int) -> Batch:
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


def _members(file: Path | bytes) -> Any:
    """What GDAL wrote before a GeoJSON file's features. Files of other layouts give nothing."""
    with BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
        lines = (stream.readline(1 << 24) for _ in range(16))
        head = b"".join(takewhile(lambda line: b'"features"' not in bytes(line)[:10], lines))
    try:
        return json.loads(head + b'"features": []}')
    except ValueError:
        return {}


def _parsed(metadata: Mapping[Any, Any]) -> Mapping[str, Any]:
    record = metadata.get("saredge", {})
    parsed: Mapping[str, Any] = json.loads(record) if isinstance(record, str) else record
    return parsed
