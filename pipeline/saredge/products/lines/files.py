"""GeoPackage and GeoJSON, through GDAL."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyogrio
from pyogrio import raw
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from saredge.errors import InputError, RunError
from saredge.products.lines.shapes import FIELDS, Lines
from saredge.storage.atomic import MARK, marked, publishing
from saredge.storage.location import Location

LAYER = "edges"
_BATCH = 100_000


def check_name(target: Location) -> Location:
    if target.suffix not in (".gpkg", ".geojson"):
        raise InputError(f"{target} must end in .gpkg or .geojson")
    return target if target.remote else Location.parse(target.ogr_path)


def write(
    batches: Iterable[Lines], target: Location, crs: str | None, inputs: Iterable[str]
) -> int:
    """Write the batches in turn, and count their lines."""
    package = target.suffix == ".gpkg"
    with (
        publishing(target, _is_our_package if package else marked, inputs) as draft,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            count = _write_package(batches, draft.with_suffix(".gpkg"), crs, indexed=package)
            if not package:
                _convert(draft.with_suffix(".gpkg"), draft, crs)
        except (DataSourceError, DataLayerError) as error:
            raise RunError(f"could not write {target}: {error}") from None
    return count


def _write_package(batches: Iterable[Lines], path: Path, crs: str | None, indexed: bool) -> int:
    count = 0
    for batch in _gathered(batches):
        raw.write(
            path,
            batch["wkb"].copy(),
            [batch[name].copy() for name in FIELDS],
            FIELDS,
            layer=LAYER,
            geometry_type="LineString",
            crs=crs,
            append=count > 0,
            dataset_options={"VERSION": "1.2"},  # GDAL before 3.7 warns at 1.4
            layer_options={"DESCRIPTION": MARK, "SPATIAL_INDEX": indexed},
        )
        count += len(batch)
    return count


def _gathered(batches: Iterable[Lines]) -> Iterator[Lines]:
    """At least one batch, and few: GDAL indexes a layer's first write three times as fast."""
    held: list[Lines] = []
    for batch in batches:
        if sum(map(len, held)) >= _BATCH:
            yield np.concatenate(held)
            held.clear()
        held.append(batch)
    yield np.concatenate(held)


def _convert(package: Path, path: Path, crs: str | None) -> None:
    """Stream a GeoPackage to GeoJSON, where each append would read the whole file again.

    GeoJSON names a CRS only by its code, so lines in any other go to longitude and latitude.
    """
    nameless = crs is not None and CRS(crs).to_authority(min_confidence=100) is None
    options = {"DESCRIPTION": MARK, "RFC7946": nameless}
    with raw.open_arrow(package, use_pyarrow=False) as (meta, stream):
        raw.write_arrow(
            stream,
            path,
            layer=LAYER,
            geometry_name=meta["geometry_name"],
            geometry_type="LineString",
            crs=crs,
            layer_options=options,
        )


def _is_our_package(path: Path) -> bool:
    """Whether it holds our layer alone, with no field added since, and is not open for editing."""
    if Path(f"{path}-wal").exists():
        raise InputError(f"{path} is open in another program: close it there or use another name")
    try:
        if len(pyogrio.list_layers(path)) != 1:
            return False
        info = pyogrio.read_info(path)
    except (DataSourceError, DataLayerError):
        return False
    description = (info["layer_metadata"] or {}).get("DESCRIPTION")
    return description == MARK and tuple(info["fields"]) == FIELDS
