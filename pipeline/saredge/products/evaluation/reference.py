"""What an edge map is judged against: the image's gradients, and the learned evidence's odds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saredge.core.geometry import Box
from saredge.core.sampling import Samples
from saredge.core.scene import Raw, Tile
from saredge.detectors.context.learned import LearnedEvidence, build
from saredge.products.evaluation.gradients import Gradients, ReferenceGradients
from saredge.settings import Settings
from saredge_kernels.arrays import Floats, Longs

LEAST_ODDS = -8.0
"""The log odds of a pixel that is no candidate. None is lower, nor above its negative."""
NEAR = 2
"""How far from a pixel the odds are read."""


class Odds(NamedTuple):
    """The learned evidence's log odds of an edge, on a window with a rim of `NEAR` pixels."""

    values: Floats
    window: Box

    def within(self, box: Box) -> Floats:
        """Those of the candidates in a box."""
        part = self.values[NEAR:, NEAR:][box.within(self.window).slices]
        return np.asarray(part[part > LEAST_ODDS])

    def near(self, rows: Longs, columns: Longs) -> Floats:
        """Those round pixels of the image, as `gathered` gives them."""
        return gathered(self.values, rows - self.window.top, columns - self.window.left)


def gathered(plane: Raw, rows: Longs, columns: Longs) -> Raw:
    """A row for each of the 13 places within `NEAR` of some pixels, nearest first.

    The plane has a rim of `NEAR` pixels, which `rows` and `columns` do not count.
    """
    down, across = np.indices((2 * NEAR + 1,) * 2).reshape(2, -1)
    squares = (down - NEAR) ** 2 + (across - NEAR) ** 2
    nearest = np.argsort(squares, kind="stable")[: np.count_nonzero(squares <= NEAR**2)]
    width = plane.shape[1]
    return np.asarray(plane.take((down * width + across)[nearest, None] + (rows * width + columns)))


class View(NamedTuple):
    """One tile of the image."""

    gradients: Gradients
    odds: Odds


@dataclass(frozen=True)
class Reference:
    """Both, calibrated on a scene's sample windows."""

    gradients: ReferenceGradients
    evidence: LearnedEvidence

    @classmethod
    def measure(cls, samples: Samples) -> "Reference":
        return cls(ReferenceGradients.measure(samples), build(Settings.parse({}), samples))

    @property
    def reach(self) -> int:
        return max(self.gradients.reach, self.evidence.reach)

    def view(self, tile: Tile, window: Box) -> View:
        """What a tile shows in a window, round which it holds `reach` pixels of the image."""
        held = Tile(tile.core, tile.box, tile.image, list(tile.bands))
        box = window.grown(self.gradients.reach, tile.image)
        parts = [band[box.within(tile.box).slices] for band in held.bands]
        ridges = self.evidence.candidates(held, window).ridges
        values = np.full([side + 2 * NEAR for side in window.shape], LEAST_ODDS, np.float32)
        rows = np.repeat(np.arange(window.shape[0]), np.diff(ridges.starts))
        values[rows + NEAR, ridges.columns + NEAR] = ridges.value.clip(LEAST_ODDS, -LEAST_ODDS)
        gradients = self.gradients.of(Tile(tile.core, box, tile.image, parts))
        return View(gradients, Odds(values, window))
