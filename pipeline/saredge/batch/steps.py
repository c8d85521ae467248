"""Makes the outputs of one scene, skipping those that are up to date."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from saredge import api
from saredge.batch.discovery import PathPattern, Task
from saredge.batch.report import Result, write_json
from saredge.batch.workers import Workers
from saredge.errors import InputError
from saredge.outputs.targets import output_at
from saredge.products.rasters.stored import run_stored
from saredge.products.rasters.summary import Summary
from saredge.progress import Progress
from saredge.settings import Settings
from saredge.settings.jobs import Job
from saredge.storage.location import Location

STAMPS = ".saredge"
"""A folder beside the lines, pictures and scores, which says what each was made from."""


@dataclass(frozen=True)
class Steps:
    """The job's commands, for one scene."""

    job: Job
    task: Task
    workers: Workers
    progress: Progress

    def __iter__(self) -> Iterator[tuple[str, Result]]:
        """Each command's result, as it ends."""
        if self.task.missing:
            raise InputError(f"no file matches {' or '.join(map(str, self.task.missing))}")
        summary = self._detect()
        facts: dict[str, Any] = {"shape": summary.shape, "notes": summary.notes}
        if summary.state != "planned":
            facts |= {"edge_pixels": summary.edges, "nodata_pixels": summary.nodata}
        yield "detect", Result(summary.state, summary.output, facts, str(summary))
        for command in self.job.steps:
            if command != "detect":
                yield command, self._product(command, summary.state == "planned")

    def _detect(self) -> Summary:
        """Make the raster. `overwrite` spares one that answers the request, so a batch resumes."""
        if output_at(self.task.outputs["detect"]).finished():
            try:
                return self._run_stored()
            except InputError:
                if not self.job.settings.overwrite:
                    raise
        where = {} if self.job.settings.dry_run else self.workers.settings()
        return self._run_stored(overwrite=self.job.settings.overwrite, **where)

    def _run_stored(self, **more: Any) -> Summary:
        asked = self._settings("detect") | more | {"dry_run": self.job.settings.dry_run}
        inputs, output = list(map(str, self.task.inputs)), self.task.outputs["detect"]
        return run_stored(inputs, output, Settings.parse(asked), progress=self.progress)

    def _settings(self, command: str) -> dict[str, Any]:
        """The command's settings, with this scene's own mask and truth."""
        settings, folder = dict(self.job.steps[command].settings), Location.parse(self.job.folder)
        for key in settings.keys() & {"mask", "truth"}:
            settings[key] = str(PathPattern.parse(settings[key], folder).filled(self.task.name))
        return settings

    def _product(self, command: str, raster_to_come: bool) -> Result:
        output, settings = self.task.outputs[command], self._settings(command)
        stamp, origin = output.parent / STAMPS / output.name, self._origin(settings)
        former = None
        with suppress(FileNotFoundError, ValueError):
            stamped = json.loads(former := stamp.read_bytes())
            if stamped["origin"] == origin and output.exists() and not raster_to_come:
                return Result("skipped", str(output), stamped["facts"])
        if self.job.settings.dry_run:
            return Result("planned", str(output), {})
        stamp.delete()
        raster = str(self.task.outputs["detect"])
        settings |= self.workers.settings() | {"overwrite": self.job.settings.overwrite}
        try:
            facts = _MAKERS[command](raster, output, settings)
        except InputError:
            if former:  # a refusal leaves the output as it was
                stamp.write_bytes(former)
            raise
        stamp.write_bytes(json.dumps({"origin": origin, "facts": facts}).encode())
        return Result("done", str(output), facts)

    def _origin(self, settings: Mapping[str, Any]) -> str:
        """A digest of all that a product depends on."""
        sources: list[Any] = [settings, output_at(self.task.outputs["detect"]).finished()]
        if "truth" in settings:
            truth = Location.parse(settings["truth"])
            sources += [truth.entry(), *sorted(truth.walk())]
        return sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()


def _lines(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"lines": api.lines(raster, str(output), **settings)}


def _plot(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"shows": api.plot(raster, str(output), **settings)}


def _evaluate(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    measures = api.evaluate(raster, **settings).as_dict()
    write_json(output, measures, settings["overwrite"])
    return {name: measures[name] for name in ("score", "f") if measures[name] is not None}


_MAKERS = {"lines": _lines, "plot": _plot, "evaluate": _evaluate}
