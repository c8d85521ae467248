"""A raster product from files to a stored output, which resumes where an earlier run stopped."""

import os
import time
from dataclasses import replace
from typing import Any

from saredge.engine.plan import Plan, plan
from saredge.engine.pools.choice import Pool, open_pool
from saredge.engine.sources import Sources
from saredge.errors import InputError, RunError
from saredge.inputs.image import Image, open_image
from saredge.outputs import checkpoints, provenance
from saredge.outputs.checkpoints import StoredCheckpoints
from saredge.outputs.integrity import brief
from saredge.outputs.provenance import Record
from saredge.outputs.targets import Output, ZarrOutput
from saredge.products.rasters import storing
from saredge.products.rasters.destinations import output_for
from saredge.products.rasters.kinds import PRODUCTS
from saredge.products.rasters.stacked import run_stacked
from saredge.products.rasters.summary import Summary
from saredge.progress import Progress, silent
from saredge.settings.rasters import RasterSettings
from saredge.storage.location import Location
from saredge.storage.lock import LockToken


def run_stored(
    inputs: Any,
    output: "str | os.PathLike[str] | Location | Output",
    settings: RasterSettings,
    progress: Progress = silent,
) -> Summary:
    """Make the settings' product of `inputs` in an output, resuming or skipping an earlier run."""
    start = time.perf_counter()
    target = output if isinstance(output, Output) else output_for(output, settings)
    summary = (run_stacked if settings.each else _run_one)(inputs, target, settings, progress)
    return replace(summary, seconds=time.perf_counter() - start)


def _run_one(inputs: Any, output: Output, settings: RasterSettings, progress: Progress) -> Summary:
    image = open_image(inputs, settings)
    output.refuse_harm(image.paths)
    output.refuse_grid(image.grid)
    job = _Job(image, output, settings, progress)
    if summary := job.skip():
        return summary
    with open_pool(settings, job.sources.lazy) as pool:
        return job.run(pool)


class _Job:
    """One request for one output."""

    def __init__(self, image: Image, output: Output, settings: RasterSettings, progress: Progress):
        self.image, self.output, self.settings, self.progress = image, output, settings, progress
        self.product, self.sources = PRODUCTS[settings.product], Sources.of(image.scene)
        self.request = provenance.request(image, settings) | {"identity": image.identity}
        self.request["zarr_format"] = settings.zarr_format if isinstance(output, ZarrOutput) else 2
        self.summary = Summary(str(output.location), "done", image.grid.shape, image.notes)
        self.damaged: Record | None = None
        """The record of a finished output that is to be made again, as it is no longer whole."""

    def skip(self) -> Summary | None:
        """The summary, if the output is what was asked for and needs no tidying."""
        self._resumable(self.request)
        found = self._found()
        return None if self.output.side_folder.exists() and not self.settings.dry_run else found

    def run(self, pool: Pool) -> Summary:
        detector, calibration = storing.calibrated(self.image, self.settings)
        record = self.request | {"calibration": calibration}
        self.summary = replace(self.summary, tuning=calibration.get("tuning"))

        def planned() -> tuple[Plan, bool]:
            earlier = self._resumable(record)
            former = earlier or (None if self.settings.tile else self.damaged)
            tile = former["tile"] if former else self.settings.tile
            return plan(self.sources.scene, detector, tile, pool), earlier is not None

        chosen, resumes = planned()
        if self.settings.dry_run:
            done = checkpoints.begun(self.output.group) if resumes else 0
            return replace(self._described(chosen, done), state="planned")
        was_finished = self.output.finished()
        with storing.writing(self.output) as token:
            if not (found := self._found()):
                return self._write(record, *planned(), pool, token)
        if was_finished:
            return found
        return replace(found.following(chosen), state="done", resumed=len(chosen.work.tiling))

    def _write(
        self, record: Record, chosen: Plan, resumes: bool, pool: Pool, token: LockToken
    ) -> Summary:
        group, tiling = self.output.group, chosen.work.tiling
        if not resumes:
            checkpoints.create(group, self.image.grid, record | {"tile": tiling.tile})
        kept = StoredCheckpoints(group, tiling, self.settings.layers, record["zarr_format"], token)
        done = storing.tiles_done(kept, pool)
        resumed = max(len(done), len(kept.parts()))
        with self.progress(len(tiling), len(done)) as advance:
            work = storing.shipped(chosen.work, pool)
            findings = self.product.run(work, kept, pool, done, advance)
        repaired = findings.pop("repaired", 0)  # it depends on the tiling, so it is not recorded
        counts, chunks = storing.close(kept, pool)
        kept.write_inventories(chunks)
        outcome = {"pixels": counts._asdict(), **findings}
        self._refuse_mixture(kept)
        self.output.publish(kept, self.image.grid, outcome, pool)
        return replace(self._described(chosen, resumed).ending(outcome), repaired=repaired)

    def _refuse_mixture(self, kept: StoredCheckpoints) -> None:
        now = {"identity": replace(self.image).identity}
        if change := provenance.difference(self.request, now, "identity"):
            kept.abandon()
            raise RunError(f"{change}, during the run: run again when it is no longer written to")

    def _found(self) -> Summary | None:
        """The summary of a whole output that answers the request. Another result is refused."""
        if self.settings.overwrite or not (record := self.output.finished()):
            return None
        if change := provenance.change_from_finished(record, self.request):
            raise self._refusal("holds another result", change)
        if not (found := self.output.examine(record)).damage:
            return replace(self.summary.ending(record), state="skipped")
        damage = brief(found.damage)
        if edits := found.edits or self.output.examine(record, deep=True).edits:
            raise self._refusal(f"is damaged ({damage}), and holds edits", brief(edits))
        self.damaged = record
        notes = (*self.image.notes, f"made again, as it was damaged: {damage}")
        self.summary = replace(self.summary, notes=notes)
        return None

    def _resumable(self, wanted: Record) -> Record | None:
        """The record of an unfinished run of the same request. Any other is refused."""
        if self.output.finished() and not (self.settings.overwrite or self.damaged):
            return None
        record = self.output.unfinished()
        parts = ("version", *provenance.REQUEST, "calibration")
        changes = (provenance.difference(record or wanted, wanted, p) for p in parts if p in wanted)
        change = next(filter(None, changes), "")
        if change and not self.settings.overwrite:
            raise self._refusal("is part of another run", change)
        return None if change else record

    def _refusal(self, what: str, change: str) -> InputError:
        return storing.refusal(self.output, what, change)

    def _described(self, chosen: Plan, resumed: int) -> Summary:
        return replace(self.summary.following(chosen), resumed=resumed)
