"""The tie points of a SNAP product (BEAM-DIMAP) that is not yet terrain-corrected."""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from rasterio.crs import CRS
from rasterio.errors import RasterioError

from saredge.geo.control_points import control_points, lattice
from saredge.geo.grid import Grid
from saredge.inputs.formats.gdal_handles import opened
from saredge.storage.location import Location

_ZIP = "/vsizip/"


def with_tie_points(grid: Grid, name: Location | str) -> Grid:
    """Place the image `NAME.data/BAND.img` by the tie-point grids that `NAME.dim` describes."""
    folder, _, band = str(name).rpartition("/")
    if not folder.endswith(".data"):
        return grid
    header = f"{folder.removesuffix('.data')}.dim"
    try:
        infos = ElementTree.fromstring(_content(header)).iter("Tie_Point_Grid_Info")
        described = {info.findtext("TIE_POINT_GRID_NAME"): info for info in infos}
        # Each swath of an SLC has grids of its own, such as IW1_latitude for i_IW1_VV.
        swaths = (f"{word}_" for word in band.split("_") if f"{word}_latitude" in described)
        prefix = next(swaths, "")
        if (info := described.get(f"{prefix}latitude")) is None:
            return replace(grid, remark="its .dim file lists no tie points of latitude")
        x, y = (
            _ties(f"{folder}/tie_point_grids/{prefix}{n}.img") for n in ("longitude", "latitude")
        )
        rows, columns = lattice(x.shape)
        gcps = control_points(
            _places(info, "Y", rows[:, None]),
            _places(info, "X", columns),
            x[rows][:, columns],
            y[rows][:, columns],
        )
    except (FileNotFoundError, KeyError):
        return replace(grid, remark="the .dim file that describes its tie points is missing")
    except (ElementTree.ParseError, RasterioError, ValueError, IndexError):
        return replace(grid, remark="its .dim file or its tie_point_grids cannot be read")
    return replace(grid, gcps=gcps, crs=CRS.from_epsg(4326).to_wkt(version="WKT2_2019"))


def _places(info: ElementTree.Element, axis: str, numbers: Any) -> Any:
    """The rows or columns of tie points, counted from the corner of the first pixel."""
    offset, step = (float(info.findtext(f"{key}_{axis}", "")) for key in ("OFFSET", "STEP"))
    return offset + numbers * step


def _content(name: str) -> bytes:
    if not name.startswith(_ZIP):
        return Location.parse(name).read_bytes()
    archive, suffix, member = name.removeprefix(_ZIP).partition(".zip/")
    with ZipFile(archive + suffix[:-1]) as file:
        return file.read(member)


def _ties(name: str) -> Any:
    with opened(name if name.startswith("/vsi") else Location.parse(name)) as dataset:
        return dataset.read(1).astype(float)
