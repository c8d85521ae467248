"""What the paths add to the learned evidence, its false edges, its calibration and its speed.

python -m benchmarks.learned [DATA] [--only paths|quiet|calibration|speed]
"""

import time
from argparse import ArgumentParser
from functools import partial
from itertools import product

import numpy as np

import saredge
from benchmarks.peers import skimage_canny
from benchmarks.scored import load, print_table, simulated
from harness.learned import calibration, learned_edges, paths
from saredge.simulation import fields, speckle
from training.simulation.decoys import streaked_speckle


def quiet():
    """The percentage of pure speckle that is marked, by its correlation and number of looks."""
    noises = {"Gaussian": speckle, "geometric": streaked_speckle}

    def marked(noise, looks, correlation):
        image = noise((1024, 1024), looks, correlation, np.random.default_rng(0))
        return 100 * learned_edges(image).mean()

    return {
        f"{tail}, {correlation}": {f"{n} looks": marked(noise, n, correlation) for n in (1, 4, 16)}
        for tail, noise in noises.items()
        for correlation in ((0, 0), (0.4, 0.4), (0.8, 0.8), (0.1, 0.8))
    }


def speed(sides=(512, 4096), rounds=4):
    """Mpx/s on one thread, in memory. The methods take turns, so that all meet the same load."""
    runs = {
        "learned": partial(saredge.detect, evidence="learned", workers=1),
        "facet": partial(saredge.detect, evidence="facet", workers=1),
        "scikit-image Canny": skimage_canny,
    }
    rows = {}
    for side in sides:
        image, least = fields((side, side), rng=0).image, dict.fromkeys(runs, np.inf)
        for _, name in product(range(rounds), runs):
            start = time.perf_counter()
            runs[name](image)
            least[name] = min(least[name], time.perf_counter() - start)
        rates = {name: image.size / seconds / 1e6 for name, seconds in least.items()}
        rows[f"{side}²"] = rates | {"learned/Canny": rates["learned"] / rates["scikit-image Canny"]}
    return rows


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public rasters")
    parser.add_argument("--only", choices=("paths", "quiet", "calibration", "speed"))
    arguments = parser.parse_args()
    tables = {
        "paths": lambda: paths(load(arguments.data) if arguments.data else simulated()),
        "quiet": quiet,
        "calibration": calibration,
        "speed": speed,
    }
    for name in [arguments.only] if arguments.only else tables:
        print_table(name, tables[name]())


if __name__ == "__main__":
    main()
