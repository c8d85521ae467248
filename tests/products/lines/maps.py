"""Edge maps on disk, and their lines read back."""

import numpy as np
import pyogrio.raw
import rasterio
import shapely

import saredge

UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 1000, 0, -10, 5000)}


def write_tif(path, values, **place):
    values = values.view(np.uint8) if values.dtype == bool else values
    rows, columns = values.shape
    with rasterio.open(path, "w", "GTiff", columns, rows, 1, dtype=values.dtype, **place) as raster:
        raster.write(values, 1)
    return path


def read_lines(path):
    """The geometries, the fields by name, and the CRS."""
    meta, _, wkb, fields = pyogrio.raw.read(path)
    return shapely.from_wkb(wkb), dict(zip(meta["fields"], fields, strict=True)), meta["crs"]


def lines_of(edges, folder, **settings):
    count = saredge.lines(edges, folder / "lines.gpkg", **settings)
    lines, fields, _ = read_lines(folder / "lines.gpkg")
    assert count == len(lines)
    return lines, fields


def stroke(shape=(40, 60)):
    """Row 10, from column 5 to column 45."""
    mask = np.zeros(shape, bool)
    mask[10, 5:46] = True
    return mask
