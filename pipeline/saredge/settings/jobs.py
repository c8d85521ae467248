"""Job files: the scenes, where they run, and a table for each command that is run on them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePath
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import Field

from saredge.errors import InputError
from saredge.settings import Settings
from saredge.settings.base import Group, OneOrMore
from saredge.settings.cluster import ClusterSettings
from saredge.settings.evaluation import EvaluationSettings
from saredge.settings.files import anchored, read_toml
from saredge.settings.inputs import DateSettings
from saredge.settings.products import LineSettings, PlotSettings
from saredge.settings.rasters import RasterSettings
from saredge.settings.regions import RegionSettings, WaterSettings
from saredge.settings.slurm import SlurmSettings

QUEUE_SECONDS = 86_400.0
"""The default `wait` under SLURM, where workers come when the queue allows."""

Text = Annotated[str, Field(min_length=1)]
Table = dict[str, Any] | None
G = TypeVar("G", bound=Group)


class BatchSettings(Group):
    """batch"""

    report: Text | None = Field(
        None, description="the JSON report; by default JOB.report.json beside the job file"
    )
    overwrite: bool = Field(
        False, description="replace the rasters whose input or settings have changed"
    )
    dry_run: bool = Field(False, description="list the scenes and their plans, and write nothing")


class JobSettings(BatchSettings, ClusterSettings):
    """The top level of a job file."""

    inputs: Annotated[tuple[Text, ...], Field(min_length=1), OneOrMore]
    detect: Table = None
    regions: Table = None
    water: Table = None
    lines: Table = None
    plot: Table = None
    evaluate: Table = None
    slurm: Table = None


class ScoreSettings(EvaluationSettings, DateSettings):
    """evaluation of a scene"""

    truth: Text | None = None


RASTERS: dict[str, type[RasterSettings]] = {
    "detect": Settings,
    "regions": RegionSettings,
    "water": WaterSettings,
}
"""The commands that read a scene. The others read what the first of these made."""
_LAYERS, _VECTORS = (".zarr", ".tif", ".tiff"), (".gpkg", ".geojson")
_COMMANDS: dict[str, tuple[type[Group], tuple[str, ...]]] = {
    "detect": (Settings, _LAYERS),
    "regions": (RegionSettings, _LAYERS + _VECTORS),
    "water": (WaterSettings, _LAYERS + _VECTORS),
    "lines": (LineSettings, _VECTORS),
    "plot": (PlotSettings, (".png",)),
    "evaluate": (ScoreSettings, (".json",)),
}


class Step(NamedTuple):
    """A command's table: the pattern of its output, and the checked settings that were given."""

    output: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    """A checked job file. Relative paths start from `folder`."""

    folder: Path
    settings: JobSettings
    steps: Mapping[str, Step]
    slurm: SlurmSettings | None

    @property
    def stacked(self) -> bool:
        """Whether any command gives a result for each date."""
        return any(step.settings.get("each") for step in self.steps.values())

    @classmethod
    def read(cls, path: str | Path, flags: Mapping[str, Any]) -> Self:
        """Read a job file. Flags win over it, and a `scheduler` among them stands in for SLURM."""
        values, file = read_toml(path), Path(path).expanduser().absolute()
        defaults: dict[str, Any] = {"report": f"{file.stem}.report.json"}
        try:
            _check_places(values)
            slurm = _slurm(values["slurm"], file.parent) if "slurm" in values else None
            if slurm and "scheduler" not in flags:
                defaults["wait"] = QUEUE_SECONDS
            top = JobSettings.parse({**anchored(defaults | values, file.parent), **flags})
            steps = {name: _step(name, values[name]) for name in _COMMANDS if name in values}
            _refuse_shared_outputs(steps)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls(file.parent, top, steps, None if "scheduler" in flags else slurm)


def _check_places(values: Mapping[str, Any]) -> None:
    """Refuse a key in the wrong table: TOML puts it into the last one above it."""
    for key, value in values.items():
        owners = [name for name, model in RASTERS.items() if key in model.model_fields]
        if owners and key not in JobSettings.model_fields:
            raise InputError(f"{key} belongs under [{next(filter(values.get, owners), owners[0])}]")
        if key in (*_COMMANDS, "slurm"):
            if not isinstance(value, dict):
                raise InputError(f"{key} must be a table: write [{key}] on a line of its own")
            if stray := sorted(value.keys() & JobSettings.model_fields.keys()):
                raise InputError(f"{stray[0]} is under [{key}]: move it above the first table")
    if not values.keys() & RASTERS:
        raise InputError("a table is missing: add [detect], [regions] or [water]")
    if "detect" not in values and (readers := sorted(values.keys() & {"lines", "evaluate"})):
        raise InputError(f"[{readers[0]}] reads edges: add [detect]")
    if "slurm" in values and "scheduler" in values:
        raise InputError("scheduler and [slurm] both say where to run: keep one")


def _step(name: str, table: Mapping[str, Any]) -> Step:
    model, suffixes = _COMMANDS[name]
    settings = dict(table)
    output = settings.pop("output", None)
    if not isinstance(output, str) or PurePath(output).suffix.lower() not in suffixes:
        raise InputError(
            f"[{name}] needs an output that ends in {' or '.join(suffixes)}, "
            f'as in output = "out/{{name}}{suffixes[0]}"'
        )
    if unknown := re.search(r"(?<!\$)\{(?!name\})\w*\}", output):
        raise InputError(f"[{name}] output holds {unknown[0]}: only {{name}} is filled in")
    return Step(output, _parsed(model, name, settings).model_dump(mode="json", exclude_unset=True))


def _refuse_shared_outputs(steps: Mapping[str, Step]) -> None:
    for (one, first), (other, second) in combinations(steps.items(), 2):
        if PurePath(first.output) == PurePath(second.output):
            raise InputError(f"[{one}] and [{other}] both write {first.output}: give each its own")


def _slurm(table: Mapping[str, Any], folder: Path) -> SlurmSettings:
    logs = SlurmSettings.model_fields["logs"].default
    return _parsed(SlurmSettings, "slurm", anchored({"logs": logs, **table}, folder))


def _parsed(model: type[G], name: str, table: Mapping[str, Any]) -> G:
    try:
        return model.parse(table)
    except InputError as error:
        raise InputError(f"[{name}] {error}") from None
