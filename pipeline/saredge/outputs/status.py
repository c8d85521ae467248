"""How far an output has got."""

from saredge.core.geometry import Tiling
from saredge.core.labels import span
from saredge.errors import InputError
from saredge.outputs import checkpoints, stacks
from saredge.outputs.integrity import brief
from saredge.outputs.provenance import Record
from saredge.outputs.targets import Output, output_at

_RESUME = "the same command resumes it"


def status(where: str | Output, deep: bool = False) -> tuple[bool, str]:
    """Whether the output is complete and whole, and a line that says how it stands."""
    output = where if isinstance(where, Output) else output_at(where)
    progress = _progress(output)
    if record := output.finished():
        if "shape" not in record:
            raise InputError(f"{output.location} has no status: it was traced from a result")
        found = output.examine(record, deep)
        if found.damage and deep and not output.examine(record).damage:
            damage = f"damaged ({brief(found.damage)}): a rerun mends it, given --overwrite"
            return False, f"{output.location}: {damage}"
        if found.damage:
            return False, f"{output.location}: {found.diagnosis}"
        rows, columns = record["shape"]
        text = f"complete, {_dates(record)}{rows} x {columns} pixels"
        if record.get("product", "edges") == "edges":
            text += f", {record['pixels']['edges']} of them edges"
        if stacks.under_way(output.location) or stacks.committing(output.location):
            return False, f"{output.location}: {text}; more are unfinished: {_RESUME}"
        text += f"; edited since ({brief(found.edits)})" if found.edits else ""
        text += f"; its replacement is unfinished, {progress}" if progress else ""
        return True, f"{output.location}: {text}"
    if progress or output.record() or output.side_folder.exists():
        text = f"unfinished, {progress or 'no tiles ready'}: {_RESUME}"
        return False, f"{output.location}: {text}"
    fault = "is not an output of saredge" if output.location.exists() else "does not exist"
    raise InputError(f"{output.location} {fault}")


def _dates(record: Record) -> str:
    labels = [entry["label"] for entry in record.get("steps", ())]
    return f"{len(labels)} along {record['settings']['each']} ({span(labels)}), " if labels else ""


def _progress(output: Output) -> str | None:
    if not (record := output.unfinished()):
        return None
    if "steps" in record:
        ended = sum(bool(stacks.ended(output.group, n)) for n in stacks.under_way(output.group))
        return f"{ended} of {len(record['steps'])} along {record['settings']['each']}"
    total = len(Tiling(tuple(record["shape"]), record["tile"]))
    done = checkpoints.begun(output.group)
    return f"{done} of {total} tiles" + (", last steps to come" if done == total else "")
