"""Writes layers of features to a GeoPackage or GeoJSON file, through GDAL."""

import json
import re
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
from numpy.typing import NDArray
from pyogrio import raw
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from saredge.errors import InputError
from saredge.products.lines import geopackage
from saredge.settings.regions import VECTOR_SUFFIXES
from saredge.storage.atomic import WriteError, publishing
from saredge.storage.location import Location
from saredge.storage.seals import MARK, SIGNATURE, Seal, marked
from saredge.version import __version__

Features = NDArray[np.void]
"""Records with a geometry under `wkb`, and a value for each field."""
_BATCH = 16 << 20
"""Bytes of geometry that are written together."""
_STYLES = "layer_styles"
"""The table in which QGIS saves how a layer is drawn."""


class Layer(NamedTuple):
    """Features of one geometry type, in at least one batch, which may be empty."""

    name: str
    geometry_type: str
    fields: Sequence[str]
    batches: Iterable[Features]


def dated(layers: Iterable[tuple[str | None, Layer]]) -> Layer:
    """One layer from that of each date, with a `date` field unless the only date is None."""
    dates, parts = zip(*layers, strict=True)
    first: Layer = parts[0]
    if dates == (None,):
        return first
    batches = (
        _with_date(batch, first.fields, date)
        for date, part in zip(dates, parts, strict=True)
        for batch in part.batches
    )
    return first._replace(fields=[*first.fields, "date"], batches=batches)


def _with_date(batch: Features, fields: Sequence[str], date: str) -> Features:
    names = ["wkb", *fields]
    features = np.empty(len(batch), [*((n, batch.dtype[n]) for n in names), ("date", object)])
    features[names], features["date"] = batch[names], date
    return features


def stamped(record: Mapping[str, Any]) -> str:
    """A record as JSON, with saredge's version."""
    return json.dumps({"version": __version__, **record}, default=str)


def check_name(target: Location) -> Location:
    if target.suffix not in VECTOR_SUFFIXES:
        raise InputError(f"{target} must end in .gpkg or .geojson")
    return target if target.remote else Location.parse(target.ogr_path)


def write(
    layers: Sequence[Layer],
    target: Location,
    crs: str | None,
    record: Mapping[str, Any],
    inputs: Iterable[str] = (),
    overwrite: bool = False,
    near: Location | None = None,
) -> dict[str, int]:
    """Write the layers, all or nothing, and count the features of each.

    Their batches are drawn in step, so that one pass over an image can feed several.
    `record` says what they were made from. It goes in the file's metadata, under `saredge`.
    The draft lies in the folder `near`, by default beside the target.
    """
    is_package = target.suffix == ".gpkg"
    if not is_package and len(layers) > 1:
        raise InputError(f"{target} can hold one layer, not {len(layers)}: write a .gpkg")
    code = None if is_package else geojson_code(crs, target)
    text = stamped(record)
    ours, seal = partial(is_ours, layers), _seal(target.suffix)
    with publishing(target, ours, inputs, overwrite, seal, near) as draft:
        package, counts = draft.with_suffix(".gpkg"), dict[str, int]()
        for layer, batch in _gathered(layers):
            with _writing():
                _append(package, layer, batch, crs, text, layer.name in counts, is_package)
            counts[layer.name] = counts.get(layer.name, 0) + len(batch)
        with _writing():
            if not geopackage.is_whole(package, counts, indexed=is_package):
                raise WriteError("the file was cut short")
            if not is_package:
                _convert(package, draft, layers[0], code or crs, text, bool(crs and not code))
                _check_geojson(draft, sum(counts.values()))
    return counts


@contextmanager
def _writing() -> Iterator[None]:
    """Turn GDAL's and SQLite's failures into one error."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            yield
    except (RuntimeError, sqlite3.Error) as error:
        raise WriteError(error) from None


def _gathered(layers: Sequence[Layer]) -> Iterator[tuple[Layer, Features]]:
    """Few batches of each layer: GDAL indexes a layer's first write three times as fast."""
    held: list[list[Features]] = [[] for _ in layers]

    def released() -> Iterator[tuple[Layer, Features]]:
        for layer, parts in zip(layers, held, strict=True):
            if parts:
                batch = np.concatenate(parts)
                parts.clear()
                yield layer, batch

    size = 0
    for batches in zip_longest(*(layer.batches for layer in layers)):
        for parts, batch in zip(held, batches, strict=True):
            if batch is not None:
                parts.append(batch)
                size += sum(map(len, batch["wkb"]))
        if size >= _BATCH:
            yield from released()
            size = 0
    yield from released()


def _append(
    path: Path,
    layer: Layer,
    batch: Features,
    crs: str | None,
    record: str,
    begun: bool,
    indexed: bool,
) -> None:
    raw.write(
        path,
        batch["wkb"].copy(),
        [batch[name].copy() for name in layer.fields],
        layer.fields,
        layer=layer.name,
        geometry_type=layer.geometry_type,
        crs=crs,
        append=begun,
        layer_metadata=None if begun else {"saredge": record},
        dataset_options={"VERSION": "1.2"},  # GDAL before 3.7 warns at 1.4
        layer_options={"SPATIAL_INDEX": indexed},
    )


