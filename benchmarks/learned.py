"""What the paths add to the learned evidence, its false edges, its calibration and its speed.

python -m benchmarks.learned [DATA] [--only paths|quiet|calibration|speed]
"""

import time
from argparse import ArgumentParser
from functools import partial
from itertools import pairwise, product

import numpy as np
from scipy import ndimage, special

import saredge
from benchmarks.peers import skimage_canny
from benchmarks.scored import edges_of, f_by_set, load, print_table, simulated
from saredge.detectors.context.network import network
from saredge.simulation import fields, speckle
from saredge_kernels.context.network_input import contrasts
from saredge_kernels.context.network_output import NEAR, STEPS, ZERO
from training.simulation.decoys import streaked_speckle
from training.simulation.survey import varied_scene

learned_edges = partial(edges_of, evidence="learned")


def paths(sets):
    """F, and the number of separate pieces of edge, with and without the context."""

    def row(find):
        images = (image for scenes in sets.values() for image, _ in scenes)
        pieces = sum(ndimage.label(find(image), np.ones((3, 3)))[1] for image in images)
        return f_by_set(find, sets) | {"pieces": pieces}

    alone = partial(learned_edges, context=False)
    return {"the network alone": row(alone), "with the paths": row(learned_edges)}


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


def calibration(count=200, bounds=(0, 0.2, 0.4, 0.6, 0.8, 1)):
    """The network's probability of an edge within two pixels of a cell, and how often one is."""
    stated, true = [], []
    for index in range(count):
        scene = varied_scene((256, 256), np.random.default_rng([7, index]))
        codes = network()(contrasts(scene.image))[..., NEAR : NEAR + 4].reshape(64, 64, 2, 2)
        logits = (codes.swapaxes(1, 2).reshape(128, 128) - float(ZERO)) / STEPS
        valid = ~np.isnan(scene.image)
        stated.append(special.expit(logits).repeat(2, 0).repeat(2, 1)[valid])
        true.append(scene.distance[valid] <= 2)
    stated, true = np.concatenate(stated), np.concatenate(true)
    bins = {f"{a} to {b}": (stated > a) & (stated <= b) for a, b in pairwise(bounds)}
    return {
        title: {name: values[chosen].mean() for name, chosen in bins.items()}
        for title, values in (("stated", stated), ("true", true))
    }


def speed(sides=(512, 4096), rounds=4):
    """Mpx/s on one thread, in memory. The methods take turns, so that all meet the same load."""
    runs = {
        "learned": partial(saredge.detect, evidence="learned", workers=1),
        "facet": partial(saredge.detect, workers=1),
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
