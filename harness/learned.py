"""What the paths add to the learned evidence, and how true its probabilities are."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import ndimage, special

from harness.scored import edges_of, f_by_set
from saredge.detectors.context.network import network
from saredge_kernels.context.network_input import contrasts
from saredge_kernels.context.network_output import NEAR, STEPS, ZERO
from saredge_kernels.contours.skeleton import thinned
from training.simulation.survey import varied_scene

learned_edges = partial(edges_of, evidence="learned")
_AROUND = np.ones((3, 3), int)


def paths(sets):
    """F, and the numbers of separate pieces and of loose ends, with and without the context."""

    def row(find):
        maps = [thinned(find(image)) for scenes in sets.values() for image, _ in scenes]
        pieces = sum(ndimage.label(edges, _AROUND)[1] for edges in maps)
        ends = sum((e & (ndimage.correlate(1 * e, _AROUND) <= 2))[1:-1, 1:-1].sum() for e in maps)
        return f_by_set(find, sets) | {"pieces": pieces, "loose ends": ends}

    alone = partial(learned_edges, context=False)
    return {"the network alone": row(alone), "with the paths": row(learned_edges)}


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
