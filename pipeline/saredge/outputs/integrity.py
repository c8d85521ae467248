"""Tells whether a finished Zarr output is still whole, and whether someone has edited it.

Zarr reads a missing chunk as nodata. So each array holds an inventory of its files, and a listing
of the store shows what is missing or has changed its size.
"""

import json
import re
import zlib
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import zarr

from saredge.core.geometry import Tiling
from saredge.outputs import records, zarr_group
from saredge.outputs.provenance import Record
from saredge.storage.location import Entry, Location
from saredge_kernels.codes import NODATA

INVENTORY = "saredge.inventory"
"""Inside each array, as Zarr warns of any other file in a group."""
Inventory = dict[str, list[int]]
"""The size and CRC-32 of each file, by its key in the group."""

_CHUNK = re.compile(r"c|(c/)?\d+([./]\d+)*")
_UNDECODABLE = (RuntimeError, ValueError, KeyError, TypeError, FileNotFoundError)
_AT_EDGES = ("direction", "offset", "contrast")
_READERS = 8


@dataclass(frozen=True)
class Condition:
    """What has become of a finished output, as one phrase for each finding."""

    damage: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    """Changes that leave a valid file, as only a program that writes the format makes them."""

    @property
    def diagnosis(self) -> str:
        """The damage, and how to mend it."""
        flag = ", given --overwrite, which drops the edits made to it" if self.edits else ""
        return f"damaged ({brief(self.damage)}): the command that made it mends it{flag}"

    def __add__(self, other: "Condition") -> "Condition":
        return Condition(self.damage + other.damage, self.edits + other.edits)


def brief(findings: tuple[str, ...]) -> str:
    """The first finding, and how many others there are."""
    return findings[0] + (f", and {len(findings) - 1} more" if findings[1:] else "")


def fingerprint(content: bytes) -> list[int]:
    """A file's entry in an inventory."""
    return [len(content), zlib.crc32(content)]


def absent(group: Location, inventory: Inventory) -> list[str]:
    """The keys whose files are missing or of another size."""
    sizes: dict[str, int] = {}
    for part in _by_array(inventory).values():
        sizes |= group.sizes(part)
    return [key for key, (size, _) in inventory.items() if sizes.get(key) != size]


def write_inventories(group: Location, inventory: Inventory) -> list[Location]:
    """Give each array its part of the inventory. Returns the files that were written."""
    parts = _by_array(inventory)
    for array, part in parts.items():
        records.write(group / array / INVENTORY, part)
    return [group / array / INVENTORY for array in parts]


def _by_array(inventory: Inventory) -> dict[str, Inventory]:
    parts: dict[str, Inventory] = {}
    for key in sorted(inventory):
        parts.setdefault(key.partition("/")[0], {})[key] = inventory[key]
    return parts


def examine(group: Location, record: Record, deep: bool = False) -> Condition:
    """Compare the files with the inventories. `deep` reads those that look unchanged too."""
    files = {entry.name: entry for entry in group.walk()}
    stored = {name: records.read(group / name / INVENTORY) for name in record["arrays"]}
    found = _examine_root(group, record)
    with ThreadPoolExecutor(_READERS) as pool:
        for name, inventory in stored.items():
            if inventory:
                listed, since = inventory[0], files[f"{name}/{INVENTORY}"]
                suspects = [
                    key
                    for key, (size, _) in listed.items()
                    if deep or _suspect(files.get(key), size, None if group.remote else since)
                ]
                found = sum(pool.map(partial(_examine_file, group, listed), suspects), found)
                added = (key for key in sorted(files.keys() - listed) if is_chunk_of(name, key))
                added = (key for key in added if not _is_to_come(key, record))
                found += Condition(edits=tuple(f"{key} was added" for key in added))
        if "steps" in record and any(stored.values()):
            lost = (f"{name}/{INVENTORY} is missing" for name in stored if not stored[name])
            found += Condition(tuple(lost))
        elif not all(stored.values()):
            found += _recount(group, record, files, pool)
    return found


def _suspect(entry: Entry | None, size: int, inventory: Entry | None) -> bool:
    """On disk, a file that is younger than its inventory is suspect too."""
    if entry is None or entry.size != size:
        return True
    return inventory is not None and int(entry.version) > int(inventory.version)


def is_chunk_of(array: str, key: str) -> bool:
    folder, _, rest = key.partition("/")
    return folder == array and bool(_CHUNK.fullmatch(rest))


def position_of(key: str) -> int:
    """The step of a stack to which a chunk belongs."""
    return int(next(iter(re.findall(r"\d+", key.partition("/")[2])), 0))


def _is_to_come(key: str, record: Record) -> bool:
    """Whether a chunk lies beyond the end of a stack, where a run puts new dates."""
    return "steps" in record and position_of(key) >= len(record["steps"])