def geojson_code(crs: str | None, target: Location) -> str | None:
    """The EPSG code that the CRS carries. GeoJSON can name no other, so they go to degrees."""
    if crs is None:
        return None
    parsed = CRS(crs)
    code = parsed.to_epsg()
    if parsed.to_json_dict().get("id") == {"authority": "EPSG", "code": code}:
        return f"EPSG:{code}"
    try:
        Transformer.from_crs(parsed, "OGC:CRS84")
    except ProjError:
        raise InputError(
            f"{target} cannot name the CRS {parsed.name!r}, which has no EPSG code and no "
            "longitude and latitude on Earth: write a .gpkg"
        ) from None
    return None


def _convert(
    package: Path, path: Path, layer: Layer, crs: str | None, record: str, to_degrees: bool
) -> None:
    """Stream a GeoPackage to GeoJSON, where each append would read the whole file again."""
    with raw.open_arrow(package, use_pyarrow=False) as (meta, stream):
        raw.write_arrow(
            stream,
            path,
            layer=layer.name,
            geometry_name=meta["geometry_name"],
            geometry_type=layer.geometry_type,
            crs=crs,
            layer_options={
                "FOREIGN_MEMBERS_COLLECTION": f'{{"description": "{MARK}", "saredge": {record}}}',
                "RFC7946": to_degrees,
            },
        )


def _check_geojson(path: Path, count: int) -> None:
    """GDAL writes a feature to a line, and reports no error when it closes the file."""
    found, line = 0, b""
    with path.open("rb") as file:
        for line in file:
            found += line.startswith(b"{") and line.rstrip(b",\r\n").endswith(b"}")
    if found != count or line.rstrip(b"\r\n") != b"}" or not line.endswith(b"\n"):
        raise WriteError("the file was cut short")


def read_record(path: Path) -> dict[str, Any] | None:
    """What a file says that it was made from, if saredge wrote it."""
    try:
        if path.suffix.lower() == ".gpkg":
            names = (name for name, _ in pyogrio.list_layers(path))
            tags = (pyogrio.read_info(path, layer=name)["layer_metadata"] or {} for name in names)
            text = next((each["saredge"] for each in tags if "saredge" in each), "")
        else:  # GDAL would parse every feature
            with path.open("rb") as file:
                lines = list(takewhile(lambda line: not line.startswith(b'"features"'), file))
            text = b"".join(lines).partition(b'"saredge":')[2].decode().lstrip()
        record = json.JSONDecoder().raw_decode(text)[0]
    except (DataSourceError, DataLayerError, ValueError):
        return None
    return record if isinstance(record, dict) else None


def seal_holds(path: Path) -> bool:
    """Whether a file is as saredge wrote it."""
    return bool(_seal(path.suffix.lower()).holds(path))


def is_cut_short(path: Path) -> bool:
    """Whether a GeoJSON file lacks its end. A GeoPackage that does cannot be opened at all."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 64, 0))
        return path.suffix.lower() == ".geojson" and not re.search(rb"\]\s*}\s*\Z", file.read())


def _seal(suffix: str) -> Seal:
    return _PackageSeal() if suffix == ".gpkg" else _FeatureSeal()


def is_ours(layers: Sequence[Layer], path: Path) -> bool:
    """Whether each layer of a file has our mark or, as a GIS may drop that, our first fields."""
    if path.suffix.lower() == ".gpkg":
        geopackage.refuse_open(path)
    elif marked(path):
        return True
    try:
        names = [name for name, _ in pyogrio.list_layers(path) if name != _STYLES]
        infos = [pyogrio.read_info(path, layer=name) for name in names]
    except (DataSourceError, DataLayerError):
        return False
    return bool(infos) and all(
        SIGNATURE in (info["layer_metadata"] or {}).get("DESCRIPTION", "")
        or any(set(layer.fields[:3]) <= set(info["fields"]) for layer in layers)
        for info in infos
    )


class _FeatureSeal(Seal):
    """Lets a file with no seal be replaced only by the very features that it holds."""

    def may_replace_unsealed(self, former: Path, draft: Path | None) -> bool:
        return draft is None or _content(former) == _content(draft)


class _PackageSeal(_FeatureSeal):
    """A seal over a GeoPackage's tables."""

    def apply(self, draft: Path) -> None:
        with _writing():
            geopackage.seal(draft)

    def holds(self, path: Path) -> bool | None:
        return geopackage.seal_holds(path)


def _content(path: Path) -> list[Any] | None:
    """Each layer's name, CRS, fields and features, or None if they cannot be read."""
    content: list[Any] = []
    try:
        for name, _ in pyogrio.list_layers(path):
            meta, _, shapes, columns = raw.read(path, layer=name)
            content += [name, meta["crs"], list(meta["fields"]), shapes is None or list(shapes)]
            content += [c.tolist() if c.dtype == object else c.tobytes() for c in columns]
    except (DataSourceError, DataLayerError):
        return None
    return content
