"""How much of the joins between three scenes is traced, and F beside the same ground as one scene.

python -m benchmarks.joins
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import saredge
from harness.mosaics import marked_share
from harness.three_scenes import LOOKS, SHAPE, footprints, ground, scenes, water, write_scenes
from saredge.products.evaluation.truth import match
from saredge.simulation import speckle

SEEDS = 5
CASES = (
    # overlap, looks, the speckle's correlation, dB of wind on one scene's water
    (80, LOOKS, 0.0, 0),
    (0, LOOKS, 0.0, 0),
    (24, LOOKS, 0.0, 5),
    (80, (4, 1, 10), 0.0, 0),
    (0, (4, 1, 10), 0.0, 0),
    (80, (1, 1, 1), 0.3, 0),
)


def scores(inputs, rims):
    edges = saredge.detect(inputs, layers="edges").edges.values == 1
    return 100 * marked_share(edges, ground().truth, rims), match(edges, ground().truth).f


def trial(folder, seed, overlap, looks, correlation, wind):
    seen = scenes(overlap, (0, 3 + wind * water(), -1.5), looks, seed, (correlation,) * 2)
    noise = speckle(SHAPE, looks[0], (correlation,) * 2, np.random.default_rng(SEEDS + seed))
    both = [*write_scenes(folder, seen)], ground().clean * noise
    return [scores(inputs, footprints(seen)) for inputs in both]


def main():
    print("overlap, looks, correlation, wind: % marked and F of the mosaic; of one scene")
    with TemporaryDirectory() as folder:
        for case in CASES:
            means = np.mean([trial(Path(folder), seed, *case) for seed in range(SEEDS)], axis=0)
            print(case, "; ".join(f"{marked:.1f} {f:.3f}" for marked, f in means), flush=True)


if __name__ == "__main__":
    main()