def _examine_root(group: Location, record: Record) -> Condition:
    names = (".zgroup", ".zattrs", ".zmetadata") if record["zarr_format"] == 2 else ("zarr.json",)
    documents = {}
    for name in names:
        try:
            documents[name] = json.loads((group / name).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            if name != ".zmetadata" or isinstance(error, ValueError):  # readers do without it
                return Condition(damage=(f"{name} cannot be read",))
    attributes = documents.get(".zattrs") or documents["zarr.json"]["attributes"]
    added = (key for key in attributes if not key.startswith(zarr_group.OWN_ATTRIBUTES))
    return Condition(edits=tuple(f"the attribute {key} was added" for key in added))


def _examine_file(group: Location, inventory: Inventory, key: str) -> Condition:
    name, _, rest = key.partition("/")
    try:
        content = (group / key).read_bytes()
    except FileNotFoundError:
        return Condition(damage=(f"{key} is missing",))
    if fingerprint(content) == inventory[key] or key.endswith(".aux.xml"):  # a GIS adds to those
        return Condition()
    try:
        if _CHUNK.fullmatch(rest):
            _open(group, name).get_block_selection(tuple(map(int, re.findall(r"\d+", rest))))
        else:
            json.loads(content)
    except _UNDECODABLE:
        return Condition(damage=(f"{key} is cut short or corrupt",))
    except IndexError:
        pass  # the array was resized
    return Condition(edits=(f"{key} was changed",))


def _open(group: Location, name: str) -> Any:
    return zarr.open_array(group.zarr_store(read_only=True), path=name, mode="r")


def _recount(
    group: Location, record: Record, files: Mapping[str, Entry], pool: ThreadPoolExecutor
) -> Condition:
    """Without an inventory, as from release 0.1.0, decode every chunk and count the pixels."""
    arrays, tiling = {}, Tiling(tuple(record["shape"]), record["tile"])
    for name in record["arrays"]:
        with suppress(*_UNDECODABLE):
            arrays[name] = _open(group, name)
    layers = {name: arrays[name] for name in record["settings"]["layers"] if name in arrays}
    if not all(zarr_group.is_as_created(layer, tiling) for layer in layers.values()):
        return Condition(edits=("another program has saved it",))
    axes = (name for name in arrays if name not in layers and arrays[name].ndim)
    lost = [name for name in axes if not any(is_chunk_of(name, key) for key in files)]
    lost += [name for name in record["arrays"] if name not in arrays]
    places = np.ndindex(tiling.strips, tiling.columns)
    if "linear" in record["reading"]["units"]:
        layers.pop("contrast", None)  # it is empty
    tiles = list(pool.map(partial(_read_tile, layers, files), places))
    damage = [f"the array {name} is missing" for name in lost]
    damage += [finding for tile in tiles for finding in tile.damage.values()]
    sound = layers.keys() - {name for tile in tiles for name in tile.damage}
    return Condition(tuple(damage)) + _compare_counts(record, sound, tiles)


class _Tile(NamedTuple):
    """A tile as it reads back."""

    damage: dict[str, str]
    values: dict[str, int]
    """The pixels with a value, in each layer whose chunk can be read."""
    edges: int

    @property
    def consistent(self) -> bool:
        """Whether its layers agree on the number of edges."""
        counts = {self.values[name] for name in _AT_EDGES if name in self.values}
        return len(counts | ({self.edges} if "edges" in self.values else set())) <= 1


def _read_tile(layers: Mapping[str, Any], files: Container[str], place: tuple[int, ...]) -> _Tile:
    keys = {n: zarr_group.chunk_key(a.metadata.zarr_format, n, *place) for n, a in layers.items()}
    damage, values, edges = {}, {}, 0
    for name in (name for name in layers if keys[name] in files):
        try:
            codes = layers[name].get_block_selection(place)
        except _UNDECODABLE:
            damage[name] = f"{keys[name]} is cut short or corrupt"
            continue
        values[name] = int(np.count_nonzero(codes != NODATA))
        edges += int(np.count_nonzero(codes == 1)) if name == "edges" else 0
    at_edges = edges or any(values.get(name) for name in _AT_EDGES)
    due = [name for name in layers if (at_edges if name in _AT_EDGES else any(values.values()))]
    damage |= {name: f"{keys[name]} is missing" for name in due if keys[name] not in files}
    return _Tile(damage, values, edges)


def _compare_counts(record: Record, sound: Container[str], tiles: list[_Tile]) -> Condition:
    """A tile without chunks is nodata, or lost: the record's counts tell which."""
    edges, valid = record["pixels"]["edges"], prod(record["shape"]) - record["pixels"]["nodata"]
    due = {"edges": valid, "strength": valid} | dict.fromkeys(_AT_EDGES, edges)
    name = next((name for name in due if name in sound), None)
    short = due[name] - sum(tile.values.get(name, 0) for tile in tiles) if name else 0
    edited = not all(tile.consistent for tile in tiles)
    damage: tuple[str, ...] = ()
    if short > 0 and not all(tile.values for tile in tiles):
        damage = (f"chunks are missing, with {short} pixels of {name}",)
    elif short or (name == "edges" and sum(tile.edges for tile in tiles) != edges):
        edited = True
    return Condition(damage, ("its pixels were changed",) if edited else ())
