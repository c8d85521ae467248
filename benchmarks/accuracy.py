"""F of every method, by default and with --tune, beside scikit-image's Canny.

    python -m benchmarks.accuracy [DATA] [--quick]

Without DATA it runs on simulated scenes.
"""

from argparse import ArgumentParser
from functools import partial
from itertools import product

import numpy as np

from benchmarks.peers import skimage_canny
from benchmarks.scored import edges_of, f_by_set, load, print_table, simulated
from harness.peers import canny_f, tune_canny
from saredge.simulation import speckle

METHODS = {
    "context, facet evidence": {"evidence": "facet"},
    "facet evidence alone": {"evidence": "facet", "context": False},
    "context, learned evidence": {"evidence": "learned"},
    "learned evidence alone": {"evidence": "learned", "context": False},
    "context, cubic facet 11×11": {"window": 11},
    **{
        name: {"method": name}
        for name in ("relaxation", "zero-crossing", "ratio", "sobel", "kirsch", "nevatia")
    },
}


def row(find, sets):
    """F on each set, and the percentage of pure speckle that is marked, at worst."""
    noise = (speckle((512, 512), looks, (rho, rho), 0) for looks, rho in product((1, 4), (0, 0.5)))
    return f_by_set(find, sets) | {"% of speckle": 100 * max(find(each).mean() for each in noise)}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public rasters")
    parser.add_argument("--quick", action="store_true", help="the default settings only")
    arguments = parser.parse_args()
    sets = load(arguments.data) if arguments.data else simulated()
    rows = {name: row(partial(edges_of, **method), sets) for name, method in METHODS.items()}
    print_table("default settings", rows | {"Canny, one setting": row(skimage_canny, sets)})
    if arguments.quick:
        return
    rows = {
        name: f_by_set(partial(edges_of, tune=True, **method), sets)
        for name, method in METHODS.items()
    }
    settings = {name: tune_canny(scenes) for name, scenes in sets.items()}
    peer = {name: canny_f(scenes, settings[name]) for name, scenes in sets.items()}
    peer["mean"] = np.mean(list(peer.values()))
    print_table("with --tune", rows | {"Canny, tuned with the truth": peer})
    print("Canny's settings:", settings)


if __name__ == "__main__":
    main()
