"""Where each input lies in a mosaic, and which band each of its planes joins."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from saredge.core.geometry import Box
from saredge.core.limits import MOST_SCENES
from saredge.errors import InputError
from saredge.geo.grid import Grid
from saredge.geo.lattice import place_on, union
from saredge.inputs.formats.layer_names import polarisation
from saredge.inputs.formats.source import Plane, Source
from saredge.inputs.mosaics.alignment import refusal


def lay_out(sources: Sequence[Source], planes: Sequence[Plane]) -> tuple[Grid, dict[int, Box]]:
    """The grid of the inputs that give a plane, and each one's box by its number, if they differ.

    Inputs on one grid take the place of the first that has one, even if it gives no plane.
    """
    numbers = sorted({plane.source for plane in planes})
    used = [sources[number] for number in numbers]
    alike = (source for source in sources if not used[0].grid.difference(source.grid))
    located = (source for source in (*alike, *used) if source.grid.transform or source.grid.gcps)
    leader = next(located, used[0]).grid
    if not any(leader.difference(source.grid) for source in used):
        return leader, {}
    if len(used) > MOST_SCENES:
        raise InputError(
            f"the mosaic has {len(used):,} scenes, and the limit is {MOST_SCENES:,}: "
            "cut it into parts"
        )
    if not (found := union([source.grid for source in used])):
        raise InputError(refusal(used))
    return found[0], dict(zip(numbers, found[1], strict=True))


def scenes_of(sources: Sequence[Source], planes: Sequence[Plane]) -> list[list[Plane]]:
    """The planes by their extent if all lie on one lattice, and else all together."""
    boxes = [place_on(sources[0].grid, source.grid) for source in sources]
    scenes = defaultdict(list)
    for plane in planes:
        scenes[boxes[plane.source]].append(plane)
    return list(scenes.values()) if all(boxes) else [list(planes)]


def band_names(planes: Sequence[Plane], boxes: Sequence[Box], inputs: Sequence[int]) -> list[str]:
    """The band that each plane joins: its polarisation's, and else that of its place in line.

    The line is that of all planes with its extent, if each extent has as many. Otherwise it is
    that of its input, so that a scene with one more date is levelled like the rest.
    """
    kinds = [polarisation(" ".join([plane.name, *plane.labels])) for plane in planes]
    regular = len(set(Counter(zip(boxes, kinds, strict=True)).values())) == 1
    groups: Sequence[Hashable] = boxes if regular else inputs
    lines: dict[Hashable, int] = defaultdict(int)
    keys = []
    for group, kind in zip(groups, kinds, strict=True):
        keys.append((kind, lines[group, kind]))
        lines[group, kind] += 1
    named = list(dict.fromkeys(key for key in keys if key[0]))
    keys = [named[turn] if not kind and turn < len(named) else (kind, turn) for kind, turn in keys]
    return [kind if kind and not turn else f"{kind} {turn + 1}".strip() for kind, turn in keys]
