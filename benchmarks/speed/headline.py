"""The figures that the project is held to, each from the least of several runs that take turns."""

from functools import partial

from benchmarks.speed.cases import FEATURES, Case
from benchmarks.speed.processes import Cost, best, inside
from benchmarks.speed.tables import row

TITLES = "figure", "measured", "target", "from"
DEFAULT, EDGES, FACET = "default", "default, edges only", "facet, edges only"


def memory(scene):
    """Detection of an array on one thread, by CPU time."""
    folder = scene.prepared("image.zarr", "other.zarr")
    speed, cost = _comparisons(scene, "In memory", _in_turns_inside("detectors", folder))
    for ours in DEFAULT, EDGES:
        speed(ours, "scikit-image Canny", least=8)
        speed(ours, "OpenCV ratio")
        cost(f"two bands, {ours}", ours, most=2)
    speed("facet", "OpenCV Canny")
    speed(FACET, "OpenCV Canny", least=2)


def stored(scene):
    """Whole processes on all the workers, by wall time."""
    scene, runs = scene.sized(4 * scene.side), {}
    for name in EDGES, FACET:
        scene.warm_up(FEATURES[name])
        runs[name] = partial(scene.command, FEATURES[name])
    cluster, threads = "OpenCV Canny on a cluster", "OpenCV Canny on threads"
    runs[cluster] = partial(scene.peer_command, "opencv_canny", "cluster")
    runs[threads] = partial(scene.peer_command, "opencv_canny", "threads")
    speed, _ = _comparisons(scene, "Zarr to Zarr", _in_turns(runs, 4), "wall")
    for ours, target in (EDGES, 1.25), (FACET, 2):
        speed(ours, cluster, least=target)
        speed(ours, threads)


def floats(scene):
    """Detection and loading of all the default layers on one thread, by CPU time."""
    costs = _in_turns_inside("loading", scene.prepared("image.zarr"))
    _, cost = _comparisons(scene, "In memory", costs)
    cost("default, as floats", "default, as bytes", most=1.3)
    cost("facet, as floats", "facet, as bytes", most=1.3)


def regions(scene):
    """From an array to a file on one thread, by CPU time. The slow peers get smaller images."""
    raster, vectors = "regions to Zarr", "regions to a GeoPackage"
    costs = _in_turns_inside("segmenting", scene.prepared("image.zarr"), False)
    _, cost = _comparisons(scene, "From an array", costs)
    cost(raster, "detect to Zarr", most=2.5)
    cost(vectors, "detect to Zarr", most=4)
    scene = scene.sized(scene.side // 2)
    costs = _in_turns_inside("segmenting", scene.prepared("image.zarr"), True)
    speed, _ = _comparisons(scene, "From an array", costs)
    speed(raster, "scikit-image felzenszwalb", least=10)
    speed(vectors, "scikit-image felzenszwalb", least=10)
    _mean_shift(scene.on_one_thread())


def _mean_shift(scene):
    ours, peer = "regions to a GeoPackage", "Orfeo ToolBox LargeScaleMeanShift"
    if not isinstance(theirs := scene.mean_shift(), Cost):
        return row(peer, theirs, "", "")
    run = partial(scene.command, Case("regions", {}, ("tiled.tif",), "out.gpkg"))
    speed, _ = _comparisons(scene, "Whole processes", _in_turns({ours: run}, 3) | {peer: theirs})
    speed(ours, peer)


PARTS = {part.__name__: part for part in (memory, stored, floats, regions)}


def _in_turns(runs, rounds):
    costs = [[run() for run in runs.values()] for _ in range(rounds)]
    return dict(zip(runs, map(best, zip(*costs, strict=True)), strict=True))


def _in_turns_inside(function, *arguments):
    return {name: Cost(*times) for name, times in inside(function, *arguments)[0].items()}


def _comparisons(scene, setting, costs, clock="cpu"):
    """Two functions that print a row: one run's speed over another's, and its time."""

    def compare(measure, ours, theirs, least=None, most=None):
        ratio = getattr(costs[ours], clock) / getattr(costs[theirs], clock)
        ratio, target = 1 / ratio if measure == "speed" else ratio, ""
        if least or most:
            met = ratio >= least if least else ratio <= most
            target = f"{'≥' if least else '≤'} {least or most}: {'met' if met else 'missed'}"
        times = (f"{c.wall:.3g} s ({c.cpu:.3g} CPU s)" for c in (costs[ours], costs[theirs]))
        title = f"{setting}, {scene.side}²: {measure} of ({ours}) over ({theirs})"
        row(title, f"{ratio:.2f}×", target, " and ".join(times))

    return partial(compare, "speed"), partial(compare, "time")
