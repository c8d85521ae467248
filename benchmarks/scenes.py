"""A mosaic of many scenes against as many pixels in one file, with 1,024 open files at most.

python -m benchmarks.scenes [--scenes 100 1000] [--overlap 64] [--compress deflate] [FLAGS...]

Further flags go to `saredge detect`. Each scene takes 8 MiB of the temporary folder.
"""

import argparse
import resource
from math import isqrt
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from benchmarks.mosaics import PERIOD, spread
from benchmarks.speed.processes import SAREDGE, whole
from harness.mosaics import CRS, ORIGIN, write_scene, write_vrt
from saredge.core.geometry import Box, Tiling
from saredge.simulation import fields, speckle

SIDE = 1024


def cut(ground, box):
    """A box of the ground, which repeats."""
    rows, columns = (np.arange(part.start, part.stop) % PERIOD for part in box.slices)
    return ground[rows][:, columns]


def observer(ground):
    """Gives a box of the ground under one of a few patterns of speckle."""
    rng = np.random.default_rng(0)
    noises = [speckle((SIDE, SIDE), 4, rng=rng) for _ in range(7)]
    return lambda number, box: cut(ground, box) * noises[number % len(noises)]


def write_scenes(folder, observe, grid, overlap, profile, side=SIDE):
    """Scenes whose gains are spread over 6 dB. Gives each one's box by its path."""
    rng, step, scenes = np.random.default_rng(0), side - overlap, {}
    for number, (row, column) in enumerate(np.ndindex(grid)):
        box = Box(row * step, column * step, row * step + side, column * step + side)
        values = observe(number, box) * np.float32(10 ** rng.uniform(-0.3, 0.3))
        scenes[write_scene(folder / f"{number}.tif", values, box, **profile)] = box
    return scenes


def write_one(path, observe, grid, profile):
    shape = grid[0] * SIDE, grid[1] * SIDE
    size = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "float32"}
    place = {"crs": CRS, "transform": ORIGIN, "bigtiff": "yes"}
    with (
        rasterio.Env(GDAL_CACHEMAX=1 << 25),
        rasterio.open(path, "w", **size | place | profile) as file,
    ):
        for number, box in enumerate(Tiling(shape, SIDE)):
            window = (box.top, box.bottom), (box.left, box.right)
            file.write(observe(number, box), 1, window=window)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--overlap", type=int, default=64)
    parser.add_argument("--compress", default="none")
    given, flags = parser.parse_known_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    observe = observer(spread(fields((1000, 1000), rng=0).clean))
    profile = {"tiled": True, "compress": given.compress}
    print("scenes, input: seconds (CPU seconds) peak MiB; ratios to one file")
    for count in given.scenes:
        rows = max(n for n in range(1, isqrt(count) + 1) if count % n == 0)
        grid = rows, count // rows
        with TemporaryDirectory() as name:
            folder = Path(name)
            one = write_one(folder / "one.tif", observe, grid, profile)
            scenes = write_scenes(folder, observe, grid, given.overlap, profile)
            vrt, costs = write_vrt(folder / "all.vrt", scenes), []
            for kind, inputs in {"one file": [one], "files": scenes, "VRT": [vrt]}.items():
                costs.append(whole([*SAREDGE, "detect", *inputs, folder / "out.zarr", *flags]))
                rmtree(folder / "out.zarr")
                wall, cpu, _ = np.divide(costs[-1], costs[0])
                print(f"{count}, {kind}: {costs[-1]}; {wall:.2f} ({cpu:.2f})", flush=True)


if __name__ == "__main__":
    main()
