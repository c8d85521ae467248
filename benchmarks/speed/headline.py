"""The figures that the project is held to, each from runs that take turns."""

from functools import partial

from benchmarks.speed.cases import FEATURES
from benchmarks.speed.processes import SAREDGE, best, call, inside, whole
from benchmarks.speed.tables import first_run, heading, row

ALL, EDGES = FEATURES["context"], FEATURES["context, edges only"]
IN_MEMORY = {"OpenCV ratio": (2,), "scikit-image Canny": (10, 14), "OpenCV Canny": ()}


def headline(scene):
    scene.warm_up(ALL), scene.warm_up(EDGES)
    heading("figure", "measured", "target", "from")
    _in_memory(scene.sized(4096))
    _zarr_to_zarr(scene.sized(8192), rounds=5, least=(2,))
    _zarr_to_zarr(scene.sized(16384), rounds=2, least=())
    _lazy(scene.sized(8192))
    _lazy(scene.sized(16384))
    _start_up(scene.sized(512))


def _figure(title, value, unit, source, least=(), most=()):
    targets = [f"≥ {n}: {'met' if value >= n else 'missed'}" for n in least]
    targets += [f"≤ {n}: {'met' if value <= n else 'missed'}" for n in most]
    row(title, f"{value:.2f}{unit}", "; ".join(targets), source)


def _in_turns(runs, rounds):
    costs = [[run() for run in runs] for _ in range(rounds)]
    return [best(each) for each in zip(*costs, strict=True)]


def _in_memory(scene):
    times, _ = inside("side_by_side", scene.prepared("image.zarr"), 10)
    speeds = {name: scene.side**2 / cpu / 1e6 for name, (_, cpu) in times.items()}
    for name, least in IN_MEMORY.items():
        source = f"{speeds['saredge']:.0f} and {speeds[name]:.0f} Mpx/s"
        title = f"In memory, one thread, {scene.side}²: speed over {name}"
        _figure(title, speeds["saredge"] / speeds[name], "×", source, least)


def _zarr_to_zarr(scene, rounds, least):
    runs = [partial(scene.command, case) for case in (EDGES, ALL)]
    runs += [partial(scene.peer_command, "opencv_canny", on) for on in ("cluster", "threads")]
    edges, layers, cluster, threads = _in_turns(runs, rounds)
    for title, ours, peer, target in (
        ("edges: speed over OpenCV Canny on a cluster", edges, cluster, least),
        ("edges: speed over OpenCV Canny on threads", edges, threads, ()),
        ("all layers: speed over OpenCV Canny on a cluster", layers, cluster, ()),
    ):
        source = " and ".join(
            f"{c.wall:.2f} s ({c.cpu:.1f} CPU s, {c.peak:.0f} MiB)" for c in (ours, peer)
        )
        _figure(f"Zarr to Zarr, {scene.side}², {title}", peer.wall / ours.wall, "×", source, target)


def _lazy(scene):
    def lazy_route():
        return whole(call("lazy_route", scene.prepared("image.zarr"), scene.workers))

    lazy, command = _in_turns([lazy_route, partial(scene.command, ALL)], 3)
    source = f"{lazy.cpu:.2f} and {command.cpu:.2f} CPU s"
    title = f"Lazy xarray, {scene.side}²: CPU time over the CLI's"
    _figure(title, lazy.cpu / command.cpu, "×", source, most=(2.2,))


def _start_up(scene):
    case = ALL._replace(inputs=("tiled.tif",))
    runs = [partial(whole, [*SAREDGE, "--help"]), partial(scene.command, case)]
    asking, small = _in_turns(runs, 5)
    _figure("`saredge --help`", asking.wall, " s", f"{asking.cpu:.2f} CPU s", most=(0.4,))
    _figure(f"A {scene.side}² GeoTIFF", small.wall, " s", f"{small.cpu:.2f} CPU s", most=(2.5,))
    first, second = first_run(scene, case)
    source = f"{first.cpu - second.cpu:.1f} CPU s"
    _figure("Compiling, on the first run only", first.wall - second.wall, " s", source)
