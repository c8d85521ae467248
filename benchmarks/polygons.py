"""Times `saredge polygons` from Zarr to GeoPackage on one thread, at two heights ten times apart.

python -m benchmarks.polygons
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import rioxarray  # noqa: F401
import xarray as xr

import saredge
from saredge.simulation import fields

SIDE, WIDTH = 2048, 4096


def farmland() -> xr.Dataset:
    """The regions of simulated 4-look fields."""
    return saredge.regions(fields((SIDE, SIDE), rng=0).image, mask_and_scale=False)


def sea() -> xr.Dataset:
    """One body of water, with a ragged island in every square of 128 pixels."""
    y, x = np.indices((SIDE, SIDE))
    water = np.hypot(y % 128 - 60, x % 128 - 60) > 20 + 4 * np.sin(x / 3 + y / 5)
    return xr.Dataset({"water": (("y", "x"), water.astype(np.uint8))})


def store(make, folder: Path, heights: tuple[int, ...]) -> None:
    """Repeat a square result. Each copy's regions have numbers of their own."""
    square = make()
    for height in heights:
        copies = np.arange(height * WIDTH // SIDE**2, dtype=np.uint32).reshape(-1, WIDTH // SIDE)
        x, y = 500_005 + 10.0 * np.arange(WIDTH), 5_800_005 - 10.0 * np.arange(height)
        result = xr.Dataset(coords={"y": y, "x": x})
        for name, layer in square.items():
            one = da.from_array(layer.values, SIDE)
            step = one.max() if name == "region" else None
            blocks = [[one if step is None else one + n * step for n in row] for row in copies]
            result[name] = ("y", "x"), da.block(blocks), layer.attrs
        result.rio.write_crs(32631).to_zarr(folder / f"{height}.zarr", mode="w", zarr_format=2)


def measure(folder: Path, height: int) -> str:
    """A small map goes first, so that imports and compilation are not counted."""
    output = folder / "out.gpkg"
    small = xr.open_zarr(folder / f"{height}.zarr", decode_coords="all").head(y=256, x=256)
    saredge.polygons(small.load(), output)
    output.unlink()
    start = time.process_time()
    count = saredge.polygons(folder / f"{height}.zarr", output, workers=1)
    seconds = time.process_time() - start
    peak, size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, output.stat().st_size
    output.unlink()
    return f"{count:,} | {seconds:.2f} | {peak} | {size >> 20}"


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


if __name__ == "__main__":
    print("| scene | rows | polygons | CPU seconds | peak MiB | file MiB |")
    for make in farmland, sea:
        with TemporaryDirectory() as name:
            apart(store, make, Path(name), heights := (WIDTH, 10 * WIDTH))
            for height in heights:
                print(f"| {make.__name__} | {height:,} | {apart(measure, Path(name), height)} |")
