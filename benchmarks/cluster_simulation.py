"""A simulation of a large cluster: what the driver and the scheduler pay for each further tile.

python -m benchmarks.cluster_simulation [detect|water] [--sides TILES TILES] [--threads N]
                                        [--scene FILE]

The driver, the scheduler, the mosaic's files and the stored records are real. The tiles are not:
each waits for as long as a real one took, and then stores next to nothing, or a real tile's graph
of regions. So a few processes can stand for hundreds of cores. Nothing here measures a network.
"""

import argparse
import os
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from distributed import Client

from benchmarks.mosaics import PERIOD, simulated, write_mosaic
from benchmarks.scaling import Meter, cpu_seconds, real_period
from harness.clusters import Cluster
from saredge.core.detector import SWEEPS, Frame, Seam
from saredge.core.geometry import Tiling
from saredge.engine import tiles
from saredge.engine.plan import Plan
from saredge.engine.work import TileResult, Work
from saredge.inputs.image import open_image
from saredge.outputs import checkpoints, zarr_group
from saredge.products.rasters import storing
from saredge.products.rasters.kinds import PRODUCTS
from saredge.products.rasters.stored import run_stored
from saredge.products.regions import labelling
from saredge.products.water.bodies import label_water
from saredge.settings import Settings
from saredge.settings.regions import WaterSettings
from saredge_kernels.regions import graph, runs

TILE, PROCESSES = PERIOD // 2, 4
SETTINGS = {"detect": Settings, "water": WaterSettings}
SIDES = {"detect": (96, 192), "water": (20, 40)}
"""Of the two mosaics, in tiles."""
COSTS = "driver", "whole graph", "scheduler", "idle"
"""The second is the driver's too. The last is what both would have used in that time anyway."""
CHOSEN = {"tile": TILE, "units": "intensity"}


def real_seconds(product, source, folder):
    """The CPU time of one tile, read, computed and stored: the least of two runs on 16 tiles."""
    settings, spent = SETTINGS[product].parse(CHOSEN | {"workers": 1}), []
    for _ in range(2):
        start = time.process_time() - time.thread_time()  # this thread is the driver
        run_stored(source, folder / "real.zarr", settings)
        spent.append((time.process_time() - time.thread_time() - start) / 16)
        rmtree(folder / "real.zarr")
    return min(spent)


def real_parts(source):
    """The parts of 4 × 4 tiles, without their runs. Any even mosaic repeats the inner ones."""
    image = open_image(source, settings := WaterSettings.parse(CHOSEN))
    work = Work(image.scene, storing.calibrated(image, settings)[0], Tiling(image.grid.shape, TILE))
    emptied = dict.fromkeys([*runs.Runs._fields, "places", "offsets"], np.ones(1, np.int32))
    return {index: work.run(index).layers | emptied for index in np.ndindex(4, 4)}


def simulated_edges(seconds, work, index, given=None):
    time.sleep(seconds)
    frame = Frame(*(np.zeros((1, length), np.float32) for length in (3, 1, 1)))
    seam = Seam(frame, frame._replace(row=frame.left))
    layers = dict.fromkeys(Settings().layers, np.ones((1, 1), np.uint8))
    return TileResult(layers, dict.fromkeys(SWEEPS, seam))


def simulated_part(seconds, parts, work, index):
    """The real part that the mosaic repeats at this tile, moved here."""
    time.sleep(seconds)
    last, width = work.tiling.columns - 1, work.tiling.shape[1]
    model = tuple(0 if n == 0 else 3 if n == last else 2 - n % 2 for n in index)
    down, across = TILE * np.subtract(index, model)
    regions = parts[model]["regions"].copy()
    found = regions[:, graph.AREA] > 0
    row, column = np.divmod(regions[found, graph.FIRST], 4 * TILE)
    regions[found, graph.FIRST] = (row + down) * width + column + across
    regions[:, [graph.ROWS, graph.COLUMNS]] += regions[:, [graph.AREA]] * [down, across]
    return TileResult(parts[model] | {"regions": regions}, {})


