"""Hands features over with their origin: in a file, or as a GeoDataFrame where none is named."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from saredge.errors import InputError
from saredge.outputs.provenance import Record
from saredge.products.edge_map import EdgeMap, file_names
from saredge.products.lines.files import Layer, is_ours, read_record, stamped, write
from saredge.storage.atomic import local_file
from saredge.storage.location import Location
from saredge.storage.redaction import redact


def origin(product: str, source: Any, opened: EdgeMap, settings: Mapping[str, Any]) -> Record:
    """What features were made from, and what that was made from."""
    detection = {key: opened.attrs.get(key) for key in ("product", "version", "inputs", "settings")}
    return {
        "product": product,
        "inputs": [redact(name) for name in file_names(source) or ()],
        "settings": settings,
        "detection": detection if opened.attrs else None,
    }


def deliver(
    layers: Sequence[Layer],
    target: Location | None,
    crs: str | None,
    record: Mapping[str, Any],
    inputs: Iterable[str] = (),
    overwrite: bool = False,
) -> Any:
    """Write the layers and count the first one's features, or with no target, give its frame."""
    if target is None:
        return as_frame(layers[0], crs, record)
    if not overwrite:
        _refuse_other_product(target, record["product"])
    return write(layers, target, crs, record, inputs, overwrite)[layers[0].name]


def as_frame(layer: Layer, crs: str | None, record: Mapping[str, Any]) -> Any:
    """A GeoDataFrame of what a file would hold. Its attribute `saredge` is the record, as JSON."""
    import geopandas  # slow to import, and no command needs it

    features = np.concatenate(list(layer.batches))
    shapes = geopandas.GeoSeries.from_wkb(features["wkb"], crs=crs)
    frame = geopandas.GeoDataFrame({name: features[name] for name in layer.fields}, geometry=shapes)
    frame.attrs["saredge"] = stamped(record)
    return frame


def _refuse_other_product(target: Location, product: str) -> None:
    """Refuse to replace, say, the water that took hours by lines that were given its name."""
    with local_file(target) as path:
        record = read_record(path) if path and is_ours((), path) else None
    if (held := (record or {}).get("product", product)) != product:
        raise InputError(
            f"{target} holds {held}, not {product}: "
            "add --overwrite to replace it, or name another output"
        )
