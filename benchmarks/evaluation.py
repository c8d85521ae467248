"""The evaluator's speed beside scikit-image's Canny, on one thread, at 5% edge pixels.

    python -m benchmarks.evaluation
"""

import time

import numpy as np
from skimage.feature import canny

import saredge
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
    image, truth, *_ = fields((side, side), 4, rng=0, size=29)
    result = saredge.detect(image).load()
    mask, logs = result.edges.values == 1, np.log(image)
    options = {"workers": 1, "units": "intensity"}
    runs = {
        "Canny": lambda: canny(logs, 3, 0.2, 0.4),
        "result and image": lambda: saredge.evaluate(result, image, **options),
        "mask and image": lambda: saredge.evaluate(mask, image, **options),
        "window 11": lambda: saredge.evaluate(result, image, window=11, **options),
        "result alone": lambda: saredge.evaluate(result, **options),
        "with truth": lambda: saredge.evaluate(result, image, truth, **options),
    }
    return {"% edges": 100 * mask.mean()} | {k: speed(run, image.size) for k, run in runs.items()}


if __name__ == "__main__":
    print_table("Mpx/s", {f"{side}²": compare(side) for side in (512, 2048, 4096)}, 1)
