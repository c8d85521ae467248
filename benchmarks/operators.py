"""False edges, thinness and speed of the comparison operators, beside scikit-image's Canny.

python -m benchmarks.operators [--size 2048]
"""

import argparse
import time

import numpy as np
from skimage.morphology import skeletonize

import saredge
from benchmarks.peers import skimage_canny
from benchmarks.scored import print_table
from saredge.simulation import fields, speckle

METHODS = ("sobel", "kirsch", "nevatia", "ratio", "zero-crossing")
LOOKS = (1, 4, 10)
CORRELATIONS = ((0, 0), (0.4, 0.4), (0.8, 0.8), (0.1, 0.8))


def edges(image: np.ndarray, method: str) -> np.ndarray:
    return saredge.detect(image, method=method, workers=1).edges.values == 1


def seconds(function, *arguments) -> float:
    """The least CPU time of three calls."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048)
    image = fields((parser.parse_args().size,) * 2, rng=0).image
    noise = [speckle((1024, 1024), looks, lags, 0) for looks in LOOKS for lags in CORRELATIONS]
    canny = seconds(skimage_canny, image, 3.0, 0.1, 0.2)
    rows = {}
    for method in METHODS:
        found, taken = edges(image, method), seconds(edges, image, method)
        rows[method] = {
            "most % of speckle": 100 * max(edges(x, method).mean() for x in noise),
            "% that skeletonising removes": 100 * (1 - skeletonize(found).sum() / found.sum()),
            "Mpx/s": image.size / taken / 1e6,
            "times Canny": canny / taken,
        }
    print_table("method", rows)


if __name__ == "__main__":
    main()
