"""The polygons and the shore of a result that is already made."""

import logging
from collections.abc import Sequence
from os import PathLike
from typing import Any

from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.errors import InputError
from saredge.geo.grid import placement_notes
from saredge.geo.transforms import ground_crs
from saredge.products.edge_map import EdgeMap, open_maps
from saredge.products.lines import files
from saredge.products.lines.frames import deliver, origin
from saredge.products.polygons.features import READ, Tracer, layer_names
from saredge.settings.products import LinesCall, PolygonsCall
from saredge.storage.location import Location

log = logging.getLogger(__name__)


def polygons(result: Any, output: str | PathLike[str] | None = None, **settings: Any) -> Any:
    """The polygons of regions or water as a GeoDataFrame, or their number once written."""
    call = PolygonsCall.parse(settings)
    target = None if output is None else files.check_name(Location.parse(output))
    maps = open_maps(result, READ)
    if not maps[0].layers.keys() & {"region", "water"}:
        name = maps[0].paths[0] if maps[0].paths else "the result"
        raise InputError(
            f"{name} has no layer region or water: polygons are made from a result of "
            "'saredge regions' or 'saredge water'"
        )
    names = layer_names(maps[0], target.suffix if target else None)
    record = origin("polygons", result, maps[0], call.model_dump(include={"simplify"}))
    return _traced(maps, names, target, record, call, 0)


def shore(result: Any, maps: Sequence[EdgeMap], target: Location | None, call: LinesCall) -> Any:
    """What `lines` gives for a result of water, which is open as `maps`."""
    if unused := call.model_dump(include={"gap", "merge", "min_contrast"}, exclude_defaults=True):
        raise InputError(f"{min(unused)} is for edges: a shore takes min_length and simplify")
    record = origin("shore", result, maps[0], call.model_dump(include={"min_length", "simplify"}))
    return _traced(maps, ["shore"], target, record, call, call.min_length)


def _traced(
    maps: Sequence[EdgeMap],
    names: Sequence[str],
    target: Location | None,
    record: dict[str, Any],
    call: LinesCall | PolygonsCall,
    min_length: float,
) -> Any:
    first = maps[0]
    with open_pool(call, Sources.of(None, first.layers).lazy) as pool:
        layers = Tracer(pool, call.tile, call.simplify, min_length).layers(maps, names)
        found = deliver(layers, target, ground_crs(first.grid), record, first.paths, call.overwrite)
    for note in placement_notes(first.grid):
        log.warning("%s", note)
    return found
