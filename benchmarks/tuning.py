"""How well the score stands in for F, and how well --tune chooses with it.

    python -m benchmarks.tuning [DATA] [--quick] [--set method=ratio ...]

Without DATA it runs on simulated scenes.
"""

import time
from argparse import ArgumentParser
from functools import partial

import numpy as np

import saredge
from benchmarks.scored import edges_of, load, print_table, simulated
from harness.tuning import Repeated, by_canny, by_sensitivity, choices, correlation, spoiled
from saredge.inputs.image import open_image
from saredge.products.edges.tuning import SENSITIVITIES, calibrate
from saredge.products.evaluation.truth import match
from saredge.simulation import fields, speckle
from training.simulation.survey import varied_scene


def by_strength(image, **settings):
    strength = saredge.detect(image, units="intensity", workers=1, **settings).strength.values
    return (strength >= level for level in np.linspace(0.05, 0.95, 19))


def agreement(scenes, settings):
    sweeps = {
        "sensitivity 1/16 to 16": partial(by_sensitivity, **settings),
        "1/4 to 4": partial(by_sensitivity, values=SENSITIVITIES[8:25:2], **settings),
        "strength": partial(by_strength, **settings),
        "Canny's thresholds": by_canny,
    }
    return {name: correlation(sweep, scenes) for name, sweep in sweeps.items()}


def cluttered(settings):
    """Mean F on landscapes with texture, hedges and point targets, which are no edges."""
    scenes = (varied_scene((256, 256), np.random.default_rng([11, k])) for k in range(60))
    pairs = [(each.image, (each.distance < 0.75) & (each.image == each.image)) for each in scenes]
    f = [
        [match(edges_of(image, **settings, tune=on), truth).f for on in (False, True)]
        for image, truth in pairs
        if truth.sum() > 300
    ]
    return {"mean": dict(zip(("default", "tuned"), np.mean(f, 0), strict=True))}


def false_alarms(settings):
    """The percentage of pure speckle that is marked: the worst of three scenes."""

    def marked(looks, rho):
        images = (speckle((side, side), looks, (rho, rho), side) for side in (128, 300, 512))
        return 100 * max(edges_of(image, **settings, tune=True).mean() for image in images)

    return {
        f"{looks}-look": {f"correlation {rho}": marked(looks, rho) for rho in (0, 0.5, 0.85)}
        for looks in (1, 4, 30)
    }


def cost(settings):
    """What it takes to tune on a scene repeated to ever larger mosaics."""
    image, rows = fields((1024, 1024), rng=0).image, {}
    chosen = saredge.Settings(**settings, tune=True, units="intensity")
    for side in 1024, 16_384, 204_800:
        mosaic = Repeated(image, (side, side))
        scene = open_image(mosaic, chosen).scene
        start = time.process_time()
        calibrate(scene, chosen)
        seconds = time.process_time() - start
        rows[f"{side:,}²"] = {"CPU seconds": seconds, "Mpx read": mosaic.read / 1e6}
    return rows


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public rasters")
    parser.add_argument("--quick", action="store_true", help="one scene a set, and a coarser grid")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    sets = load(arguments.data) if arguments.data else simulated()
    settings = dict(pair.split("=") for pair in arguments.set)
    measures = {
        "score": spoiled,
        "rank correlation": partial(agreement, settings=settings),
        "F": partial(choices, settings=settings, stride=4 if arguments.quick else 1),
    }
    for title, measure in measures.items():
        rows = {name: measure(each[:1] if arguments.quick else each) for name, each in sets.items()}
        keys = next(iter(rows.values()))
        rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in keys}
        print_table(title, rows)
    print_table("F in clutter", cluttered(settings))
    print_table("% of speckle marked", false_alarms(settings))
    print_table("mosaic", cost(settings), 2)


if __name__ == "__main__":
    main()
