"""The Python interface: one function for each product, with the command's flags as keywords."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from os import PathLike
from typing import Any, ParamSpec, TypeVar, Unpack

import xarray as xr

from saredge.errors import InputError, RunError
from saredge.products.edges.convergence import follow_relaxation
from saredge.products.evaluation.evaluate import evaluate as evaluate_edges
from saredge.products.evaluation.report import Evaluation
from saredge.products.rasters import arrays
from saredge.progress import Progress, silent
from saredge.settings import Settings, keywords
from saredge.settings.base import Group
from saredge.settings.evaluation import EvaluateCall
from saredge.settings.products import LinesCall, PlotCall, PolygonsCall
from saredge.settings.rasters import RasterSettings
from saredge.settings.regions import RegionSettings, WaterSettings
from saredge.settings.spelling import as_keywords

P = ParamSpec("P")
R = TypeVar("R")


def _takes(model: type[Group]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Spell out a function's `**settings` from their model, in its signature and its docstring.

    A Client that is given as `scheduler` is the current one during the call, since settings
    travel to the workers and so hold only its address. An error names keywords in place of flags.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*arguments: P.args, **settings: P.kwargs) -> R:
            try:
                with getattr(settings.get("scheduler"), "as_current", nullcontext)():
                    return function(*arguments, **settings)
            except (InputError, RunError) as error:
                kinds = {name: field.annotation for name, field in Settings.model_fields.items()}
                kinds |= {keyword.name: keyword.annotation for keyword in named}
                error.args = (as_keywords(str(error), kinds),)
                raise

        signature, fields = inspect.signature(function), model.model_fields
        *named, rest = signature.parameters.values()
        for name, kind in getattr(keywords, model.__name__).__annotations__.items():
            setting = rest.replace(name=name, kind=rest.KEYWORD_ONLY, annotation=kind)
            named.append(setting.replace(default=fields[name].default))
        call.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        described = (f"    {name}: {field.description}" for name, field in fields.items())
        call.__doc__ = "\n".join([inspect.getdoc(function) or "", "\nSettings:", *described])
        return call

    return decorate


@_takes(Settings)
def detect(
    image: Any,
    output: str | PathLike[str] | None = None,
    *,
    mask_and_scale: bool = True,
    **settings: Unpack[keywords.Settings],
) -> xr.Dataset:
    """Find the edges of a SAR image.

    Args:
        image: a NumPy, Dask or xarray object, a path or URL, or a list of aligned ones.
        output: a .zarr or .tif to store the result in. The same call resumes or skips the run.
        mask_and_scale: as in xarray. False leaves every layer as bytes, which store faster.

    Returns:
        The layers on the image's grid. `edges` is uint8: 1 edge, 0 no edge, 255 nodata. The others
        read as real values with NaN for none, and are stored as bytes. The attribute `notes` says
        how the image was read, and `saredge` holds the settings and the calibration as JSON.

        The layers are read lazily from an `output`. Without one they are lazy for a Dask image,
        unless a `scheduler` is named, and otherwise in memory.
    """
    found: xr.Dataset = _raster(image, output, Settings.parse(settings), mask_and_scale)
    return found


@_takes(RegionSettings)
def regions(
    image: Any,
    output: str | PathLike[str] | None = None,
    *,
    mask_and_scale: bool = True,
    **settings: Unpack[keywords.RegionSettings],
) -> Any:
    """Divide a SAR image into closed regions. The arguments are those of `detect`.

    Returns:
        `region`, numbered from 1 in raster order with 0 at nodata; `mean_db`, each region's mean
        power; and `border_offset`, by which `polygons` places borders between pixels. Regions
        depend on the whole image, so a Dask image is computed at once.

        An `output` may also be a .gpkg or .geojson. Its polygons are then read as a GeoDataFrame.
    """
    return _raster(image, output, RegionSettings.parse(settings), mask_and_scale)


@_takes(WaterSettings)
def water(
    image: Any,
    output: str | PathLike[str] | None = None,
    *,
    mask_and_scale: bool = True,
    **settings: Unpack[keywords.WaterSettings],
) -> Any:
    """Find the water of a SAR image. The arguments are those of `detect`.

    Returns:
        `water` as uint8: 1 water, 0 not, 255 nodata. The other layers are those of `regions`, for
        the bodies of water. The record in the attribute `saredge` holds the area and the threshold.

        An `output` may also be a .gpkg or .geojson. Its polygons are then read as a GeoDataFrame.
    """
    return _raster(image, output, WaterSettings.parse(settings), mask_and_scale)


@_takes(EvaluateCall)
def evaluate(
    edges: Any,
    image: Any = None,
    truth: Any = None,
    *,
    quality: bool | str | PathLike[str] = False,
    progress: Progress = silent,
    **settings: Unpack[keywords.EvaluateCall],
) -> Evaluation:
    """Say how good an edge map is.

    Args:
        edges: a result or output of `detect`, or any tool's mask as an array or a file.
        image: what the edges were found in, for `score` and `location`. By default the files that
            `edges` records, if they are unchanged.
        truth: a mask of the true edges, for `f` and the measures after it.
        quality: True for each edge pixel's measures as `.quality`, or a .tif file to write them to.
        progress: `saredge.progress.shown` counts the tiles as they are done.
    """
    return evaluate_edges(edges, image, truth, quality=quality, progress=progress, **settings)


@_takes(LinesCall)
def lines(
    edges: Any, output: str | PathLike[str] | None = None, **settings: Unpack[keywords.LinesCall]
) -> Any:
    """Trace an edge map's polylines.

    Args:
        edges: a result or output of `detect`, or any tool's mask as an array or a file. One of
            `water` gives its shore.
        output: a .gpkg or .geojson file to write them to.

    Returns:
        A GeoDataFrame, or with an `output` the number of lines.
    """
    from saredge.products.lines import lines  # pyogrio loads a GDAL of its own

    return lines(edges, output, **settings)


@_takes(PolygonsCall)
def polygons(
    result: Any,
    output: str | PathLike[str] | None = None,
    **settings: Unpack[keywords.PolygonsCall],
) -> Any:
    """Trace the polygons of regions or of water.

    Args:
        result: a Dataset of `regions` or `water`, or the .zarr or .tif that holds one.
        output: a .gpkg or .geojson file to write them to. A .gpkg of water has the shore too.

    Returns:
        A GeoDataFrame, or with an `output` the number of polygons.
    """
    from saredge.products.polygons.trace import polygons  # pyogrio loads a GDAL of its own

    return polygons(result, output, **settings)


@_takes(PlotCall)
def plot(
    edges: Any,
    output: str | PathLike[str] | None = None,
    image: Any = None,
    *,
    ax: Any = None,
    **settings: Unpack[keywords.PlotCall],
) -> Any:
    """Draw edges, regions, water, lines or polygons over the backscatter.

    Args:
        edges: any result or output of saredge, another tool's edge mask, or a GeoDataFrame.
        output: a .png file. The call then returns a line that says what it shows.
        image: the backscatter. By default the input that the result records, if it is still there.
        ax: Matplotlib axes to draw on and return. With no output, they are new ones by default.
    """
    from saredge.products.picture import plot  # Matplotlib is slow to import

    return plot(edges, output, image, ax=ax, **settings)


@_takes(Settings)
def convergence(image: Any, **settings: Unpack[keywords.Settings]) -> xr.Dataset:
    """Follow the relaxation method over any image that `detect` takes. `method` may be left out.

    Returns:
        Along `iteration`, where 0 is the local tests: `changed`, the number of 2×2 blocks whose
        most probable label differs from the iteration before, and `entropy`, the blocks' mean in
        bits. The attribute `blocks` counts the blocks, which are those of four valid pixels.
    """
    chosen = Settings.parse({"method": "relaxation", **settings})
    _warn_unused(chosen, "on convergence", "layers", "tile", "overwrite", "dry_run", "zarr_format")
    return follow_relaxation(image, chosen)


def _raster(
    image: Any, output: str | PathLike[str] | None, settings: RasterSettings, unpack: bool
) -> Any:
    if output is not None:
        return arrays.stored_dataset(image, output, settings.for_output(output), unpack)
    if settings.dry_run:
        raise InputError(f"dry_run needs an output: add output='{settings.product}.zarr'")
    _warn_unused(settings, "without output=", "overwrite", "zarr_format")
    return arrays.as_dataset(image, settings, unpack)


def _warn_unused(settings: RasterSettings, where: str, *names: str) -> None:
    for name in sorted(settings.model_dump(include=set(names), exclude_defaults=True)):
        warnings.warn(f"{name} has no effect {where}", stacklevel=5)
