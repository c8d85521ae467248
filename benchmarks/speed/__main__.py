"""Times saredge and its peers, and prints Markdown tables.

python -m benchmarks.speed headline     # or any of its parts: memory stored floats regions
python -m benchmarks.speed features peers --sizes 4096 --real scene.tif --only default,OpenCV
"""

import secrets
import shutil
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import headline, tables
from benchmarks.speed.cases import FEATURES, FORMATS, PEERS
from benchmarks.speed.scenes import Scene

TABLES = {
    "features": (FEATURES, tables.case_routes),
    "formats": (FORMATS, tables.case_routes),
    "peers": (PEERS | {tables.TOUZI: tables.TOUZI}, tables.peer_routes),
}
ALL = ("headline", *TABLES, "compile")
PARTS = (*ALL, *headline.PARTS)


def parse():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", default=ALL, help=f"any of {', '.join(PARTS)}; by default all")
    add("--sizes", nargs="+", type=int, default=(256, 4096, 16384), help="sides of the mosaics")
    add("--side", type=int, default=4096, help="of the headline's array; its Zarr has four times")
    add("--interfaces", nargs="+", choices=tables.INTERFACES, default=list(tables.INTERFACES))
    add("--only", default="", help="the rows whose titles hold one of these words, with commas")
    add("--real", nargs="+", type=Path, default=[], help="rasters to time besides the simulation")
    add("--real-only", action="store_true", help="leave out the simulation")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    add("--workers", type=int, default=2)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()!r}")
    return options


def main():
    options, succeeded = parse(), True

    def chosen(rows):
        return {k: row for k, row in rows.items() if any(w in k for w in options.only.split(","))}

    print(f"Seed {options.seed}, {options.workers} workers.")
    with TemporaryDirectory() as folder:
        simulated = Scene(Path(folder), options.seed, 512, options.workers)
        if figures := [name for name in headline.PARTS if {name, "headline"} & {*options.parts}]:
            tables.heading(*headline.TITLES)
        for name in figures:
            headline.PARTS[name](simulated.sized(options.side))
        if "compile" in options.parts:
            tables.compiling(simulated, chosen(FEATURES))
        origins = [] if options.real_only else [options.seed]
        origins += [str(path.absolute()) for path in options.real]
        for side, origin in product(options.sizes, origins):
            scene = Scene(Path(folder), origin, side, options.workers)
            for part, (rows, routes) in TABLES.items():
                if part in options.parts and chosen(rows):
                    succeeded &= tables.interfaces(scene, chosen(rows), routes, options.interfaces)
            shutil.rmtree(scene.folder, ignore_errors=True)
    return 0 if succeeded else 1


if __name__ == "__main__":
    raise SystemExit(main())
