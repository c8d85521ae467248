"""Measures stacks: `python -m benchmarks.dates adding [SIDE]|lazy`.

`adding` gives the processor time of a first run on 30 dates, and of adding one more. `lazy` gives
the peak memory of the lazy route on 4 and on 64 dates, fused and with `each`.
"""

import json
import resource
import subprocess
import sys
import time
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
    ground = np.tile(fields((512, 512), rng=0).clean, (-(-side // 512),) * 2)
    ground = ground[:side, :side].astype("f4")

    def date(block_id: tuple[int, ...]) -> np.ndarray:
        rng = np.random.default_rng(block_id[0])
        return (ground * rng.standard_gamma(4, ground.shape, np.float32))[None]

    values = da.map_blocks(date, chunks=((1,) * count, side, side), meta=np.empty((0,) * 3, "f4"))
    times = np.datetime64("2024-01-01", "ns") + np.arange(count) * np.timedelta64(6, "D")
    coords = {"time": times, "y": -10.0 * np.arange(side), "x": 10.0 * np.arange(side)}
    return xr.DataArray(values, coords, name="vv").rio.write_crs(32631)


def command_seconds(source: Path, output: Path) -> float:
    """The processor time of the command, with its start-up."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "saredge", "detect", "--each=time", source, output]
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def call_seconds(source: Path, output: Path) -> float:
    before = time.process_time()
    saredge.detect(source, output, each="time")
    return time.process_time() - before


def adding(folder: Path, side: int) -> None:
    dates, store = cube(31, side), folder / "cube.zarr"
    dates[:30].to_zarr(store, zarr_format=2)
    saredge.detect(dates[0].compute())
    ways = {"command": command_seconds, "call": call_seconds}
    first = {name: way(store, folder / f"{name}.zarr") for name, way in ways.items()}
    dates[30:].to_zarr(store, append_dim="time")
    for name, way in ways.items():
        added, idle = (way(store, folder / f"{name}.zarr") for _ in range(2))
        print(
            f"{name}, {side}²: 30 dates {first[name]:.1f} s, one more {added:.2f}, none {idle:.2f}"
        )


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
