"""A raster mask on a grid other than the image's.

GDAL's warper fits its approximation to each window, so its result would depend on the tiling.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from saredge.core.geometry import Box
from saredge.geo import transforms
from saredge.geo.grid import Grid
from saredge.inputs.radiometry.decoder import Area
from saredge_kernels.arrays import Doubles, Flags

_STEP = 32
_MOST_PIXELS = 16 << 20
"""Of a mask that is finer than the image, no more is read at once."""
_NOWHERE = -1e9


@dataclass(frozen=True, eq=False)
class ResampledArea:
    """An area on another grid, taken at the centre of each of the image's pixels."""

    area: Area
    source: Grid
    target: Grid

    def outside(self, box: Box) -> Flags:
        """True where a pixel is left out. Places are exact on a fixed lattice, linear between."""
        rows, columns = np.arange(box.top, box.bottom), np.arange(box.left, box.right)
        nodes = (np.arange(at[0] // _STEP, at[-1] // _STEP + 2) * _STEP for at in (columns, rows))
        lattice = np.stack(np.meshgrid(*nodes), axis=-1) + 0.5
        found = np.ones(box.shape, bool)
        for places in self._places(lattice):
            window = self._window(places)
            if window.size > _MOST_PIXELS and max(box.shape) > _STEP:
                axis = int(box.shape[1] > box.shape[0])
                return np.concatenate([self.outside(half) for half in _halves(box, axis)], axis)
            if (inner := window & Box.whole(self.source.shape)).size:
                outside = np.ones(window.shape, bool)
                outside[inner.within(window).slices] = self.area.outside(inner)
                found &= _sampled(outside, window, places, rows, columns)
        return found

    def overlaps(self) -> bool:
        """Whether the bounds of the image meet the mask."""
        sides = (np.linspace(0, size, 9) for size in self.target.shape[::-1])
        windows = map(self._window, self._places(np.stack(np.meshgrid(*sides), axis=-1)))
        return any((window & Box.whole(self.source.shape)).size for window in windows)

    def _places(self, lattice: Doubles) -> list[Doubles]:
        """Where points of the image lie in the mask. Longitudes are tried a turn away too."""
        crs, turns = transforms.ground_crs(self.source), [0]
        ground = self._on_ground(lattice.reshape(-1, 2))
        with np.errstate(invalid="ignore"):
            if transforms.is_geographic(crs):
                middle = self._on_ground(np.array([self.target.shape[::-1]]) / 2)
                ground[:, 0] = transforms.nearest_turn(ground[:, 0], middle[0, 0])
                turns += [360, -360] if self.source.transform else []
            places = [transforms.to_pixels(self.source, np.add(ground, (x, 0))) for x in turns]
        return [np.where(np.isfinite(p), p, _NOWHERE).reshape(lattice.shape) for p in places]

    def _on_ground(self, points: Doubles) -> Doubles:
        """Points of the image, in the mask's CRS."""
        systems = map(transforms.ground_crs, (self.target, self.source))
        return transforms.reproject(transforms.to_ground(self.target, points), *systems)

    def _window(self, places: Doubles) -> Box:
        """The mask's window round the places. One pixel beyond a side stands for all the rest."""
        ends = np.floor([places.min(axis=(0, 1)), places.max(axis=(0, 1))])
        (left, top), (right, bottom) = np.clip(ends, -1, self.source.shape[::-1]).tolist()
        return Box(int(top), int(left), int(bottom) + 1, int(right) + 1)


def _sampled(
    values: Flags, window: Box, places: Doubles, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> Flags:
    across = _between(places.transpose(1, 2, 0), columns).transpose(2, 1, 0).copy()
    parts = []
    for some in np.split(rows, range(_STEP, len(rows), _STEP)):  # few enough to stay in the cache
        at = np.floor(_between(across[some[0] // _STEP - rows[0] // _STEP :], some))
        x = np.clip(at[:, 0], window.left, window.right - 1) - window.left
        y = np.clip(at[:, 1], window.top, window.bottom - 1) - window.top
        parts.append(values.ravel()[(y * window.shape[1] + x).astype(np.intp)])
    return np.concatenate(parts)


def _between(nodes: Doubles, positions: NDArray[np.intp]) -> Doubles:
    """Interpolate along the first axis, whose first node is the last up to the first position."""
    before = positions // _STEP - positions[0] // _STEP
    share = (positions % _STEP / _STEP)[:, None, None]
    between: Doubles = np.diff(nodes[: before[-1] + 2], axis=0)[before] * share + nodes[before]
    return between


def _halves(box: Box, axis: int) -> tuple[Box, Box]:
    if axis:
        middle = (box.left + box.right) // 2
        return replace(box, right=middle), replace(box, left=middle)
    middle = (box.top + box.bottom) // 2
    return replace(box, bottom=middle), replace(box, top=middle)
