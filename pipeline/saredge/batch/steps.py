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
from saredge.outputs.targets import Output
from saredge.products.rasters.destinations import output_for
from saredge.products.rasters.stored import run_stored
from saredge.products.rasters.summary import Summary
from saredge.progress import Progress
from saredge.settings.jobs import RASTERS, Job
from saredge.settings.rasters import RasterSettings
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
        states = []
        for command in self.job.steps:
            if command in RASTERS:
                states.append((summary := self._raster(command)).state)
                yield command, _result(command, summary)
            else:
                yield command, self._product(command, states[0] == "planned")

    @property
    def _first(self) -> Output:
        """The output that lines, pictures and scores are made from."""
        return self._output(next(iter(self.job.steps)))

    def _output(self, command: str) -> Output:
        return output_for(self.task.outputs[command], self._parsed(command))

    def _raster(self, command: str) -> Summary:
        """Make a raster. `overwrite` spares one that needs no more than new dates, or nothing."""
        overwrite, output = self.job.settings.overwrite, self._output(command)
        if output.finished():
            try:
                found = self._run_stored(command, dry_run=True)
            except InputError:
                if not overwrite:
                    raise
            else:
                overwrite = False
                if found.state == "skipped":  # but a killed run may have left some tidying
                    return self._run_stored(command) if output.side_folder.exists() else found
        where = {} if self.job.settings.dry_run else self.workers.settings()
        return self._run_stored(command, overwrite=overwrite, **where)

    def _run_stored(self, command: str, **more: Any) -> Summary:
        settings = self._parsed(command, **{"dry_run": self.job.settings.dry_run} | more)
        inputs = list(map(str, self.task.inputs))
        return run_stored(inputs, self.task.outputs[command], settings, progress=self.progress)

    def _parsed(self, command: str, **more: Any) -> RasterSettings:
        settings = RASTERS[command].parse(self._settings(command) | more)
        return settings.for_output(self.task.outputs[command])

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
        raster = str(self._first.location)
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
        sources: list[Any] = [settings, self._first.finished()]
        if "truth" in settings:
            truth = Location.parse(settings["truth"])
            sources += [truth.entry(), *sorted(truth.walk())]
        return sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()


def _result(command: str, summary: Summary) -> Result:
    facts: dict[str, Any] = {"shape": summary.shape, "notes": summary.notes}
    facts |= {"dates": summary.dates} if summary.each else {}
    if summary.state != "planned":
        found = (
            {"edge_pixels": summary.edges} if command == "detect" else {"found": summary.findings}
        )
        facts |= found | {"nodata_pixels": summary.nodata}
    return Result(summary.state, summary.output, facts, str(summary))


def _lines(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"lines": api.lines(raster, str(output), **settings)}


def _plot(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"shows": api.plot(raster, str(output), **settings)}


def _evaluate(raster: str, output: Location, settings: Mapping[str, Any]) -> dict[str, Any]:
    measures = api.evaluate(raster, **settings).as_dict()
    write_json(output, measures, settings["overwrite"])
    return {name: measures[name] for name in ("score", "f") if measures[name] is not None}


_MAKERS = {"lines": _lines, "plot": _plot, "evaluate": _evaluate}
