"""Areas that limit the work: a file's own mask band, and the user's raster or polygons."""

from dataclasses import dataclass, replace

import numpy as np

from saredge.core.geometry import Box
from saredge.core.scene import Pixels
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.inputs.formats.dispatch import open_sources
from saredge.inputs.formats.source import Plane, choose_variables
from saredge.inputs.masks.resampling import ResampledArea
from saredge.inputs.radiometry.decoder import Area
from saredge.settings.shapes import Shapes
from saredge.storage.location import Location
from saredge_kernels.arrays import Flags

_VECTOR_SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".gml", ".zip", ".gdb")


@dataclass(frozen=True, eq=False)
class RasterArea:
    """The pixels that are neither 0 nor nodata."""

    pixels: Pixels
    fills: tuple[float, ...] = ()

    def outside(self, box: Box) -> Flags:
        values = np.asarray(self.pixels[box.slices])
        outside: Flags = values != values
        for fill in {0, *self.fills}:
            outside |= values == fill
        return outside


def own_areas(plane: Plane) -> tuple[Area, ...]:
    return () if plane.valid is None else (RasterArea(plane.valid),)


def open_mask(mask: str | Shapes, grid: Grid) -> tuple[tuple[Area, ...], tuple[Location, ...]]:
    """The areas of the user's mask on the image's grid, and the files that they come from."""
    if isinstance(mask, Shapes):
        from saredge.inputs.masks.polygons import given_polygons

        return (given_polygons(mask, grid),), ()
    location = Location.parse(mask)
    if not location.exists():
        raise InputError(f"the mask {location} does not exist")
    if location.suffix in _VECTOR_SUFFIXES:
        # On demand: pyogrio loads a second GDAL, of 33 MB.
        from saredge.inputs.masks.polygons import read_polygons

        return (read_polygons(location, grid),), (location,)
    source = open_sources(location, choose_variables(None))[0]
    if len(source.planes) > 1:
        raise InputError(f"the mask {location} has {len(source.planes)} bands: give it one")
    plane = source.planes[0]
    areas = (RasterArea(plane.pixels, plane.fills), *own_areas(plane))
    if not (difference := grid.difference(source.grid)):
        return areas, source.files
    if not (grid.placed and source.grid.placed):
        raise InputError(
            f"the image and the mask {location} are on different grids ({difference}), "
            "and one has no georeferencing: give a mask of the image's shape"
        )
    grids = replace(source.grid, coords={}), replace(grid, coords={})
    resampled = tuple(ResampledArea(area, *grids) for area in areas)
    if not resampled[0].overlaps():
        raise InputError(f"the mask {location} lies outside the image ({difference})")
    return resampled, source.files
