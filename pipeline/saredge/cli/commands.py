"""The subcommands: each one's arguments, its groups of settings, and what it calls.

Each imports the numeric stack only when it runs, so that help answers at once.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from saredge.cli.logs import logging_events
from saredge.engine.pools.allocator import importing
from saredge.errors import RunError
from saredge.progress import shown
from saredge.settings import GROUPS, Settings
from saredge.settings.base import Group
from saredge.settings.cluster import ClusterSettings
from saredge.settings.evaluation import EvaluationSettings
from saredge.settings.files import read_config
from saredge.settings.inputs import DateSettings, InputSettings
from saredge.settings.jobs import BatchSettings, Job
from saredge.settings.products import (
    LineSettings,
    PaperSettings,
    PlotSettings,
    PolygonSettings,
    ReplaceSettings,
)
from saredge.settings.rasters import RasterSettings, StackSettings
from saredge.settings.regions import (
    EvidenceSettings,
    RegionOptions,
    RegionSettings,
    WaterOptions,
    WaterSettings,
)
from saredge.settings.running import RunSettings

Flags = dict[str, Any]
Argument = tuple[str, dict[str, Any]]
Run = Callable[[Namespace, Flags], int | None]
"""Takes the arguments and the settings that were typed, and gives any exit code but 0."""


class Command(NamedTuple):
    """A subcommand. The docstring of `run` is its line in the help."""

    run: Run
    arguments: Sequence[Argument]
    groups: Sequence[type[Group]]


COMMANDS: dict[str, Command] = {}


def _command(*arguments: Argument, groups: Sequence[type[Group]] = ()) -> Callable[[Run], None]:
    return lambda run: COMMANDS.update({run.__name__: Command(run, arguments, groups)})


def _argument(name: str, metavar: str, text: str, **more: Any) -> Argument:
    return name, {"metavar": metavar, "help": text, **more}


def _folder(default: str) -> Argument:
    text = f"where to write (default: {default})"
    return _argument("folder", "FOLDER", text, nargs="?", default=default)


_EDGES = _argument("edges", "EDGES", "an output of detect, or any tool's mask")
_IMAGE = _argument("--image", "INPUT", "the backscatter; by default the recorded input", nargs="+")


_INPUTS = _argument("inputs", "INPUT", "a raster, or several to fuse or to mosaic", nargs="+")
_CONFIG = _argument("--config", "FILE", "a TOML file of settings; flags win")
_SEGMENTING = EvidenceSettings, InputSettings, StackSettings, RunSettings, ClusterSettings


def _output(kinds: str) -> Argument:
    return _argument("output", "OUTPUT", f"{kinds}: a path or s3:// URL")


def _store(model: type[RasterSettings], typed: Namespace, flags: Flags) -> None:
    settings = model.parse(
        (read_config(typed.config, typed.command) if typed.config else {}) | flags
    )
    try:
        with importing():
            from saredge.products.rasters.stored import run_stored

        print(run_stored(typed.inputs, typed.output, settings.for_output(typed.output), shown))
    except KeyboardInterrupt:
        message = "interrupted: finished tiles are kept, and the same command resumes"
        raise RunError(message) from None


@_command(_INPUTS, _output("a .zarr or .tif"), _CONFIG, groups=GROUPS)
def detect(typed: Namespace, flags: Flags) -> None:
    """find the edges of a SAR image or mosaic"""
    _store(Settings, typed, flags)


@_command(
    _INPUTS,
    _output("polygons in a .gpkg or .geojson, or labels in a .zarr or .tif"),
    _CONFIG,
    groups=(RegionOptions, *_SEGMENTING),
)
def regions(typed: Namespace, flags: Flags) -> None:
    """divide a SAR image into closed regions, such as fields"""
    _store(RegionSettings, typed, flags)


@_command(
    _INPUTS,
    _output("polygons and shore in a .gpkg, polygons in a .geojson, or a mask in a .zarr or .tif"),
    _CONFIG,
    groups=(WaterOptions, *_SEGMENTING),
)
def water(typed: Namespace, flags: Flags) -> None:
    """find the water and its shoreline"""
    _store(WaterSettings, typed, flags)


@_command(
    _EDGES,
    _IMAGE,
    _argument("--truth", "FILE", "a mask of the true edges"),
    _argument("--quality", "FILE", "write each edge pixel's measures to a .tif", default=False),
    ("--json", {"action": "store_true", "help": "print the measures as JSON"}),
    groups=(EvaluationSettings, DateSettings, ReplaceSettings, InputSettings, ClusterSettings),
)
def evaluate(typed: Namespace, flags: Flags) -> None:
    """score an edge map, with or without ground truth"""
    with importing():
        from saredge.products.evaluation.evaluate import evaluate

    sources = typed.edges, typed.image, typed.truth
    result = evaluate(*sources, quality=typed.quality, progress=shown, **flags)
    print(json.dumps(result.as_dict(), indent=2) if typed.json else result)
    if typed.json:
        print(*result.notes, sep="\n", file=sys.stderr)


@_command(
    _EDGES,
    _argument("output", "OUTPUT", "a .gpkg or .geojson file"),
    groups=(LineSettings, ReplaceSettings, ClusterSettings),
)
def lines(typed: Namespace, flags: Flags) -> None:
    """turn an edge map into polylines"""
    with importing():
        from saredge.products.lines import lines

    count = lines(typed.edges, typed.output, **flags)
    print(f"{typed.output}: {count:,} line{'' if count == 1 else 's'}")


@_command(
    _argument("result", "RESULT", "a .zarr or .tif of regions or water"),
    _argument("output", "OUTPUT", "a .gpkg or .geojson file"),
    groups=(PolygonSettings, ReplaceSettings, ClusterSettings),
)
def polygons(typed: Namespace, flags: Flags) -> None:
    """turn stored regions or water into polygons"""
    with importing():
        from saredge.products.polygons.trace import polygons

    count = polygons(typed.result, typed.output, **flags)
    print(f"{typed.output}: {count:,} polygon{'' if count == 1 else 's'}")


@_command(
    _argument("edges", "RESULT", "any raster or vector output of saredge, or any tool's mask"),
    _argument("output", "OUTPUT", "a .png file"),
    _IMAGE,
    groups=(PlotSettings, ReplaceSettings, InputSettings, ClusterSettings),
)
def plot(typed: Namespace, flags: Flags) -> None:
    """draw edges, regions, water or vectors over the backscatter"""
    with importing():
        from saredge.products.picture import plot

    print(f"{typed.output}: {plot(typed.edges, typed.output, typed.image, **flags)}")


@_command(
    _argument("job", "JOB", "a TOML file of scenes and outputs; flags win"),
    groups=(BatchSettings, ClusterSettings),
)
def run(typed: Namespace, flags: Flags) -> int:
    """run a batch of scenes from a job file"""
    job = Job.read(typed.job, flags)
    with logging_events():
        from saredge.batch.runner import run_job

        report = run_job(job, shown)
    print(report if job.settings.dry_run else f"{report}; report in {job.settings.report}")
    return 0 if report.ok else 1


@_command(
    _argument("output", "OUTPUT", "an output of 'saredge detect'"),
    ("--deep", {"action": "store_true", "help": "read every byte of the output"}),
)
def status(typed: Namespace, flags: Flags) -> int:
    """say how far an output has got"""
    with importing():
        from saredge.outputs.status import status
        from saredge.products.rasters.destinations import output_for

    complete, text = status(output_for(typed.output), typed.deep)
    print(text)
    return 0 if complete else 1


@_command(_folder("demo"), groups=[ReplaceSettings])
def demo(typed: Namespace, flags: Flags) -> None:
    """simulate a mosaic, find its edges, fields and water, and save a picture"""
    with importing():
        from saredge.products.demo import demo

    for report in demo(typed.folder, shown, ReplaceSettings.parse(flags).overwrite):
        print(report, flush=True)


@_command(_folder("papers"), groups=[PaperSettings])
def papers(typed: Namespace, flags: Flags) -> None:
    """rerun the experiments of the two papers"""
    settings = PaperSettings.parse(flags)
    from saredge.papers import rerun

    for report in rerun(typed.folder, settings):
        print(report, flush=True)
