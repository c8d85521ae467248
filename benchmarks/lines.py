"""Times `saredge lines` beside skeletonize, skan and shapely, from one Zarr store to GeoPackage.

python -m benchmarks.lines [--size 8192] [--workers 1]
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio.raw
import rasterio
import shapely
import zarr

import saredge
from saredge.products.rasters.stored import run_stored
from saredge.simulation import fields, speckle

CRS, TRANSFORM = "EPSG:32631", rasterio.Affine(10, 0, 400_000, 0, -10, 5_800_000)


def make_edges(store: Path, size: int) -> None:
    """Detect the edges of simulated 4-look fields."""
    side = min(size, 1024)
    clean = np.tile(fields((side, side), rng=0).clean, (1, -(-size // side)))[:, :size]
    source = store.with_suffix(".tif")
    place = {"crs": CRS, "transform": TRANSFORM, "tiled": True}
    with rasterio.open(source, "w", "GTiff", size, size, 1, dtype="float32", **place) as raster:
        for top in range(0, size, side):
            strip = (clean * speckle(clean.shape, 4, rng=top))[: size - top]
            raster.write(strip, 1, window=((top, top + len(strip)), (0, size)))
    run_stored(source, store, saredge.Settings())
    source.unlink()


def ours(store: Path, output: Path, workers: int) -> None:
    saredge.lines(store, output, workers=workers)


def skan_route(store: Path, output: Path, workers: int) -> None:
    """With shapely's array functions, which is faster than skan's own loop over paths."""
    from skan import Skeleton
    from skimage.morphology import skeletonize

    graph = Skeleton(skeletonize(zarr.open_array(store / "edges", mode="r")[:] == 1))
    rows, columns = graph.coordinates[graph.paths.indices].T + 0.5
    points = np.stack([TRANSFORM.c + 10 * columns, TRANSFORM.f - 10 * rows], axis=1)
    lines = shapely.from_ragged_array(
        shapely.GeometryType.LINESTRING, points, (graph.paths.indptr,)
    )
    wkb, length = shapely.to_wkb(lines), shapely.length(lines)
    pyogrio.raw.write(output, wkb, [length], ["length"], geometry_type="LineString", crs=CRS)


def measure(route, folder: Path, workers: int) -> dict[str, float]:
    """Run a route once on a small map, so that imports and compilation are not counted."""
    output = folder / f"{route.__name__}.gpkg"
    route(folder / "small.zarr", output, workers)
    output.unlink()
    wall, cpu = time.perf_counter(), time.process_time()
    route(folder / "large.zarr", output, workers)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    lengths = pyogrio.raw.read(output, read_geometry=False, columns=["length"])[3][0] / 10
    median, file = np.median(lengths), output.stat().st_size / 2**20
    return {"wall s": wall, "CPU s": cpu, "peak MiB": peak, "lines": len(lengths),
            "median px": median, "file MiB": file}  # fmt: skip


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8192)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        alone(make_edges, folder / "small.zarr", 256)
        alone(make_edges, folder / "large.zarr", arguments.size)
        us, peer = (alone(measure, r, folder, arguments.workers) for r in (ours, skan_route))
    print(f"{'':10}{'saredge':>12}{'skan':>12}{'ratio':>8}")
    for key in us:
        print(f"{key:10}{us[key]:12,.2f}{peer[key]:12,.2f}{us[key] / peer[key]:8.2f}")


if __name__ == "__main__":
    main()
