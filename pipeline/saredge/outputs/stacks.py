"""A Zarr output with one result for each date, which grows without rewriting any.

New dates are written beyond the end of the arrays, where no reader looks. When all are done, one
journal lists the metadata that takes them in, so that a killed run can still apply it.
"""

from base64 import b64decode, b64encode

from saredge.errors import RunError
from saredge.geo.grid import Grid
from saredge.outputs import integrity, records, zarr_group
from saredge.outputs.checkpoints import CHECKPOINTS, flush, folder_of
from saredge.outputs.integrity import INVENTORY, Inventory, fingerprint
from saredge.outputs.provenance import Record
from saredge.storage.location import Location

_JOURNAL = f"{CHECKPOINTS}/journal"


def under_way(group: Location) -> list[int]:
    """The positions of the steps that a run has begun, and that are not yet part of the stack."""
    return sorted(int(n) for n in (group / CHECKPOINTS / "steps").children() if n.isdecimal())


def begin(group: Location, position: int, request: Record) -> None:
    """Start a step, or keep what an earlier run did of the same request."""
    folder = folder_of(group, position)
    if (former := records.read(folder / "started")) is None or former[0] != request:
        (folder / "done").delete()
        (folder / "started").delete()
        folder.delete()
        records.write(folder / "started", request)


def end(group: Location, position: int, entry: Record, chunks: Inventory) -> None:
    """Note that a step is done: its entry for the stack's record, and its chunks."""
    records.write(folder_of(group, position) / "done", [entry, chunks])


def ended(group: Location, position: int) -> tuple[Record, Inventory] | None:
    """What `end` noted."""
    found = records.read(folder_of(group, position) / "done")
    return (found[0][0], found[0][1]) if found else None


def commit(group: Location, grid: Grid, record: Record, first: int) -> None:
    """Make the steps from `first` on part of the stack, which `record` then describes."""
    layers, count = record["settings"]["layers"], len(record["steps"])
    listed = {name: records.read(group / name / INVENTORY) for name in layers if first}
    chunks: Inventory = {k: v for part in listed.values() if part for k, v in part[0].items()}
    sizes = {entry.name: entry.size for entry in group.walk()}
    for position in range(first, count):
        done = ended(group, position)
        if not done or any(sizes.get(key) != size for key, (size, _) in done[1].items()):
            (folder_of(group, position) / "done").delete()
            raise RunError(f"{group} was damaged during the run: run the same command again")
        chunks |= done[1]
    files = zarr_group.files(grid, record, complete=True)
    inventory = chunks | {key: fingerprint(files[key]) for key in files if "/" in key}
    arrays = {key.partition("/")[0] for key in inventory}
    for key in sizes.keys() - inventory.keys():  # of a stopped run that had other dates
        if (name := key.partition("/")[0]) in arrays and integrity.is_chunk_of(name, key):
            (group / key).delete()
    changed = {
        key: content
        for key, content in files.items()
        if key not in sizes
        or not _is_settled(group, key, content, record["settings"]["each"], first)
    }
    ordered = {key: b64encode(changed[key]).decode() for key in sorted(changed, key=_rank)}
    records.write(group / _JOURNAL, [ordered, inventory])
    if not group.remote:
        flush((group / _JOURNAL).path)
    replay(group)


def replay(group: Location) -> None:
    """Apply the journal, if there is one, and drop the checkpoints."""
    if journal := records.read(group / _JOURNAL):
        files, inventory = journal[0]
        written = [group / key for key in files]
        for key in (key for key in files if "/" in key):
            (group / key).write_bytes(b64decode(files[key]))
        written += integrity.write_inventories(group, inventory)
        for key in (key for key in files if "/" not in key):
            (group / key).write_bytes(b64decode(files[key]))
        for file in () if group.remote else written:
            flush(file.path)
        (group / CHECKPOINTS / "steps").delete()
        (group / CHECKPOINTS).delete()


def committing(group: Location) -> bool:
    """Whether a journal is being applied, or a killed run left one."""
    return (group / _JOURNAL).entry() is not None


def _is_settled(group: Location, key: str, content: bytes, dim: str, first: int) -> bool:
    """Whether a file that exists needs no writing. Earlier steps' coordinates never do."""
    if integrity.is_chunk_of(dim, key) and integrity.position_of(key) < first:
        return True
    return (group / key).read_bytes() == content


def _rank(key: str) -> tuple[bool, ...]:
    """Chunks, then metadata, and the record last."""
    chunk = integrity.is_chunk_of(key.partition("/")[0], key)
    return key in zarr_group.ROOT_FILES[:2], not chunk
