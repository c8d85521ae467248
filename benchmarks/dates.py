"""Measures stacks: `python -m benchmarks.dates adding|lazy`.

`adding` gives the processor time of a first run on 30 dates, and of adding one more. `lazy` gives
the peak memory of the lazy route on 4 and on 64 dates, fused and with `each`.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import rioxarray  # noqa: F401 (gives xarray objects their `rio`)
import xarray as xr
from dask.callbacks import Callback

import saredge
from saredge.simulation import fields

SIDE = 2048


def cube(count: int, side: int = SIDE) -> xr.DataArray:
    """Dates of one ground under fresh speckle, a chunk for each."""
    ground = np.tile(fields((512, 512), rng=0).clean, (side // 512,) * 2).astype("f4")

    def date(block_id: tuple[int, ...]) -> np.ndarray:
        rng = np.random.default_rng(block_id[0])
        return (ground * rng.standard_gamma(4, ground.shape, np.float32))[None]

    values = da.map_blocks(date, chunks=((1,) * count, side, side), meta=np.empty((0,) * 3, "f4"))
    times = np.datetime64("2024-01-01", "ns") + np.arange(count) * np.timedelta64(6, "D")
    coords = {"time": times, "y": -10.0 * np.arange(side), "x": 10.0 * np.arange(side)}
    return xr.DataArray(values, coords, name="vv").rio.write_crs(32631)


def seconds(*arguments: object) -> float:
    """The processor time of a command."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "saredge", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def adding(folder: Path, side: int) -> None:
    dates, store = cube(31, side), folder / "cube.zarr"
    dates[:30].to_zarr(store, zarr_format=2)
    command = "detect", "--each=time", store, folder / "edges.zarr"
    first = seconds(*command)
    dates[30:].to_zarr(store, append_dim="time")
    added, idle = seconds(*command), seconds(*command)
    print(f"30 dates of {side}²: {first:.1f} s; one more: {added:.1f} s; none: {idle:.1f} s")


def lazy_run(store: str, count: int, each: str | None) -> None:
    computes = []
    with Callback(start=lambda _: computes.append(1)):
        result = saredge.detect(xr.open_zarr(store).vv[:count], each=each)
    with TemporaryDirectory() as folder:
        result.to_zarr(Path(folder, "edges.zarr"), zarr_format=2)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    facts = {"dates": count, "each": each, "computes to build": len(computes)}
    print(json.dumps(facts | {"MiB": usage.ru_maxrss >> 10, "seconds": round(sum(usage[:2]), 1)}))


def lazy(folder: Path) -> None:
    cube(64).to_zarr(store := folder / "cube.zarr", zarr_format=2)
    for each in (None, "time"):
        for count in (4, 64):
            call = f"lazy_run({str(store)!r}, {count}, {each!r})"
            code = f"from benchmarks.dates import lazy_run; {call}"
            subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if sys.argv[1] == "lazy":
            lazy(Path(scratch))
        else:
            adding(Path(scratch), int(sys.argv[2]) if sys.argv[2:] else SIDE)
