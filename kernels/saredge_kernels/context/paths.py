"""Haralick and Lee's U and L recursions, over a sparse list of pixels.

A valid pixel that is not listed has a likelihood ratio of 0 and no direction, so its path values
are ε_min whatever its neighbours hold. Only listed pixels need visiting, and the result is the
whole-image recursion's in every bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saredge_kernels.arrays import Bytes, Floats, Ints
from saredge_kernels.elementary import exp, larger, log, smaller
from saredge_kernels.imaging.ridges import Ridges, Window, span
from saredge_kernels.jit import inline, kernel

f32 = np.float32
u32 = np.uint32
Slots = NDArray[u32]
"""Indices into the path values. Unsigned, they need no test for a negative."""

# A neighbour is an index into the path values, whose first three entries stand for unlisted pixels.
_GROUND, _HOLE, _OUTSIDE = 0, 1, 2
SPARE = 3
G, H, NX, NY = 0, 1, 2, 3
"""The columns of the path values."""


class Rule(NamedTuple):
    """The constants of one state's recursion."""

    edge: bool
    floor: float
    ceiling: float
    power: float
    start: float = 1.0
    """The value of a path that comes from outside the image, or out of nodata."""


@kernel
def local_ratio(log_ratio: Floats, prior: float, edge: bool) -> Floats:
    """P(k | state)/P(k) of equation 40, from Λ = P(k | edge)/P(k | no edge)."""
    out, p = np.empty_like(log_ratio), f32(prior)
    for k in range(out.size):
        ratio = exp(log_ratio[k])
        out[k] = (ratio if edge else f32(1)) / (p * ratio + (f32(1) - p))
    return out


@kernel
def start_paths(ridges: Ridges, rule: Rule, paths: Floats) -> None:
    """Set path values to a guess: edge paths forget a low start sooner, no-edge paths a high."""
    zero = f32(0)
    # The outside has no direction, yet a consistency of 1.
    outside = f32(rule.start) / consistency(zero, zero, zero, zero, zero, zero, rule)
    for entry, value in ((_GROUND, f32(rule.floor)), (_HOLE, zero), (_OUTSIDE, outside)):
        paths[entry, G] = paths[entry, H] = value
        paths[entry, NX] = paths[entry, NY] = 0
    guess, listed = f32(rule.floor if rule.edge else rule.ceiling), paths[SPARE:]
    for k in range(ridges.nx.size):
        listed[k, G] = listed[k, H] = guess
        listed[k, NX], listed[k, NY] = ridges.nx[k], ridges.ny[k]


@inline
def consistency(nx0: f32, ny0: f32, nx1: f32, ny1: f32, ux: f32, uy: f32, rule: Rule) -> f32:
    """How well a neighbour's unit gradient n₀, a unit step u away, continues the edge (32, 33, 35).

    a = (dᵖ + d₁ᵖ)/2, with d = (1 + n₀·n₁)/2 and d₁ = 1 − (n₀·u)². No-edge: max(1 − a, 1/2π).
    """
    d = f32(0.5) + f32(0.5) * (nx0 * nx1 + ny0 * ny1)
    along = nx0 * ux + ny0 * uy
    d1 = f32(1) - along * along
    if rule.power != 1:
        d, d1 = _raised(d, f32(rule.power)), _raised(d1, f32(rule.power))
    a = f32(0.5) * (d + d1)
    return a if rule.edge else larger(f32(1) - a, f32(1 / (2 * np.pi)))


@kernel
def _raised(base: f32, power: f32) -> f32:
    return exp(power * log(base)) if base > 0 else f32(0)


@inline
def _term(paths: Floats, other: u32, kind: int, own: u32, ux: f32, uy: f32, rule: Rule) -> f32:
    """A neighbour's path value times its consistency with the pixel."""
    theirs, ours = (paths[other, NX], paths[other, NY]), (paths[own, NX], paths[own, NY])
    return f32(paths[other, kind] * consistency(*theirs, *ours, ux, uy, rule))


@inline
def _index_row(ridges: Ridges, missing: Bytes, i: int, slots: Slots) -> None:
    """The index of each pixel of row i, between two for the outside."""
    inside = 0 <= i < ridges.starts.size - 1
    inner = slots[1:-1]
    if inside and missing.size:
        holes = missing[i]
        for j in range(inner.size):
            inner[j] = _HOLE if holes[j] else _GROUND
    else:
        for j in range(inner.size):
            inner[j] = _GROUND if inside else _OUTSIDE
    if inside:
        _list(ridges, i, slots)
    slots[0] = slots[-1] = _OUTSIDE


@inline
def _list(ridges: Ridges, i: int, slots: Slots) -> None:
    for k in range(ridges.starts[i], ridges.starts[i + 1]):
        slots[u32(ridges.columns[u32(k)] + 1)] = k + SPARE


