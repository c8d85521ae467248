"""The output that a name asks for: a raster, or for regions and water, a file of polygons too."""

from os import PathLike

from saredge.errors import InputError
from saredge.outputs.targets import RASTER_SUFFIXES, Output, output_at
from saredge.settings.rasters import RasterSettings
from saredge.settings.regions import VECTOR_SUFFIXES, SegmentSettings
from saredge.storage.location import Location


def output_for(
    where: str | PathLike[str] | Location, settings: RasterSettings | None = None
) -> Output:
    """The output of a run with these settings. One without settings is only for looking at."""
    location = Location.parse(where)
    if location.suffix in RASTER_SUFFIXES or not isinstance(settings, SegmentSettings | None):
        return output_at(location)
    if location.suffix not in VECTOR_SUFFIXES:
        raise InputError(f"the output {location} must end in .zarr, .tif, .gpkg or .geojson")
    from saredge.products.polygons.output import VectorOutput  # pyogrio loads a GDAL of its own

    if not location.remote:
        location = Location.parse(location.ogr_path)
        if location.path.is_symlink():
            location = Location.parse(location.path.resolve())
    if settings is None:
        return VectorOutput(location)
    return VectorOutput(location, settings.overwrite, settings)
