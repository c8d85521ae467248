"""How far an output has got."""

from saredge.core.geometry import Tiling
from saredge.errors import InputError
from saredge.outputs import checkpoints
from saredge.outputs.integrity import brief
from saredge.outputs.targets import Output, output_at


def status(where: str, deep: bool = False) -> tuple[bool, str]:
    """Whether the output is complete and whole, and a line that says how it stands."""
    output = output_at(where)
    progress = _progress(output)
    if record := output.finished():
        found = output.examine(record, deep)
        if found.damage and deep and not output.examine(record).damage:
            damage = f"damaged ({brief(found.damage)}): detect mends it, given --overwrite"
            return False, f"{output.location}: {damage}"
        if found.damage:
            return False, f"{output.location}: {found.diagnosis}"
        rows, columns = record["shape"]
        text = f"complete, {rows} x {columns} pixels, {record['pixels']['edges']} of them edges"
        text += f"; edited since ({brief(found.edits)})" if found.edits else ""
        text += f"; its replacement is unfinished, {progress}" if progress else ""
        return True, f"{output.location}: {text}"
    if progress or output.record() or output.side_folder.exists():
        text = f"unfinished, {progress or 'no tiles ready'}: the same command resumes it"
        return False, f"{output.location}: {text}"
    fault = "is not an output of saredge" if output.location.exists() else "does not exist"
    raise InputError(f"{output.location} {fault}")


def _progress(output: Output) -> str | None:
    if not (record := output.unfinished()):
        return None
    total = len(Tiling(tuple(record["shape"]), record["tile"]))
    done = checkpoints.begun(output.group)
    return f"{done} of {total} tiles" + (", last steps to come" if done == total else "")
