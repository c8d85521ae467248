"""Finds the image that goes with an edge map."""

from typing import Any

from saredge import io
from saredge.errors import InputError
from saredge.locations import Location
from saredge.settings.inputs import InputSettings


def image_of(
    edge_map: io.EdgeMap, image: Any, settings: InputSettings
) -> tuple[io.Image | None, str]:
    """The given image, else the recorded input if it is unchanged, else none; and which it was.

    The recorded input is read as it was for the detection, bar the settings that are given now.
    """
    given = settings.model_dump(include=set(InputSettings.model_fields), exclude_unset=True)
    recorded = edge_map.attrs.get("inputs")
    if image is not None:
        reading = _reading(edge_map, given) if _names(image) == recorded else settings
        return _aligned(edge_map, image, reading), "image: as given"
    if not recorded:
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


def _names(image: Any) -> list[str] | None:
    items = image if isinstance(image, list | tuple) else [image]
    named = all(isinstance(item, str) or hasattr(item, "__fspath__") for item in items)
    return [str(Location.parse(item)) for item in items] if named else None


def _reading(edge_map: io.EdgeMap, given: dict[str, Any]) -> InputSettings:
    former = edge_map.attrs.get("settings", {})
    return InputSettings.parse(
        {name: former.get(name) for name in InputSettings.model_fields} | given
    )


def _aligned(edge_map: io.EdgeMap, inputs: Any, settings: InputSettings) -> io.Image:
    image = io.open_image(inputs, settings)
    if difference := edge_map.grid.difference(image.grid):
        raise InputError(f"the edges and the image lie on different grids: {difference}")
    return image
