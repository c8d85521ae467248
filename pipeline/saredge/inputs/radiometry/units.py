"""What the stored values are: as the user says, else the metadata, else the values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from saredge.errors import InputError
from saredge.inputs.formats.source import Plane
from saredge.inputs.radiometry.decoder import DB_RANGE
from saredge.inputs.radiometry.statistics import BandStatistics

_WORDS = {
    "db": r"\b(db|decibels?)\b",
    "intensity": r"\b(intensity|power|m2 m2|m2 m 2|m 2 m 2)\b",
    "amplitude": r"\b(amplitude|magnitude)\b",
}


class Units(NamedTuple):
    name: str
    reason: str
    scale: float = 1.0
    """What the values must be multiplied by to be in these units."""


class _Together(NamedTuple):
    """What the bands of unstated units show as a whole."""

    signed: bool
    negative: bool
    decibels: bool
    stretched: bool
    counts_of_intensity: bool
    amplitude: dict[bool, bool]
    """Among those that are counts, and among those that are not."""

    @classmethod
    def of(cls, statistics: Sequence[BandStatistics]) -> "_Together":
        return cls(
            any(seen.signed and not seen.decibels for seen in statistics),
            any(seen.negative for seen in statistics),
            all(seen.decibels for seen in statistics),
            all(seen.db_per_unit for seen in statistics),
            _most([seen.intensity for seen in statistics if seen.counts]),
            {
                kind: _most([s.amplitude for s in statistics if s.counts == kind])
                for kind in (False, True)
            },
        )


def decide(
    planes: Sequence[Plane], statistics: Sequence[BandStatistics], given: str | None
) -> list[Units]:
    """Each plane's units. Those that only the values can tell are judged together."""
    stated = [_stated(plane, given) for plane in planes]
    for plane, seen, units in zip(planes, statistics, stated, strict=True):
        if units:
            _check(plane, seen, units)
    # A band in which no sample was found is taken to be like the others.
    sampled = next((seen for seen in statistics if seen != BandStatistics()), BandStatistics())
    statistics = [sampled if seen == BandStatistics() else seen for seen in statistics]
    unknown = [seen for seen, units in zip(statistics, stated, strict=True) if not units]
    together = _Together.of(unknown)
    found = [
        units or _inferred(seen, together) for seen, units in zip(statistics, stated, strict=True)
    ]
    if len({units.name == "linear" for units in found}) > 1:
        mixed = ", ".join(f"{p.name} is {u.name}" for p, u in zip(planes, found, strict=True))
        raise InputError(f"the bands cannot be fused ({mixed}): choose with --band or give --units")
    return found


def _stated(plane: Plane, given: str | None) -> Units | None:
    if plane.pixels.dtype.kind == "c":
        if given in ("db", "linear"):
            raise InputError(f"band {plane.name} is complex, not {given}: leave out --units")
        return Units("complex", "the data type")
    if given:
        return Units(given, "--units")
    if plane.pixels.dtype.kind == "b":
        return Units("linear", "the data type")
    for label in plane.labels:
        words = re.sub(r"[^a-z0-9]+", " ", label.lower())
        for name, pattern in _WORDS.items():
            if re.search(pattern, words):
                return Units(name, f"the metadata ({label})")
    return None


def _check(plane: Plane, seen: BandStatistics, units: Units) -> None:
    claim = f"band {plane.name} is {units.name} by {units.reason}"
    span = f"its values run from {seen.low:.4g} to {seen.high:.4g}"
    grain = seen.grain
    if units.name in ("intensity", "amplitude"):
        if seen.mostly_negative or (seen.negative > 0.05 and seen.decibels):
            raise InputError(
                f"{claim}, but {seen.negative:.0%} of its values are negative, as in dB: "
                f"give --units {'db' if seen.fit_decibels else 'linear'}"
            )
        if seen.decibels and not seen.counts and grain.lean < -0.2:
            raise InputError(f"{claim}, but its speckle has the shape of dB: give --units db")
    elif units.name == "db":
        # Even single-look speckle has a spread of only 5.6 dB.
        lost = seen.high <= DB_RANGE[0] or (seen.low <= DB_RANGE[0] and grain.spread > 12)
        if lost or seen.low < 10 * DB_RANGE[0] or seen.high >= DB_RANGE[1]:
            raise InputError(f"{claim}, but {span}: give other --units, such as linear")
        wide = seen.high > 8 * seen.low and grain.lean > 0.5
        if not seen.negative and (wide or (seen.high < 2 and grain.skew > 0.2)):
            raise InputError(f"{claim}, but {span}, as power does: give --units intensity")


def _inferred(seen: BandStatistics, together: _Together) -> Units:
    if seen == BandStatistics():
        return Units("intensity", "the default (no valid pixel was sampled)")
    if together.signed:
        return Units("linear", "the values (signed, and unlike dB)")
    if seen.decibels and together.negative:
        return Units("db", "the values (negative)")
    step = seen.db_per_unit if together.stretched else None
    if step and not (together.decibels and 0.4 < step < 2.5):
        return Units("db", f"the values (their speckle's shape, at {step:.2g} dB a unit)", step)
    if together.decibels:
        return Units("db", "the values (their speckle's shape)")
    if seen.counts and not together.counts_of_intensity:
        return Units("amplitude", "the values (counts of 16 bits or fewer)")
    if together.amplitude[seen.counts]:
        return Units("amplitude", "the values (their speckle's shape)")
    return Units("intensity", "the values (positive, with no sign of amplitude or dB)")


def _most(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)
