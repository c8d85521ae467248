"""A first run that needs no data: a simulated mosaic, its edges and a picture."""

from collections.abc import Iterator
from os import PathLike
from pathlib import PurePath

import numpy as np
import rasterio

from saredge.errors import InputError
from saredge.outputs.targets import output_at
from saredge.products.picture import plot
from saredge.products.rasters.stored import run_stored
from saredge.progress import Progress, silent
from saredge.settings import Settings
from saredge.simulation import coast
from saredge.storage.atomic import MARK, marked, publishing, refuse_loss
from saredge.storage.location import Location
from saredge_kernels.arrays import Floats

SHAPE, TILE, LOOKS = (640, 1100), 384, 4
_PLACE = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_500, 0, -10, 5_749_500)}


def demo(
    folder: str | PathLike[str], progress: Progress = silent, overwrite: bool = False
) -> Iterator[str]:
    """Run the demo in a folder, and report each step as it ends."""
    place = Location.parse(folder)
    image, edges, picture = (place / f"demo{end}" for end in ("-sar.tif", "-edges.zarr", ".png"))
    for file in (image, picture):
        refuse_loss(file, marked, overwrite)
    _refuse_other_result(edges, image)
    _write(_mosaic(), image, overwrite)
    yield f"{image}: a simulated coast, {LOOKS} looks, 10 m pixels"
    settings = Settings.parse({"tile": TILE, "overwrite": True})
    yield str(run_stored(str(image), edges, settings, progress=progress))
    plot(str(edges), str(picture), overwrite=overwrite)
    yield f"{picture}: the edges over the backscatter"


def _refuse_other_result(edges: Location, image: Location) -> None:
    output = output_at(edges)
    output.refuse_harm([])
    record = output.record()
    if record and [PurePath(path).name for path in record["inputs"]] != [image.name]:
        raise InputError(f"{edges} holds the edges of another image: name another folder")


def _mosaic() -> Floats:
    """Intensity within a slanted swath, and NaN outside it."""
    image = coast(SHAPE, LOOKS, (0.2, 0.2), rng=3, size=48).image
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    across = columns + 0.16 * rows
    image[(across < 0.16 * SHAPE[0]) | (across > SHAPE[1])] = np.nan
    return image


def _write(values: Floats, target: Location, overwrite: bool) -> None:
    """Through memory, as GDAL reports no error when the disk fills while it closes a file."""
    form = {"count": 1, "dtype": values.dtype, "nodata": np.nan, "tiled": True, **_PLACE}
    with publishing(target, marked, overwrite=overwrite) as draft, rasterio.MemoryFile() as file:
        with file.open("GTiff", *values.shape[::-1], **form) as raster:
            raster.update_tags(TIFFTAG_IMAGEDESCRIPTION=MARK, units="intensity")
            raster.write(values, 1)
        draft.write_bytes(file.read())
