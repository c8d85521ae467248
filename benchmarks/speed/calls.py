"""What is done from Python, each call in a process of its own. The result is printed as JSON."""

import json
import shutil
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import xarray as xr

import saredge
from benchmarks import peers
from benchmarks.speed.cases import PEERS, Case

ENOUGH_SECONDS = 2.0


def write(path, side, origin):
    from benchmarks.speed import files

    files.write(Path(path), side, origin)


def feature(case, folder, small, lazy, workers):
    """Wall and CPU seconds, after a run on the small scene has loaded the code."""
    prepare = partial(_lazy if lazy else _in_memory, Case(*case), workers)
    prepare(Path(small))()
    return _best(prepare(Path(folder)))


def peer(name, folder, lazy, workers):
    function, image = getattr(peers, name), _opened(Path(folder, "image.zarr"))
    function(image[:64, :64].values)
    if not lazy:
        return _best(partial(function, image.values))
    edges = image.copy(data=peers.overlapped(function, image.chunk(peers.TILE).data))
    return _best(partial(_store, edges.drop_encoding(), Path(folder, "out.zarr"), workers))


def side_by_side(folder, rounds):
    """The default detector and the peers in turn on one thread, so that all meet the same load."""
    image = _opened(Path(folder, "image.zarr")).values
    runs = {"saredge": partial(saredge.detect, image, workers=1)}
    runs |= {title: partial(getattr(peers, name), image) for title, name in PEERS.items()}
    times = [[_timed(run) for run in runs.values()] for _ in range(rounds)]
    return dict(zip(runs, map(_least, zip(*times, strict=True)), strict=True))


def lazy_route(folder, workers):
    """All that a notebook does to get from Zarr to Zarr."""
    _lazy(Case("detect", {}), workers, Path(folder))()


def _opened(path):
    if path.suffix in (".tif", ".vrt"):
        import rioxarray

        return rioxarray.open_rasterio(path, chunks={"x": peers.TILE, "y": peers.TILE})[0]
    dataset = xr.open_dataset(path, chunks={})
    return dataset.get("backscatter", dataset)


def _in_memory(case, workers, folder):
    """A file in another format is read inside the call, since that is what is being timed."""
    held = {
        "image.zarr": lambda path: _opened(path).values,
        "other.zarr": lambda path: _opened(path).values,
        "edges.zarr": lambda path: _opened(path).load(),
    }
    inputs = [held.get(name, str)(folder / name) for name in case.inputs]
    return partial(_apply, case, inputs, folder, workers)


def _lazy(case, workers, folder):
    def run():
        inputs = [_opened(folder / name) for name in case.inputs]
        result = _apply(case, inputs, folder, workers)
        if case.command == "detect":
            _store(result, folder / case.output, workers, case.settings.get("zarr_format", 2))

    return run


def _apply(case, inputs, folder, workers):
    function = partial(getattr(saredge, case.command), workers=workers, **case.settings)
    if case.command == "detect":
        return function(inputs if len(inputs) > 1 else inputs[0])
    edges, *image = inputs
    return function(edges, *([folder / case.output] if case.output else []), *image)


def _store(result, path, workers, zarr_format=2):
    shutil.rmtree(path, ignore_errors=True)
    result.to_zarr(path, compute=False, zarr_format=zarr_format).compute(num_workers=workers)


def _timed(run):
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    return time.perf_counter() - wall, time.process_time() - cpu


def _best(run):
    """Never one run alone: a virtual machine's first touch of its memory can triple the time."""
    times = [_timed(run), _timed(run)]
    while len(times) < 5 and sum(wall for wall, _ in times) < ENOUGH_SECONDS:
        times.append(_timed(run))
    return _least(times)


def _least(times):
    return list(map(min, zip(*times, strict=True)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))))
