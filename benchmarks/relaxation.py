"""The relaxation method: the paper's disc, accuracy and loose ends, speed on one thread, memory.

python -m benchmarks.relaxation [--data FOLDER] [--quick] [disc] [accuracy] [speed] [memory]
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np

import saredge
from benchmarks import scored
from benchmarks.peers import skimage_canny
from harness.relaxation import PAPER, disc, loose_ends, specks
from saredge.core.scene import Tile
from saredge.inputs.image import open_image
from saredge.products.edges.tuning import calibrate
from saredge.products.evaluation.truth import Matches, match
from saredge.simulation import fields, speckle
from saredge_kernels.relaxation.labels import SCHEMES

BARE, TIDY = {"join": 0, "fragment": 0}, {"join": 10, "fragment": 20}
SPECKLE = [(1, (0, 0)), (4, (0, 0)), (1, (0.3, 0.3)), (4, (0.6, 0.6)), (20, (0.1, 0.6))]


def relaxing(scheme, **settings):
    return {"method": "relaxation", "relaxation": scheme, **settings}


def edges_of(settings, image):
    return saredge.detect(image, **settings, workers=1).edges.values


def report_disc(options):
    discs, rows = [disc(seed) for seed in range(10 if options.quick else 100)], {}
    for scheme in ("none", *SCHEMES):
        settings = PAPER | {"relaxation": scheme}
        maps = [edges_of(settings, image) for image, _ in discs]
        matches = [match(edges, discs[0][1], 1.5) for edges in maps]
        rows[scheme] = {
            "F": sum(matches, Matches()).f,
            "worst F": min(each.f for each in matches),
            "specks a disc": np.mean([specks(edges) for edges in maps]),
            "the same at noise variance 9": np.mean(
                [specks(edges_of(settings, disc(seed, 3)[0])) for seed in range(len(discs))]
            ),
        }
    scored.print_table(f"{len(discs)} discs", rows)


def report_accuracy(options):
    sets = scored.load(options.data) if options.data else scored.simulated()
    side = 256 if options.quick else 1024
    flats = [speckle((side, side), *kind, seed) for seed, kind in enumerate(SPECKLE)]
    methods = {scheme: relaxing(scheme) for scheme in (*SCHEMES, "none")} | {
        "none, ends tidied": relaxing("none", **TIDY),
        "probabilistic, ends left": relaxing("probabilistic", **BARE),
        "context method": {"evidence": "facet"},
    }
    f, faults = {}, {}
    for name, settings in methods.items():
        find = partial(edges_of, settings)
        maps = [find(image) for scenes in sets.values() for image, _ in scenes]
        ends, pixels = sum(map(loose_ends, maps))
        f[name] = scored.f_by_set(find, sets)
        faults[name] = {
            "loose ends": 1000 * ends / pixels,
            "specks": 1000 * sum(map(specks, maps)) / pixels,
            "% of pure speckle, at worst": max(100 * find(flat).mean() for flat in flats),
        }
    scored.print_table("F", f)
    scored.print_table("per 1000 edge pixels", faults)


def costs(runs, image, repeats=5):
    """Nanoseconds of CPU time for each pixel. The runs take turns, and each keeps its best."""
    best = dict.fromkeys(runs, np.inf)
    for _ in range(repeats):
        for name, run in runs.items():
            start = time.process_time()
            run(image)
            best[name] = min(best[name], (time.process_time() - start) * 1e9 / image.size)
    return best


def report_speed(options):
    runs = {scheme: partial(edges_of, relaxing(scheme)) for scheme in ("none", *SCHEMES)} | {
        "probabilistic, raw pixels": partial(edges_of, relaxing(SCHEMES[0], quadruplets="pixels")),
        "context method": partial(edges_of, {}),
        "scikit-image Canny": skimage_canny,
    }
    rows = {name: {} for name in runs}
    for side in (512, 1024) if options.quick else (512, 2048):
        image = fields((side, side), 4, rng=0).image
        found = costs(runs, image, 3)
        for name, cost in found.items():
            rows[name][f"Mpx/s, {side}²"] = 1e3 / cost
            rows[name][f"× Canny, {side}²"] = found["scikit-image Canny"] / cost
    scored.print_table("saredge.detect", rows, 1)
    scored.print_table("an iteration", iteration_costs(image[:1024, :1024]), 2)


def iteration_costs(image):
    """The first iteration updates every block. Later ones skip those that have settled."""
    kinds = [(SCHEMES[0], 0), *((scheme, n) for scheme in SCHEMES for n in (1, 15))]
    built = {(s, n): detector(image, relaxing(s, iterations=n, **BARE)) for s, n in kinds}
    found = costs({kind: run for kind, (run, _) in built.items()}, image, 9)
    extra = {(s, n): (found[s, n] - found[kinds[0]]) / n for s, n in kinds[1:]}
    return {
        scheme: {
            "first, ns a pixel": extra[scheme, 1],
            "first, ratio": extra[scheme, 1] / extra[SCHEMES[0], 1],
            "mean of 15, ns a pixel": extra[scheme, 15],
            "mean of 15, ratio": extra[scheme, 15] / extra[SCHEMES[0], 15],
        }
        for scheme in SCHEMES
    }


def detector(image, settings):
    """The calibrated method as a function of a one-tile image, and the memory it plans for."""
    chosen = saredge.Settings.parse(settings)
    built, _ = calibrate(open_image(image, chosen).scene, chosen)
    return lambda image: built.detect(Tile.whole(image)), built.bytes_per_pixel


def report_memory(options):
    side, rows = 1024 if options.quick else 2048, {}
    image = fields((side, side), 4, rng=0).image
    for name, settings in {
        "context method": {"evidence": "facet"},
        "probabilistic": relaxing("probabilistic"),
        "dictionary": relaxing("dictionary"),
        "raw pixels": relaxing("probabilistic", quadruplets="pixels"),
    }.items():
        run, stated = detector(image, settings)
        run(image[:64, :64].copy())
        tracemalloc.start()
        run(image)
        rows[name] = {"peak": tracemalloc.get_traced_memory()[1] / image.size, "planned": stated}
        tracemalloc.stop()
    scored.print_table(f"bytes a pixel, {side}²", rows, 1)


def main():
    reports = {
        "disc": report_disc,
        "accuracy": report_accuracy,
        "speed": report_speed,
        "memory": report_memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(reports)}; by default all")
    parser.add_argument("--data", help="the public test rasters; without it, simulated scenes")
    parser.add_argument("--quick", action="store_true", help="smaller and fewer scenes")
    options = parser.parse_args()
    for part in options.parts or reports:
        reports[part](options)


if __name__ == "__main__":
    main()
