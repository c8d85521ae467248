"""Writes small inputs, and runs the product on them."""

import numpy as np
import rasterio

import saredge
from saredge.cli import main
from saredge.core.geometry import Box
from saredge.inputs import image
from saredge.inputs.formats.gdal_handles import opened
from saredge.settings.inputs import InputSettings

UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_800_000)}


def write_tiff(path, values, after=None, **profile):
    """A GeoTIFF, in UTM unless the profile says otherwise. `after` holds dataset attributes."""
    values = values.reshape(-1, *values.shape[-2:])
    size = dict(zip(("count", "height", "width"), values.shape, strict=True))
    with opened(str(path), "w", **{"dtype": values.dtype, **size, **UTM, **profile}) as file:
        file.write(values)
        for name, value in (after or {}).items():
            setattr(file, name, value)
    return path


def open_image(inputs, **settings):
    return image.open_image(inputs, InputSettings.parse(settings))


def decoded(inputs, **settings):
    """Every band as detectors see it."""
    scene = open_image(inputs, **settings).scene
    return np.stack(list(scene.tile(Box.whole(scene.shape), 0).bands))


def edges(inputs, **settings):
    return saredge.detect(inputs, layers="edges", **settings)["edges"].values


def detect(*words):
    return main(["detect", *map(str, words)])


def step_rows(found, margin=3):
    """The rows in which the step of `tests.scenes.step` was found."""
    middle = found.shape[1] // 2
    return (found[:, middle - margin : middle + margin] == 1).any(axis=1)
