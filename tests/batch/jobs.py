"""Small scenes and job files."""

import json
from pathlib import Path

import numpy as np
import zarr

from saredge.cli import main
from saredge.storage.location import Location
from tests.inputs.files import write_tiff
from tests.scenes import step

CONFIGS = Path(__file__).parents[2] / "configs"
SHAPE = (96, 128)


def scene(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_tiff(path, step(SHAPE, seed=seed))


def run(job, *flags):
    return main(["run", str(job), *map(str, flags)])


def report(job):
    return json.loads(job.with_suffix(".report.json").read_text())


def states(job):
    return {each["name"]: each["state"] for each in report(job)["scenes"]}


def layers(output):
    """The stored bytes of every layer of a Zarr output."""
    group = zarr.open_group(Location.parse(output).zarr_store(read_only=True), mode="r")
    return np.stack([group[name][:] for name in ("edges", "strength", "direction", "offset")])


def versions(folder):
    return {entry.name: entry.version for entry in Location.parse(folder).walk()}
