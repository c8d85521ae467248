"""One sweep of one tile: its path values, and the seam where they meet the neighbours'."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from saredge.detectors.base import Frame, Seam, Sweep
from saredge.detectors.thinning import Candidates
from saredge.geometry import Box
from saredge_kernels import paths
from saredge_kernels.arrays import Floats, Ints
from saredge_kernels.paths import SPARE, G, H, Rule


class Paths:
    """g and h of each state at a tile's candidates. A frame's channels are g, h, state by state."""

    def __init__(self, found: Candidates, core: Box, sweep: Sweep, rules: Sequence[Rule]) -> None:
        self._found, self._rules, self._down = found, rules, sweep == "down"
        self._values = [paths.start_paths(found.ridges, rule) for rule in rules]
        top, left, bottom, right = astuple(core.within(found.window))
        entry, leave = (top - 1, bottom - 1) if self._down else (bottom, top)
        self._outside = self._entries(entry, (left - 1, right + 1), (top, bottom), left - 1, right)
        self._inside = self._entries(leave, (left, right), (top, bottom), left, right - 1)

    def pin(self, frame: Frame) -> None:
        """Take the values just outside the core from a frame."""
        for entries, side in zip(self._outside, frame, strict=True):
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
        return Seam(Frame(*map(self._read, self._outside)), Frame(*map(self._read, self._inside)))

    def _read(self, entries: Ints) -> Floats:
        picked = [values[entries + SPARE, G : H + 1].T for values in self._values]
        return np.where(entries >= 0, np.concatenate(picked), np.float32(0))

    def _entries(
        self, row: int, columns: tuple[int, int], rows: tuple[int, int], first: int, last: int
    ) -> list[Ints]:
        lines = [(row, columns[0], row + 1, columns[1])]
        lines += [(rows[0], column, rows[1], column + 1) for column in (first, last)]
        return [paths.entries_on(self._found.ridges, line) for line in lines]
