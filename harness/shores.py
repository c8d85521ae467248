"""The score of edges against a published water mask."""

import numpy as np

from harness.regions import LAND, UNLABELLED, WATER, Shore, distance_to, outline


def edge_scores(edges: np.ndarray, shore: Shore) -> dict[str, float]:
    """Edge F, and the percentage of open water (over twice the tolerance from land) marked.

    Edges on land away from the shore may be real, so they do not count.
    """
    water, counted = shore.mask == WATER, distance_to(shore.mask == UNLABELLED) > 3
    true = outline(water) & counted
    near = distance_to(true) <= shore.tolerance
    precision = near[edges & counted & (water | near)].mean()
    recall = (distance_to(edges & counted)[true] <= shore.tolerance).mean()
    open_water = water & counted & (distance_to(shore.mask == LAND) > 2 * shore.tolerance)
    return {
        "edge F": 2 * precision * recall / (precision + recall),
        "precision": precision,
        "recall": recall,
        "open water, %": 100 * edges[open_water].mean(),
    }
