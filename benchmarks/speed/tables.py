"""Features, formats and peers through each interface, and the time that a first run compiles."""

import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.speed.processes import Failed

INTERFACES = {
    "numpy": "NumPy, one thread",
    "lazy": "lazy xarray",
    "threads": "CLI on threads",
    "cluster": "CLI on a cluster",
}
TOUZI = "Orfeo ToolBox Touzi"


def heading(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def case_routes(scene, case):
    """How each interface runs a case. Only the command line writes every kind of raster."""
    scene.warm_up(case)
    routes = {
        "threads": partial(scene.command, case),
        "cluster": partial(scene.command, case, "--scheduler=processes"),
    }
    if case.output != "out.tif":
        routes["lazy"] = partial(scene.python, case, lazy=True)
        if "zarr_format" not in case.settings:
            routes["numpy"] = partial(scene.python, case, lazy=False)
    return routes


def peer_routes(scene, name):
    if name == TOUZI:
        return {"threads": scene.touzi}
    return {
        "numpy": partial(scene.peer_python, name, lazy=False),
        "lazy": partial(scene.peer_python, name, lazy=True),
        "threads": partial(scene.peer_command, name, "threads"),
        "cluster": partial(scene.peer_command, name, "cluster"),
    }


def interfaces(scene, rows, routes_of, chosen):
    """Print a table, and return whether every run in it succeeded."""
    kind = "simulated" if isinstance(scene.origin, int) else "real"
    heading(f"{scene.side}², {kind}: seconds (CPU seconds) MiB", *map(INTERFACES.get, chosen))
    succeeded = True
    for title, item in rows.items():
        try:
            routes = routes_of(scene, item)
            row(title, *(routes[name]() if name in routes else "" for name in chosen))
        except Failed as error:
            print(error, file=sys.stderr)
            row(title, *["failed"] * len(chosen))
            succeeded = False
    return succeeded


def first_run(scene, case):
    """The costs of a command with an empty cache of machine code, and of the next."""
    with TemporaryDirectory() as cache:
        return [scene.command(case, NUMBA_CACHE_DIR=cache) for _ in range(2)]


def compiling(scene, cases):
    heading(f"{scene.side}²: seconds (CPU seconds) MiB", "first run", "second run")
    for title, case in cases.items():
        row(title, *first_run(scene, case))
