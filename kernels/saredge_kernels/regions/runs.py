"""A tile's labels as runs along its rows, and what is measured on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saredge_kernels.arrays import Bytes, Floats, Ints, Longs
from saredge_kernels.elementary import larger, log, smaller
from saredge_kernels.jit import inline, kernel
from saredge_kernels.regions import graph
from saredge_kernels.regions.basins import NONE

f32 = np.float32

UNKNOWN = 15
"""Either half of a byte of `border_offset`, where there is no border or it has no crest."""
_MOST_LOG, _MOST_POWER = 2.0**14, 2.0**42


class Runs(NamedTuple):
    """Row i has the runs from `starts[i]` to `starts[i + 1]`. Each ends before its `ends`."""

    starts: Ints
    ends: Ints
    labels: Ints


@kernel
def relabel(labels: Ints, owners: Ints, scratch: Ints) -> Runs:
    """Give each pixel its basin's owner, and return the runs. `scratch` is as large as `labels`."""
    rows, columns = labels.shape
    starts, count = np.zeros(rows + 1, np.int32), 0
    for i in range(rows):
        line = labels[i]
        for j in range(columns):
            line[j] = owners[np.uintp(line[j])] if line[j] != NONE else NONE
        for j in range(1, columns):
            scratch[count] = j
            count += line[j] != line[j - 1]
        scratch[count] = columns
        starts[i + 1] = count = count + 1
    runs = Runs(starts, scratch[:count].copy(), np.empty(count, np.int32))
    for i in range(rows):
        for k in range(starts[i], starts[i + 1]):
            runs.labels[k] = labels[i, runs.ends[k] - 1]
    return runs


@kernel
def expand(runs: Runs, values: NDArray[Any], out: NDArray[Any]) -> None:
    """Fill each run with its label's value, as far as `out` reaches. Nodata takes the last."""
    for i in range(out.shape[0]):
        start = 0
        for k in range(runs.starts[i], runs.starts[i + 1]):
            out[i, start : runs.ends[k]] = values[runs.labels[k]]
            start = runs.ends[k]


@kernel
def add_places(runs: Runs, core: tuple[int, int, int, int, int], regions: Longs) -> None:
    """Add the core's pixels to their regions. `core` is as for `graph.find_borders`."""
    rows, columns, top, left, width = core
    for i in range(rows):
        start = 0
        for k in range(runs.starts[i], runs.starts[i + 1]):
            size = min(runs.ends[k], columns) - start
            if size > 0 and runs.labels[k] != NONE:
                region = regions[runs.labels[k]]
                region[graph.FIRST] = min(region[graph.FIRST], (top + i) * width + left + start)
                region[graph.AREA] += size
                region[graph.ROWS] += size * (top + i)
                region[graph.COLUMNS] += size * (left + start) + size * (size - 1) // 2
            start = runs.ends[k]


@kernel
def add_values(
    runs: Runs, band: Floats, reference: float, gain: float, group: int, regions: Longs
) -> None:
    """Add a band's core to its regions' sums. Power counts in units of `reference`.

    With a `gain` the values are additive, and (value − reference) × gain stands for the logarithm.
    """
    columns, column = band.shape[1], graph.GROUPS + 3 * group
    row = np.empty(columns, np.float32)
    valid, logs = np.empty(columns, np.int32), np.empty(columns, np.int32)
    powers = np.empty(columns, np.int64)
    for i in range(band.shape[0]):
        for j in range(columns):
            row[j] = band[i, j]
        _rounded(row, f32(reference), f32(gain), valid, logs, powers)
        start = 0
        for k in range(runs.starts[i], runs.starts[i + 1]):
            if runs.labels[k] != NONE:
                count = total = squares = power = 0
                for j in range(np.uintp(start), np.uintp(min(runs.ends[k], columns))):
                    count += valid[j]
                    total += logs[j]
                    squares += logs[j] * logs[j]
                    power += powers[j]
                region = regions[runs.labels[k]]
                region[graph.POWER] += power
                region[column + graph.COUNT] += count
                region[column + graph.LOGS] += total
                region[column + graph.SQUARES] += squares
            start = runs.ends[k]


@inline
def _rounded(
    row: Floats, reference: f32, gain: f32, valid: Ints, logs: Ints, powers: Longs
) -> None:
    for j in range(row.size):
        known = row[j] == row[j]
        ratio = row[j] / reference if known and not gain else f32(0)
        value = (row[j] - reference) * gain if gain else log(larger(ratio, f32(1e-27)))
        steps = larger(smaller(value * f32(graph.LOG_STEPS), f32(_MOST_LOG)), f32(-_MOST_LOG))
        valid[j] = known
        logs[j] = np.int32(np.rint(steps)) if known else 0
        powers[j] = np.int64(np.rint(smaller(ratio * f32(graph.POWER_STEPS), f32(_MOST_POWER))))


@kernel
def crest_offsets(
    labels: Ints, rows: int, columns: int, height: Floats, places: Ints
) -> tuple[Ints, Bytes]:
    """The core's pixels that have a border to their right or below, and their `border_offset`.

    The pixels are counted through `labels`. `height` has a margin of two, and `places` is scratch.
    """
    count, (last, width) = 0, labels.shape
    for i in range(rows):
        line, below = labels[i], labels[min(i + 1, last - 1)]
        for j in range(columns):
            places[count] = i * width + j
            count += (line[j] != below[j]) | (line[j] != line[min(j + 1, width - 1)])
    codes = np.empty(count, np.uint8)
    for k in range(count):
        y, x = places[k] // width + 2, places[k] % width + 2
        across = _crest(height[y, x - 1], height[y, x], height[y, x + 1], height[y, x + 2])
        down = _crest(height[y - 1, x], height[y, x], height[y + 1, x], height[y + 2, x])
        codes[k] = across << 4 | down
    return places[:count].copy(), codes


@inline
def _crest(before: f32, own: f32, other: f32, after: f32) -> int:
    """Where the ridge's slope falls to 0 between two pixels: (k + 1)/16 of the way."""
    rise, fall = other - before, own - after
    if not 0 < rise + fall < np.inf:
        return UNKNOWN
    return int(smaller(larger(f32(16) * rise / (rise + fall) - f32(0.5), f32(0)), f32(14)))


@kernel
def place_offsets(final: NDArray[np.uint32], places: Ints, codes: Bytes, out: Bytes) -> None:
    """Write `border_offset` where the `final` labels, which `places` count through, differ."""
    last, width = final.shape
    out[:] = UNKNOWN << 4 | UNKNOWN
    for k in range(places.size):
        i, j = places[k] // width, places[k] % width
        across = 0 if final[i, j] != final[i, min(j + 1, width - 1)] else UNKNOWN << 4
        down = 0 if final[i, j] != final[min(i + 1, last - 1), j] else UNKNOWN
        out[i, j] = codes[k] | across | down
