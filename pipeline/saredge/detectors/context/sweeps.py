"""Runs a tile's U and L sweeps, and reads their path values on its seams."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from saredge.core.detector import Frame, Seam, Sweep
from saredge.core.geometry import Box
from saredge.detectors.gradient.thinning import Candidates
from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.context import paths
from saredge_kernels.context.paths import SPARE, G, H, Rule


class TileSweeps:
    """The path values g and h at a tile's candidates. A frame has both, state by state."""

    def __init__(self, found: Candidates, core: Box, rules: Sequence[Rule]) -> None:
        self._found, self._rules, self._core = found, rules, core.within(found.window)
        self._values = [np.empty((SPARE + found.ridges.nx.size, 4), np.float32) for _ in rules]

    def start(self, sweep: Sweep, frame: Frame | None) -> None:
        """Begin a sweep from a guess, or from the true frame."""
        self._down = sweep == "down"
        for rule, values in zip(self._rules, self._values, strict=True):
            paths.start_paths(self._found.ridges, rule, values)
        if frame is not None:
            self._pin(frame)

    def _pin(self, frame: Frame) -> None:
        """Take the values just outside the core from a frame."""
        for entries, side in zip(self._border(1), frame, strict=True):
            listed = entries >= 0
            for values, pair in zip(self._values, side.reshape(-1, 2, entries.size), strict=True):
                values[entries[listed] + SPARE, G : H + 1] = pair[:, listed].T

    def run(self, part: Box, ratios: Sequence[Floats], contexts: Sequence[Floats]) -> None:
        """Sweep a part of the image, multiplying each state's context by its incoming terms."""
        found, heading = self._found, 1 if self._down else -1
        place = found.missing, found.window.shape[1], astuple(part.within(found.window))
        states = zip(self._rules, ratios, self._values, contexts, strict=True)
        for rule, ratio, values, context in states:
            paths.sweep(found.ridges, ratio, *place, heading, rule, values, context)

    def seam(self) -> Seam:
        return Seam(*(Frame(*map(self._read, self._border(out))) for out in (1, 0)))

    def _read(self, entries: Ints) -> Floats:
        picked = [values[entries + SPARE, G : H + 1].T for values in self._values]
        return np.where(entries >= 0, np.concatenate(picked), np.float32(0))

    def _border(self, out: int) -> list[Ints]:
        """The entries of a frame: the one just outside the core (1), or just inside (0)."""
        top, left, bottom, right = astuple(self._core)
        entry, leave = (top - 1, bottom - 1) if self._down else (bottom, top)
        row = entry if out else leave
        lines = [(row, left - out, row + 1, right + out)]
        lines += [(top, column, bottom, column + 1) for column in (left - out, right - 1 + out)]
        return [paths.entries_on(self._found.ridges, line) for line in lines]
