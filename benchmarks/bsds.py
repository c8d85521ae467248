"""Best-threshold F on the BSDS500 validation images under single-look speckle.

    python -m benchmarks.bsds DATA

This is the SAR literature's protocol. A found pixel is right if it pairs with any labeller's
boundary, and recall counts the boundaries of them all.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from skimage.color import rgb2gray
from skimage.io import imread

from benchmarks.scored import edges_of, print_table
from saredge.simulation import speckle
from saredge_kernels.contours.skeleton import thinned
from saredge_kernels.evaluation.matching import Matching

METHODS = {
    "context, learned evidence": {"evidence": "learned"},
    "learned evidence alone": {"evidence": "learned", "context": False},
    "context, facet evidence": {"evidence": "facet"},
    "facet evidence alone": {"evidence": "facet", "context": False},
    "ratio": {"method": "ratio"},
}
SENSITIVITIES = 2.0 ** (np.arange(-10, 20) / 3)
TOLERANCE = 0.0075
"""Of the image's diagonal."""


def load(data):
    """Each image as speckled intensity, with its labellers' boundaries. Grey is the amplitude."""
    paths = sorted(Path(data, "bsds-val").glob("*.jpg"))
    if not paths:
        raise SystemExit(f"{data} does not hold bsds-val")
    for path in paths:
        amplitude = np.maximum(255 * rgb2gray(imread(path)), 1).astype(np.float32)
        labellers = loadmat(path.with_suffix(".mat"), simplify_cells=True)["groundTruth"]
        image = amplitude**2 * speckle(amplitude.shape, rng=int(path.stem))
        yield image, [labeller["Boundaries"] > 0 for labeller in labellers]


def counts(edges, boundaries):
    """Found pixels that are right, found pixels, true pixels that were found, and true pixels."""
    edges, right, recalled = thinned(edges), np.zeros_like(edges), 0
    for boundary in boundaries:
        matching = Matching(boundary, TOLERANCE * np.hypot(*edges.shape))
        recalled += matching.add(edges)
        right |= matching.paired()
    return right.sum(), edges.sum(), recalled, sum(map(np.sum, boundaries))


def f_of(counted):
    right, found, recalled, true = np.moveaxis(counted, -1, 0)
    precision, recall = right / np.maximum(found, 1), recalled / true
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)


def row(scenes, **method):
    """F at the best sensitivity for all images (ODS), at each one's own (OIS), and by default."""
    counted = np.array(
        [
            [counts(edges_of(image, sensitivity=s, **method), truths) for s in SENSITIVITIES]
            for image, truths in scenes
        ]
    )
    overall = f_of(counted.sum(axis=0))
    own = counted[np.arange(len(counted)), f_of(counted).argmax(axis=1)]
    return {
        "ODS": overall.max(),
        "at sensitivity": SENSITIVITIES[overall.argmax()],
        "OIS": f_of(own.sum(axis=0)),
        "F by default": overall[SENSITIVITIES == 1].item(),
    }


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of public rasters")
    scenes = list(load(parser.parse_args().data))
    print_table("BSDS500", {name: row(scenes, **method) for name, method in METHODS.items()})


if __name__ == "__main__":
    main()
