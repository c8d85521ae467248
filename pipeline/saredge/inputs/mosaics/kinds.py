"""Chooses the scenes whose samples tell how all of a large mosaic is decoded."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from saredge.core.sampling import search_stored
from saredge.core.scene import Band
from saredge.inputs.formats.source import Plane
from saredge.inputs.masks.areas import own_areas
from saredge.inputs.radiometry.decoder import COMMON_FILL, Decoder

MOST_SURVEYED = 16
"""Of each kind. A survey takes as long as finding the edges of a small scene."""
_CORNER = 16

Surveyed = tuple[list[tuple[Plane, Band]], list[str]]
"""The planes that stay, each with its band, and notes on how they are read."""


def survey_by_kind(
    planes: Sequence[Plane], survey: Callable[[Sequence[Plane]], Surveyed]
) -> Surveyed:
    """Survey an even spread of the planes that are stored in one way, and read the rest alike."""
    if len(planes) <= MOST_SURVEYED:
        return survey(planes)
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for number, plane in enumerate(planes):
        stated = plane.pixels.dtype, repr(plane.fills), plane.scale, plane.offset, plane.labels
        kinds[stated, _glance(plane)].append(number)
    spreads = [kind[:: -(-len(kind) // MOST_SURVEYED)] for kind in kinds.values()]
    chosen = sorted(number for spread in spreads for number in spread)
    found, notes = survey([planes[number] for number in chosen])
    if len(found) < len(chosen):  # some were paired or left out, as others may be
        return survey(planes)
    bands = {number: band for number, (_, band) in zip(chosen, found, strict=True)}
    for kind, spread in zip(kinds.values(), spreads, strict=True):
        model = next((bands[n] for n in spread if not bands[n].empty), bands[spread[0]])
        for plane, number in ((planes[n], n) for n in kind if n not in bands):
            decoder = replace(cast(Decoder, model.radiometry), areas=own_areas(plane))
            bands[number] = Band(plane.name, plane.pixels, decoder, plane.chunks)
    return [(plane, bands[number]) for number, plane in enumerate(planes)], notes


def _glance(plane: Plane) -> Hashable:
    """The fill in a plane's corner, if any, and whether its values are negative, as dB is."""
    values, fill = np.asarray(plane.pixels[:_CORNER, :_CORNER]).real, None
    if values.dtype.kind != "b" and not np.nan_to_num(values - values[0, 0]).any():
        fill, known = values[0, 0], (0, COMMON_FILL, values[0, 0])
        search = search_stored(plane.pixels, lambda raw: (raw == raw) & ~np.isin(raw, known))
        values = next((raw[search.useful(raw)].real for _, raw in search), values)
    return repr(fill), bool(2 * np.count_nonzero(values < 0) > values.size)
