"""Runs a job's scenes one after another, and carries on past a bad one."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from saredge.batch.discovery import PathPattern, find_scenes
from saredge.batch.report import Report, Result, SceneReport
from saredge.batch.steps import Steps
from saredge.batch.workers import Workers
from saredge.engine.pools.base import ClusterLost
from saredge.errors import InputError, RunError
from saredge.progress import Progress, silent
from saredge.settings.jobs import Job
from saredge.storage.location import Location
from saredge.storage.redaction import redact

SAVE_SECONDS = 10.0

log = logging.getLogger(__name__)


def run_job(job: Job, progress: Progress = silent) -> Report:
    """Run every scene. A scene's fault is reported; one of the job or its cluster is raised."""
    folder = Location.parse(job.folder)
    inputs = [PathPattern.parse(text, folder) for text in job.settings.inputs]
    outputs = {
        command: PathPattern.parse(step.output, folder) for command, step in job.steps.items()
    }
    tasks = find_scenes(inputs, outputs, job.stacked)
    place = Location.parse(str(job.settings.report))
    if any(place in task.outputs.values() for task in tasks):
        raise InputError(f"the report {place} is also a scene's output: name another report")
    report = Report([SceneReport(task.name, list(map(str, task.inputs))) for task in tasks])
    with _saving(report, job) as save, Workers(job) as workers:
        for number, (task, outcome) in enumerate(zip(tasks, report.scenes, strict=True), 1):
            _run_scene(Steps(job, task, workers, progress), outcome, f"[{number}/{len(tasks)}]")
            save()
    return report


def _run_scene(steps: Steps, outcome: SceneReport, place: str) -> None:
    start = time.perf_counter()
    try:
        for command, result in steps:
            entry = {"state": result.state, "output": result.output, **result.facts}
            outcome.outputs[command] = entry
            if result.state != "skipped":
                log.info("%s %s: %s", place, outcome.name, _described(result))
    except Exception as error:
        outcome.state, outcome.error = "failed", _cause(error)
        if isinstance(error, ClusterLost) or steps.workers.broken:
            raise
        log.error("%s %s: failed: %s", place, outcome.name, outcome.error)
    else:
        busy = (entry["state"] for entry in outcome.outputs.values() if entry["state"] != "skipped")
        outcome.state = next(busy, "skipped")
        if outcome.state == "skipped":
            log.info("%s %s: already complete", place, outcome.name)
    finally:
        outcome.seconds = round(time.perf_counter() - start, 2)


def _described(result: Result) -> str:
    if result.text:
        return "; ".join(map(str.strip, result.text.splitlines()))
    facts = (
        f"{name}: {value:.3f}" if isinstance(value, float) else f"{name}: {value}"
        for name, value in result.facts.items()
    )
    return f"{result.output}; {'; '.join(facts) or result.state}"


def _cause(error: Exception) -> str:
    kind = "" if isinstance(error, InputError | RunError | OSError) else f"{type(error).__name__}: "
    return redact(kind + " ".join(str(error).splitlines()))


@contextmanager
def _saving(report: Report, job: Job) -> Iterator[Callable[[], None]]:
    """Write the report first, so that an older one cannot pass for it, then at times, and last."""
    due = 0.0

    def save(always: bool = False) -> None:
        nonlocal due
        if not job.settings.dry_run and (always or time.monotonic() >= due):
            report.write(Location.parse(str(job.settings.report)), job.settings.overwrite)
            due = time.monotonic() + SAVE_SECONDS

    save(always=True)
    try:
        yield save
    finally:
        save(always=True)
