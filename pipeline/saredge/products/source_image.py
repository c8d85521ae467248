"""Finds the image in which an edge map's edges were found."""

from typing import Any

from saredge.core.labels import span
from saredge.errors import InputError
from saredge.inputs.image import Image, open_image
from saredge.inputs.step_identity import Identities
from saredge.inputs.steps import Step, split
from saredge.products.edge_map import EdgeMap, file_names
from saredge.settings import shapes
from saredge.settings.inputs import InputSettings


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
    if _has_changed(edge_map, opened, _reading(edge_map, given)):
        return None, "no image (the input has changed since the detection)"
    return opened, f"image: {', '.join(recorded)}"


def _has_changed(edge_map: EdgeMap, image: Image, settings: InputSettings) -> bool:
    former = edge_map.attrs.get("identity", {})
    if "stamp" in former:
        step = _step_of(edge_map, image.inputs, settings)
        return not (step and Identities().same(step, former))
    files = former.get("files", {})
    return any(files.get(name, now) != now for name, now in image.identity["files"].items())


def _step_of(edge_map: EdgeMap, inputs: Any, settings: InputSettings) -> Step | None:
    """The map's date in an input that has dates. Any other input is taken whole."""
    if edge_map.date is None:
        return None
    dim = edge_map.attrs.get("settings", {}).get("each") or "time"
    try:
        steps = {step.label: step for step in split(inputs, dim, settings)}
    except InputError:
        return None
    if edge_map.date not in steps and len(steps) > 1:
        raise InputError(f"the image has no {dim} {edge_map.date}, only {span(list(steps))}")
    return steps.get(edge_map.date)


def _reading(edge_map: EdgeMap, given: dict[str, Any]) -> InputSettings:
    former = edge_map.attrs.get("settings", {})
    if str(former.get("mask")).startswith(shapes.PREFIX):  # the map has nodata outside it anyway
        former = {**former, "mask": None}
    return InputSettings.parse(
        {name: former.get(name) for name in InputSettings.model_fields} | given
    )


def _aligned(edge_map: EdgeMap, inputs: Any, settings: InputSettings) -> Image:
    step = _step_of(edge_map, inputs, settings)
    image = step.open(settings) if step else open_image(inputs, settings)
    if edge_map.layers and (difference := edge_map.grid.difference(image.grid)):
        raise InputError(f"the edges and the image lie on different grids: {difference}")
    return image
