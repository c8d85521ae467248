"""Opens an edge map to be read by windows, and finds the image that goes with it."""

from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from typing import Any

from saredge.core.sizes import size_text
from saredge.engine.lazy import is_pending
from saredge.engine.pools import machine
from saredge.errors import InputError
from saredge.inputs.image import Image, open_image
from saredge.outputs.targets import refuse_damaged
from saredge.products.edge_map import EdgeMap, open_edges
from saredge.settings.inputs import InputSettings
from saredge.storage.location import S3, Location


def open_map(source: Any, layers: Collection[str] = ("edges",)) -> EdgeMap:
    """`io.open_edges`, for a job that reads these layers a window at a time.

    A stored result that is no longer whole is refused, even if xarray has opened it.
    """
    origin = str(getattr(source, "encoding", {}).get("source", ""))
    stored = origin and ("://" not in origin or origin.startswith(S3))
    for name in file_names(source) or ([origin] if stored else []):
        refuse_damaged(name)
    edge_map = open_edges(_computed(source, layers) if is_pending(source) else source)
    return replace(edge_map, paths=(*(file_names(source) or ()), *edge_map.paths))


def _computed(source: Any, layers: Collection[str]) -> Any:
    """Each window of a lazy detection depends on the whole image, so it is run once, here."""
    from dask.base import get_scheduler

    if hasattr(source, "data_vars"):
        source = source[[name for name in layers if name in source]]
    if get_scheduler() is None and source.nbytes > machine.memory():
        raise InputError(
            f"the lazy edges need {size_text(source.nbytes)} of memory: "
            "write them first, with to_zarr or 'saredge detect'"
        )
    return source.persist()


def image_of(edge_map: EdgeMap, image: Any, settings: InputSettings) -> tuple[Image | None, str]:
    """The given image, else the recorded input if it is unchanged, else none; and which it was.

    The recorded input is read as it was for the detection, bar the settings that are given now.
    """
    given = settings.model_dump(include=set(InputSettings.model_fields), exclude_unset=True)
    recorded = edge_map.attrs.get("inputs")
    if image is not None:
        reading = _reading(edge_map, given) if file_names(image) == recorded else settings
        return _aligned(edge_map, image, reading), "image: as given"
    if not recorded:
        if settings.mask is not None:
            raise InputError("--mask is laid on the image: give --image too")
        return None, "no image"
    try:
        opened = _aligned(edge_map, recorded, _reading(edge_map, given))
    except InputError as error:
        if given:
            raise
        return None, f"no image ({error})"
    former = edge_map.attrs.get("identity", {}).get("files", {})
    if any(former.get(name, now) != now for name, now in opened.identity["files"].items()):
        return None, "no image (the input has changed since the detection)"
    return opened, f"image: {', '.join(recorded)}"


def file_names(source: Any) -> list[str] | None:
    """The paths or URLs by which an input was given, or None for an array."""
    items = source if isinstance(source, list | tuple) else [source]
    named = all(isinstance(item, str | PathLike) for item in items)
    return [str(Location.parse(item)) for item in items] if named else None


def _reading(edge_map: EdgeMap, given: dict[str, Any]) -> InputSettings:
    former = edge_map.attrs.get("settings", {})
    return InputSettings.parse(
        {name: former.get(name) for name in InputSettings.model_fields} | given
    )


def _aligned(edge_map: EdgeMap, inputs: Any, settings: InputSettings) -> Image:
    image = open_image(inputs, settings)
    if difference := edge_map.grid.difference(image.grid):
        raise InputError(f"the edges and the image lie on different grids: {difference}")
    return image
