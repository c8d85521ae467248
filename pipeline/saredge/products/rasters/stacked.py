"""A raster product for each date of a stack, in one Zarr that gains only the dates it lacks."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pyproj import CRS

from saredge.core.labels import span
from saredge.engine.plan import Plan, plan
from saredge.engine.pools.choice import Pool, open_pool
from saredge.errors import InputError, RunError
from saredge.inputs.image import Image
from saredge.inputs.step_identity import Identities
from saredge.inputs.steps import Step, split
from saredge.outputs import checkpoints, provenance, stacks
from saredge.outputs.checkpoints import Counts, StoredCheckpoints
from saredge.outputs.integrity import brief
from saredge.outputs.provenance import Record
from saredge.outputs.targets import CogOutput, Output, ZarrOutput
from saredge.products.rasters import storing
from saredge.products.rasters.kinds import PRODUCTS
from saredge.products.rasters.summary import Summary, distinct
from saredge.progress import Advance, Progress
from saredge.settings.rasters import RasterSettings
from saredge.storage.location import Location
from saredge.storage.lock import LockToken


def run_stacked(
    inputs: Any, output: Output, settings: RasterSettings, progress: Progress
) -> Summary:
    """Make the product of every step along `settings.each` that the output does not yet hold."""
    if isinstance(output, CogOutput):
        raise InputError(
            f"--each needs a .zarr output, since {output.location.name} can hold only one date: "
            "for a GeoTIFF of each date, run a job file with {name} for the date"
        )
    job = _StackJob(split(inputs, str(settings.each), settings), output, settings)
    if not settings.dry_run and (output.side_folder.exists() or stacks.committing(output.location)):
        with storing.writing(output):
            pass
    seen = output.finished()
    if not (left := job.survey()).steps:
        return job.skipped(left)
    with open_pool(settings, job.first.lazy) as pool:
        if settings.dry_run:
            return job.planned(left, pool)
        with storing.writing(output) as token:
            left = left if output.finished() == seen else job.survey()
            return job.write(left, pool, token, progress) if left.steps else job.skipped(left)


class _Left(NamedTuple):
    """What is left to do."""

    steps: Sequence[Step]
    group: Location
    kept: Sequence[Record] = ()
    """The entries of the steps that stay as they are. The others follow them."""
    tile: int | None = None
    """The tile of the group, if the group is kept."""
    notes: tuple[str, ...] = ()


class _StackJob:
    """One request for one stack."""

    def __init__(self, steps: Sequence[Step], output: Output, settings: RasterSettings) -> None:
        self.steps, self.output, self.settings = steps, output, settings
        self.identities = Identities()
        # A stored date sets the grid, so that a new one is refused if it lies elsewhere.
        held = {entry["label"] for entry in (output.finished() or {}).get("steps", ())}
        self.leader = next((step for step in steps if step.label in held), steps[0])
        self.first = self.leader.open(settings)
        output.refuse_harm({*self.first.paths, *(path for step in steps for path in step.paths)})
        output.refuse_grid(self.first.grid)
        own, identity = self.leader.paths, self.first.identity
        masks = {
            name: d for name, d in identity["files"].items() if settings.mask and name not in own
        }
        epsg = CRS(self.first.grid.crs).to_epsg() if self.first.grid.crs else None
        self.request = provenance.stack_request(self.first, settings) | {
            "identity": {"files": masks, "grid": identity["grid"], "epsg": epsg},
            "zarr_format": settings.zarr_format if isinstance(output, ZarrOutput) else 2,
        }

    def survey(self) -> _Left:
        """Compare the request with the output. Another result, or a changed date, is refused."""
        record = self.output.finished()
        if self.settings.overwrite or not record:
            return self._afresh()
        if change := provenance.change_from_finished(record, self.request):
            raise storing.refusal(self.output, "holds another result", change)
        held = {entry["label"]: entry for entry in record["steps"]}
        new = [step for step in self.steps if step.label not in held]
        absent = sorted(held.keys() - {step.label for step in self.steps})
        if changes := self._changes(held, new, absent):
            raise storing.refusal(self.output, "holds another result", brief(changes))
        found = self.output.examine(record)
        if found.damage:
            what = f"is damaged ({brief(found.damage)})"
            if edits := found.edits or self.output.examine(record, deep=True).edits:
                raise storing.refusal(self.output, f"{what}, and holds edits", brief(edits))
            if absent:
                raise storing.refusal(
                    self.output, f"{what}, and the input lacks dates", span(absent)
                )
            return self._afresh()._replace(
                notes=(f"made again, as it was damaged: {brief(found.damage)}",)
            )
        if new and found.edits:
            raise storing.refusal(self.output, "cannot grow, as it holds edits", brief(found.edits))
        if new and not isinstance(self.output, ZarrOutput):  # one file, which is written whole
            if absent:
                raise storing.refusal(self.output, "holds dates that the input lacks", span(absent))
            return self._afresh()
        notes = [f"kept, though no longer in the input: {span(absent)}"] if absent else []
        if new and record["version"] != self.request["version"]:
            notes.append(f"earlier dates are from saredge {record['version']}")
        if new and record["dated"] and new[0].label < max(held):
            notes.append(f"{new[0].label} is stored after later dates: sort them with sortby")
        return _Left(new, self.output.location, record["steps"], record["tile"], tuple(notes))

    def _changes(
        self, held: dict[str, Record], new: Sequence[Step], absent: Sequence[str]
    ) -> tuple[str, ...]:
        changes = [
            f"the input of {step.label} changed"
            for step in self.steps
            if step.label in held and not self.identities.same(step, held[step.label]["identity"])
        ]
        # A pass is named after its first frame, and an earlier frame may arrive late.
        files = {path for step in new if all(p.whole for p in step.parts) for path in step.inputs}
        changes += [f"the input of {n} changed" for n in absent if files & {*held[n]["inputs"]}]
        kinds = {type(e.get("value")) for e in (*held.values(), *map(provenance.step_entry, new))}
        if len(kinds) > 1:
            changes.append(f"its {self.settings.each} is of another type than the input's")
        return tuple(changes)

    def _afresh(self) -> _Left:
        """All steps, into the unfinished group if that is of the same request."""
        record, parts = self.output.unfinished(), ("version", *provenance.REQUEST)
        changes = (provenance.difference(record, self.request, p) for p in parts if record)
        change = next(filter(None, changes), "")
        if change and not self.settings.overwrite:
            raise storing.refusal(self.output, "is part of another run", change)
        return _Left(
            self.steps, self.output.group, (), record["tile"] if record and not change else None
        )

    def skipped(self, left: _Left) -> Summary:
        return replace(self._summary(left.kept, left.notes), state="skipped")

    def planned(self, left: _Left, pool: Pool) -> Summary:
        summary = self._summary(left.kept, [*self.first.notes, *left.notes], self._plan(left, pool))
        count = len(left.kept) + len(left.steps)
        return replace(summary, state="planned", dates=count, earlier=len(left.kept))

    def write(self, left: _Left, pool: Pool, token: LockToken, progress: Progress) -> Summary:
        chosen, grid = self._plan(left, pool), self.first.grid
        tiling, start = chosen.work.tiling, len(left.kept)
        record: Record = self.request | provenance.stack_steps(
            [*map(provenance.step_entry, left.steps)]
        )
        record["tile"] = tiling.tile
        if left.tile is None:
            checkpoints.create(left.group, grid, record)
        entries, notes, earlier = list(left.kept), [*self.first.notes], start
        with progress(len(tiling) * len(left.steps), 0) as advance:
            for position, step in enumerate(left.steps, start):
                layers, zarr_format = self.settings.layers, record["zarr_format"]
                kept = StoredCheckpoints(left.group, tiling, layers, zarr_format, token, position)
                if entry := self._done_before(step, left.group, position):
                    advance(len(tiling))
                    earlier += 1
                else:
                    image = self.first if step is self.leader else step.open(self.settings, grid)
                    entry = self._run(step, image, kept, position, pool, advance)
                    notes += image.notes
                entries.append(entry)
        self._refuse_mixture(left, entries[start:])
        token.check()
        record |= provenance.stack_steps(entries) | {"pixels": _total(entries)}
        stacks.commit(left.group, grid, record, start)
        self.output.publish(kept, grid, {}, pool)
        summary = self._summary(entries, [*distinct(notes), *left.notes], chosen)
        found = (f"{e['label']}: {line}" for e in entries[start:] for line in e.get("text", ()))
        return replace(summary, earlier=earlier, findings=tuple(found))

    def _plan(self, left: _Left, pool: Pool) -> Plan:
        detector, _ = storing.calibrated(self.first, self.settings)
        return plan(self.first.scene, detector, left.tile or self.settings.tile, pool)

    def _done_before(self, step: Step, group: Location, position: int) -> Record | None:
        """The step's entry, if a run that was stopped had finished it in this position."""
        entry: Record = (stacks.ended(group, position) or [{}])[0]
        same = (entry.get("label"), entry.get("version")) == (step.label, self.request["version"])
        return entry if same and self.identities.same(step, entry["identity"]) else None

    def _run(
        self,
        step: Step,
        image: Image,
        kept: StoredCheckpoints,
        position: int,
        pool: Pool,
        advance: Advance,
    ) -> Record:
        identity = self.identities.of(step)
        detector, calibration = storing.calibrated(image, self.settings)
        work = plan(image.scene, detector, kept.tiling.tile, pool).work
        asked = provenance.step_entry(step, image) | {"identity": identity}
        entry: Record = json.loads(json.dumps(asked | {"calibration": calibration}))
        kept.check()
        stacks.begin(kept.group, position, entry)
        advance(len(done := storing.tiles_done(kept, pool)))
        run = PRODUCTS[self.settings.product].run
        findings = run(storing.shipped(work, pool), kept, pool, done, advance)
        findings.pop("repaired", None)
        counts, chunks = storing.close(kept, pool)
        entry |= {"pixels": counts._asdict(), **findings}
        stacks.end(kept.group, position, entry, chunks)
        return entry

    def _refuse_mixture(self, left: _Left, entries: Sequence[Record]) -> None:
        now = Identities()
        for position, (step, entry) in enumerate(
            zip(left.steps, entries, strict=True), len(left.kept)
        ):
            if now.rewritten(step, entry["identity"]):
                checkpoints.folder_of(left.group, position).delete()
                raise RunError(
                    f"the input of {step.label} changed during the run: "
                    "run again when it is no longer written to"
                )

    def _summary(
        self, entries: Sequence[Record], notes: Sequence[str], chosen: Plan | None = None
    ) -> Summary:
        summary = Summary(str(self.output.location), "done", self.first.grid.shape, tuple(notes))
        summary = replace(summary, dates=len(entries), each=str(self.settings.each))
        summary = summary.ending({"pixels": _total(entries)})
        return summary.following(chosen) if chosen else summary


def _total(entries: Sequence[Record]) -> dict[str, int]:
    return {name: sum(entry["pixels"][name] for entry in entries) for name in Counts._fields}
