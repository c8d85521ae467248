"""The evaluator's speed beside scikit-image's Canny, on one thread, at 5% edge pixels.

python -m benchmarks.evaluation [--sizes 512 2048]
"""

import time
from argparse import ArgumentParser

import saredge
from benchmarks.peers import skimage_canny
from benchmarks.scored import print_table
from saredge.simulation import fields


def speed(run, pixels):
    """Megapixels for each second of CPU time: the best of three runs, after one to warm up."""
    times = []
    for _ in range(4):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return pixels / min(times[1:]) / 1e6


def compare(side):
    image, truth, *_ = fields((side, side), 4, rng=0, size=32)
    result = saredge.detect(image).load()
    mask = result.edges.values == 1
    options = {"workers": 1, "units": "intensity"}
    runs = {
        "Canny": lambda: skimage_canny(image),
        "result and image": lambda: saredge.evaluate(result, image, **options),
        "mask and image": lambda: saredge.evaluate(mask, image, **options),
        "window 11": lambda: saredge.evaluate(result, image, window=11, **options),
        "result alone": lambda: saredge.evaluate(result, **options),
        "with truth": lambda: saredge.evaluate(result, image, truth, **options),
    }
    return {"% edges": 100 * mask.mean()} | {k: speed(run, image.size) for k, run in runs.items()}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[256, 512, 1024, 2048, 4096])
    print_table("Mpx/s", {f"{side}²": compare(side) for side in parser.parse_args().sizes}, 1)
