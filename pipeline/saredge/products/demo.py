"""A first run that needs no data: the edges, fields and water of a simulated mosaic."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import PurePath

import numpy as np
import rasterio
from matplotlib.figure import Figure

from saredge.errors import InputError
from saredge.products.picture import drawing, plot
from saredge.products.rasters.destinations import output_for
from saredge.products.rasters.stored import run_stored
from saredge.progress import Progress, silent
from saredge.settings import Settings
from saredge.settings.regions import RegionSettings, WaterSettings
from saredge.simulation import coast
from saredge.storage.atomic import MARK, marked, publishing, refuse_loss
from saredge.storage.location import Location
from saredge_kernels.arrays import Floats

SHAPE, TILE, LOOKS = (600, 480), 256, 4
_PLACE = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_500, 0, -10, 5_749_500)}
_STEPS = (
    ("demo-edges.zarr", Settings, "saredge detect: edges"),
    ("demo-fields.gpkg", RegionSettings, "saredge regions: fields"),
    ("demo-water.gpkg", WaterSettings, "saredge water: water and shoreline"),
)
_GAP = 16
"""Pixels between the picture's panels."""


def demo(
    folder: str | PathLike[str], progress: Progress = silent, overwrite: bool = False
) -> Iterator[str]:
    """Run the demo in a folder, and report each step as it ends."""
    place = Location.parse(folder)
    image, picture = place / "demo-sar.tif", place / "demo.png"
    for file in (image, picture):
        refuse_loss(file, marked, overwrite)
    for name, _, _ in _STEPS:
        _refuse_users_result(place / name, image, overwrite)
    _write(_mosaic(), image, overwrite)
    yield f"{image}: a simulated coast, {LOOKS} looks, 10 m pixels"
    for name, model, _ in _STEPS:
        settings = model.parse({"tile": TILE, "overwrite": True}).for_output(str(place / name))
        yield str(run_stored(str(image), place / name, settings, progress=progress))
    with publishing(picture, marked, overwrite=overwrite) as draft:
        drawing.save(_panels({title: place / name for name, _, title in _STEPS}), draft)
    yield f"{picture}: the edges, the fields and the shoreline over the backscatter"


def _panels(results: Mapping[str, Location]) -> Figure:
    """The results side by side, each with one pixel of the image to a pixel of the picture."""
    (rows, columns), left, bottom = SHAPE, drawing.LEFT, drawing.BOTTOM
    width, height = left + len(results) * (columns + _GAP), bottom + rows + drawing.TOP
    figure = Figure((width / drawing.DPI, height / drawing.DPI), drawing.DPI, facecolor="white")
    for index, (title, result) in enumerate(results.items()):
        box = np.array([left + index * (columns + _GAP), bottom, columns, rows])
        axes = plot(str(result), ax=figure.add_axes(tuple(box / np.tile((width, height), 2))))
        axes.set_title(title, loc="left")
        axes.yaxis.set_visible(index == 0)
    return figure


def _refuse_users_result(result: Location, image: Location, overwrite: bool) -> None:
    output = output_for(result)
    output.refuse_harm([])
    record = output.record()
    if record and [PurePath(path).name for path in record["inputs"]] != [image.name]:
        raise InputError(f"{result} was made from another image: name another folder")
    if record and not overwrite and output.examine(record).edits:
        raise InputError(f"{result} was edited: name another folder, or --overwrite to lose that")


def _mosaic() -> Floats:
    """Intensity within a slanted swath, and NaN outside it."""
    image = coast(SHAPE, LOOKS, (0.2, 0.2), rng=3, size=44).image
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    across = columns + 0.06 * rows
    image[(across < 0.06 * SHAPE[0] - 1) | (across > SHAPE[1])] = np.nan
    return image


def _write(values: Floats, target: Location, overwrite: bool) -> None:
    """Through memory, as GDAL reports no error when the disk fills while it closes a file."""
    form = {"count": 1, "dtype": values.dtype, "nodata": np.nan, "tiled": True, **_PLACE}
    with publishing(target, marked, overwrite=overwrite) as draft, rasterio.MemoryFile() as file:
        with file.open("GTiff", *values.shape[::-1], **form) as raster:
            raster.update_tags(TIFFTAG_IMAGEDESCRIPTION=MARK, units="intensity")
            raster.write(values, 1)
        draft.write_bytes(file.read())