@inline
def _unlist(ridges: Ridges, i: int, slots: Slots) -> None:
    for k in range(ridges.starts[i], ridges.starts[i + 1]):
        slots[u32(ridges.columns[u32(k)] + 1)] = _GROUND


@kernel
def sweep(
    ridges: Ridges, ratio: Floats, missing: Bytes, width: int, part: Window,
    heading: int, rule: Rule, paths: Floats, context: Floats,
) -> None:  # fmt: skip
    """Run the U recursion (heading 1; equations 19, 22) or L (−1; 23, 24) on part of the window.

    Pixels round the part keep the values that `paths` holds; beyond the window lies the outside.
    Each pixel's `context` is multiplied by its best incoming term (edge), or by the mean of its
    four (no-edge, equation 3). Nodata neighbours are left out; with none left a path starts anew.
    """
    top, left, bottom, right = part
    before, here, spare = np.empty(width + 2, u32), np.empty(width + 2, u32), np.empty(width, u32)
    start = top if heading > 0 else bottom - 1
    usual = Rule(True, rule.floor, rule.ceiling, 1.0, rule.start)
    _index_row(ridges, missing, start - heading, here)
    for i in range(start, start + heading * (bottom - top), heading):
        before, here = here, before
        if missing.size or abs(i - start) < 2:
            _index_row(ridges, missing, i, here)
        else:  # quicker than filling the row anew
            _unlist(ridges, i - 2 * heading, here)
            _list(ridges, i, here)
        row = (ridges.columns, before, here, span(ridges, i, left, right), heading, spare)
        if rule.edge and rule.power == 1:  # with these two as constants, it is a third faster
            _sweep_row(*row, ratio, usual, paths, context)
        else:
            _sweep_row(*row, ratio, rule, paths, context)


@inline
def _sweep_row(
    columns: Ints, before: Slots, here: Slots, entries: tuple[int, int], heading: int,
    unsaturated: Slots, ratio: Floats, rule: Rule, paths: Floats, context: Floats,
) -> None:  # fmt: skip
    """Run a row's two passes. The second skips the pixels at the ceiling: two in three.

    g = clamp(ratio × the best of a·g from behind and a·h from the three in the row before)
    h = max(g, clamp(ratio × a·h from ahead))
    """
    floor, ceiling = f32(rule.floor), f32(rule.ceiling)
    zero, one, slant = f32(0), f32(1), f32(np.sqrt(0.5))
    first, count = entries[0] if heading > 0 else entries[1] - 1, entries[1] - entries[0]
    short = 0
    for n in range(count):
        k = u32(first + heading * n)
        own, j = u32(k + SPARE), u32(columns[k] + 1)
        rear, front = u32(j - heading), u32(j + heading)
        p, q, r, s = here[rear], before[rear], before[j], before[front]
        a = _term(paths, p, G, own, one, zero, rule)
        b = _term(paths, q, H, own, slant, slant, rule)
        c = _term(paths, r, H, own, zero, one, rule)
        d = _term(paths, s, H, own, -slant, slant, rule)
        incoming = best = larger(larger(larger(b, c), d), a)
        if best == 0 or not rule.edge:
            valid = (p != _HOLE) + (q != _HOLE) + (r != _HOLE) + (s != _HOLE)
            best = best if valid else f32(rule.start)
            incoming = (a + b + c + d) / f32(valid) if valid else best
        paths[own, G] = paths[own, H] = g = smaller(larger(ratio[k] * best, floor), ceiling)
        unsaturated[u32(short)] = k
        short += 1 if g < ceiling else 0
        context[k] *= incoming
    for n in range(short - 1, -1, -1):
        k = unsaturated[u32(n)]
        own, ahead = u32(k + SPARE), here[u32(columns[k] + 1 + heading)]
        onward = zero if ahead == _OUTSIDE else _term(paths, ahead, H, own, one, zero, rule)
        paths[own, H] = larger(paths[own, G], smaller(ratio[k] * onward, ceiling))


@kernel
def entries_on(ridges: Ridges, line: Window) -> Ints:
    """For each pixel of a row or column, which may leave the window, its entry or −1."""
    top, left, bottom, right = line
    out = np.full((bottom - top) * (right - left), -1, np.int32)
    for i in range(max(top, 0), min(bottom, ridges.starts.size - 1)):
        first, last = ridges.starts[i], ridges.starts[i + 1]
        k = first + np.searchsorted(ridges.columns[first:last], left)
        while k < last and ridges.columns[k] < right:
            out[(i - top) * (right - left) + ridges.columns[k] - left] = k
            k += 1
    return out


@kernel
def log_odds(log_ratio: Floats, context: Floats, offset: float) -> None:
    """Turn the edge context over the no-edge one into ln(Λ × context) − offset (equation 4)."""
    for k in range(context.size):
        context[k] = log_ratio[k] + log(larger(context[k], f32(1e-30))) - f32(offset)
