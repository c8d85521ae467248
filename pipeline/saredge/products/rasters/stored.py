"""A raster product from files to a stored output, which resumes where an earlier run stopped."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from saredge.engine.plan import Plan, plan
from saredge.engine.pools.choice import Pool, open_pool
from saredge.engine.sources import Sources
from saredge.engine.work import Work
from saredge.errors import InputError, RunError
from saredge.inputs.image import Image, open_image
from saredge.outputs import checkpoints, provenance
from saredge.outputs.checkpoints import Counts, StoredCheckpoints
from saredge.outputs.integrity import brief
from saredge.outputs.provenance import Record
from saredge.outputs.targets import Output, ZarrOutput, output_at
from saredge.products.rasters.kinds import PRODUCTS
from saredge.products.rasters.summary import Summary
from saredge.progress import Progress, silent
from saredge.settings.rasters import RasterSettings
from saredge.storage.location import Location
from saredge.storage.lock import LockToken, lock


def run_stored(
    inputs: Any,
    output: "str | os.PathLike[str] | Location | Output",
    settings: RasterSettings,
    progress: Progress = silent,
) -> Summary:
    """Make the settings' product of `inputs` in an output, resuming or skipping an earlier run."""
    start = time.perf_counter()
    target = output if isinstance(output, Output) else output_at(output)
    image = open_image(inputs, settings)
    target.refuse_harm(image.paths)
    job = _Job(image, target, settings, progress)
    if (summary := job.skip()) is None:
        with open_pool(settings, job.sources.lazy) as pool:
            summary = job.run(pool)
    return replace(summary, seconds=time.perf_counter() - start)


def shipped(work: Work, pool: Pool) -> Work:
    """The work, with arrays in memory cut into chunks if they must travel to a cluster."""
    sources = Sources(work.scene.bands)
    return replace(work, scene=sources.chunked(work.tiling.tile).scene) if pool.remote else work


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
        # A product's first layer is counted for the summary, whether or not it is stored.
        first = type(self.settings).model_fields["layers"].default[0]
        layers = tuple(dict.fromkeys([*self.settings.layers, first]))
        counted = self.settings.model_copy(update={"layers": layers})
        detector, calibration = self.product.calibrate(self.image, counted)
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
        with (
            _naming_causes(self.output),
            lock(self.output.side_folder, self.output.location) as token,
        ):
            self.output.recover()
            return self._found() or self._write(record, *planned(), pool, token)

    def _write(
        self, record: Record, chosen: Plan, resumes: bool, pool: Pool, token: LockToken
    ) -> Summary:
        group, tiling = self.output.group, chosen.work.tiling
        if not resumes:
            checkpoints.create(group, self.image.grid, record | {"tile": tiling.tile})
        kept = StoredCheckpoints(group, tiling, self.settings.layers, record["zarr_format"], token)
        done = _intact(kept, pool)
        resumed = max(len(done), len(kept.parts()))
        if len(done) < len(tiling):
            kept.forget_links()
        with self.progress(len(tiling), len(done)) as advance:
            findings = self.product.run(shipped(chosen.work, pool), kept, pool, done, advance)
        repaired = findings.pop("repaired", 0)  # it depends on the tiling, so it is not recorded
        outcome = {"pixels": _close(kept, pool)._asdict(), **findings}
        self._refuse_mixture(kept)
        self.output.publish(kept, self.image.grid, outcome)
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
        return InputError(
            f"{self.output.location} {what} ({change}): "
            "add --overwrite to replace it, or name another output"
        )

    def _described(self, chosen: Plan, resumed: int) -> Summary:
        return replace(
            self.summary,
            tile=chosen.work.tiling.tile,
            tiles=len(chosen.work.tiling),
            halo=chosen.work.halo,
            threads=chosen.threads,
            memory=chosen.memory,
            available=chosen.available,
            resumed=resumed,
        )


def _intact(kept: StoredCheckpoints, pool: Pool) -> set[tuple[int, int]]:
    strips = groupby(sorted(checkpoints.recorded(kept.group)), itemgetter(0))
    return set().union(*pool.map(kept.intact, (list(places) for _, places in strips)))


def _close(kept: StoredCheckpoints, pool: Pool) -> Counts:
    """Flush the chunks, write their inventories, and count the pixels."""
    counts, strips = zip(*pool.map(kept.close_strip, range(kept.tiling.strips)), strict=True)
    kept.write_inventories({key: entry for strip in strips for key, entry in strip.items()})
    return Counts(*map(sum, zip(*counts, strict=True)))


@contextmanager
def _naming_causes(output: Output) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RunError(
            f"cannot write {output.location}: {error.strerror}. "
            "Finished tiles are kept: make room and run the same command again"
        ) from None
