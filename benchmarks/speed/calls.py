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
from benchmarks.speed.cases import FEATURES, PEERS, Case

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


def detectors(folder):
    """Our detectors and the peers, on an array."""
    image, other = (_opened(Path(folder, name)).values for name in ("image.zarr", "other.zarr"))
    runs = {title: partial(getattr(peers, name), image) for title, name in PEERS.items()}
    for name in "default", "default, edges only", "facet", "facet, edges only":
        runs[name] = partial(saredge.detect, image, workers=1, **FEATURES[name].settings)
    for name in "default", "default, edges only":
        runs[f"two bands, {name}"] = partial(runs[name].func, [image, other], **runs[name].keywords)
    return _in_turns(runs, 8)


def loading(folder):
    """Detection, with every layer loaded as bytes or as floats."""
    image = _opened(Path(folder, "image.zarr")).values

    def run(name, unpack):
        saredge.detect(image, workers=1, mask_and_scale=unpack, **FEATURES[name].settings).load()

    runs = {
        f"{name}, as {kind}": partial(run, name, kind == "floats")
        for name in ("default", "facet")
        for kind in ("bytes", "floats")
    }
    return _in_turns(runs, 8)


def segmenting(folder, with_peer):
    """Edges and regions, from an array to a new file."""
    image = _opened(Path(folder, "image.zarr")).values

    def run(function, name):
        function(image, _cleared(Path(folder, name)), workers=1)

    runs = {
        "detect to Zarr": partial(run, saredge.detect, "out.zarr"),
        "regions to Zarr": partial(run, saredge.regions, "out.zarr"),
        "regions to a GeoPackage": partial(run, saredge.regions, "out.gpkg"),
    }
    peer = {"scikit-image felzenszwalb": partial(peers.skimage_felzenszwalb, image)}
    return _in_turns(runs, 5) | (_in_turns(peer, 2) if with_peer else {})


def _in_turns(runs, rounds):
    """Each one's least wall and CPU seconds. Taking turns, all meet the same load."""
    times = [[_timed(run) for run in runs.values()] for _ in range(rounds)]
    return dict(zip(runs, map(_least, zip(*times, strict=True)), strict=True))


def _opened(path):
    if path.suffix in (".tif", ".vrt"):
        import rioxarray

        return rioxarray.open_rasterio(path, chunks={"x": peers.TILE, "y": peers.TILE})[0]
    dataset = xr.open_dataset(path, chunks={}, decode_coords="all")
    return next(iter(dataset.values())) if len(dataset) == 1 else dataset


def _in_memory(case, workers, folder):
    """A file in another format is read inside the call, since that is what is being timed."""

    def held(path):
        if path.name in ("image.zarr", "other.zarr", "coast.zarr"):
            return _opened(path).values
        labelled = path.name in ("edges.zarr", "regions.zarr", "dates.zarr")
        return _opened(path).load() if labelled or path.parent.name == "scenes" else str(path)

    return partial(_apply, case, list(map(held, case.paths(folder))), folder, workers)


def _lazy(case, workers, folder):
    def run():
        result = _apply(case, list(map(_opened, case.paths(folder))), folder, workers)
        if case.output == "out.zarr":
            _store(result, folder / case.output, workers, case.settings.get("zarr_format", 2))

    return run


def _apply(case, inputs, folder, workers):
    function = partial(getattr(saredge, case.command), workers=workers, **case.settings)
    output = [] if case.output in (None, "out.zarr") else [_cleared(folder / case.output)]
    if case.reads_images:
        return function(inputs if len(inputs) > 1 else inputs[0], *output)
    result, *image = inputs
    return function(result, *output, *image)


def _store(result, path, workers, zarr_format=2):
    job = result.to_zarr(_cleared(path), compute=False, zarr_format=zarr_format)
    job.compute(num_workers=workers)


def _cleared(path):
    """The path, with nothing there: a run would skip a finished output."""
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    return path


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