def stand_in(tile):
    """Make this worker run `tile` in place of all that reads, computes or encodes pixels."""

    def patch_graph(job, blocks, lead):
        return SimpleNamespace(compute=lambda **_: [job.run(blocks, box) for box in blocks.boxes()])

    Work.run = lambda work, *arguments: tile(work, *arguments)
    tiles.patch_graph = patch_graph
    zarr_group.encode_chunk = lambda *_: b"chunk"
    checkpoints.flush = runs.expand = runs.place_offsets = lambda *_: None
    labelling.blank = lambda names, _: dict.fromkeys(names, np.ones((1, 1), np.uint8))


@contextmanager
def timing_the_graph():
    """Gives a list of the CPU seconds that the driver spends on the whole graph of regions."""
    spent = []

    def timed(function, *arguments):
        start = time.thread_time()
        result = function(*arguments)
        spent.append(time.thread_time() - start)
        return result

    water = PRODUCTS["water"]._replace(run=partial(labelling.run, partial(timed, label_water)))
    with (
        patch.dict(PRODUCTS, water=water),
        patch.object(labelling, "join_strips", partial(timed, labelling.join_strips)),
    ):
        yield spent


def costs(meter, cluster, client, job):
    """Run a job, print its row, and give its CPU seconds for each of `COSTS`."""
    tasks = partial(client.run_on_scheduler, lambda dask_scheduler: dask_scheduler.n_tasks)
    earlier, before = tasks(), cpu_seconds(cluster)
    with timing_the_graph() as spent:
        summary, (driver, scheduler, _) = meter.measure(job)
    idle = (cpu_seconds(cluster) - before)[:2].sum() - driver - scheduler
    found = np.array([driver - sum(spent), sum(spent), scheduler, idle])
    cells = summary.tiles, round(summary.seconds), tasks() - earlier, *found.round(2)
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return found


def simulate(product, period, sides, threads, folder):
    output = folder / "out.zarr"
    small = write_mosaic(folder / "small.zarr", (4 * TILE,) * 2, period)
    seconds = real_seconds(product, small, folder)
    tile = partial(simulated_edges, seconds)
    if product == "water":
        tile = partial(simulated_part, seconds, real_parts(small))
    print(f"Simulation of {product} on {threads} threads. A tile waits {1e3 * seconds:.0f} ms.")
    print("| tiles | seconds | tasks | CPU s:", " | ".join(COSTS), "|\n" + "|---" * 7 + "|")
    with (
        Cluster(folder, PROCESSES, threads // PROCESSES) as cluster,
        Client(cluster.ready(), set_as_default=False) as client,
        patch.object(Plan, "memory", 0),
    ):
        client.run(stand_in, tile)
        settings = SETTINGS[product].parse(CHOSEN | {"scheduler": client})
        run_stored(small, output, settings)
        meter, found = Meter(cluster), []
        for side in sides:
            rmtree(output)
            source = write_mosaic(folder / f"{side}.zarr", (side * TILE,) * 2, period)
            job = partial(run_stored, source, output, settings)
            found.append(costs(meter, cluster, client, job))
    further = (found[1] - found[0]) / (sides[1] ** 2 - sides[0] ** 2)
    for name, cost in (("further", further), ("average", found[1] / sides[1] ** 2)):
        parts = ", ".join(f"{part} {1e3 * x:.3f}" for part, x in zip(COSTS, cost, strict=True))
        shares = (
            f"{cost[:-1].sum() / seconds:.3%} of its work, {cost.sum() / seconds:.3%} with idle"
        )
        print(f"Each {name} tile, in ms: {parts}. That is {shares}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("product", nargs="?", choices=SETTINGS, default="detect")
    parser.add_argument("--sides", nargs=2, type=int, help="two even numbers of tiles")
    parser.add_argument("--threads", type=int, default=256)
    parser.add_argument("--scene", type=Path, help="to mirror, in place of simulated fields")
    options = parser.parse_args()
    sides = options.sides or SIDES[options.product]
    if sides[0] % 2 or sides[1] % 2 or not 4 <= sides[0] < sides[1]:
        parser.error("the sides must be even, at least 4, and the smaller first")
    period = real_period(options.scene) if options.scene else simulated()
    os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"  # it samples every thread
    with TemporaryDirectory() as folder:
        simulate(options.product, period, sides, options.threads, Path(folder))


if __name__ == "__main__":
    main()
