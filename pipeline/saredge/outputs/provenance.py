"""The record that says how a result was made: the `saredge` attribute of every output."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from saredge.core.layers import FORMAT, STACK_FORMAT
from saredge.core.scene import Raw
from saredge.inputs.image import Image
from saredge.inputs.steps import Step
from saredge.settings import Settings
from saredge.settings.rasters import RasterSettings
from saredge.storage.redaction import redact
from saredge.version import __version__

Record = dict[str, Any]
REQUEST = ("product", "settings", "identity", "zarr_format")
"""The parts of a record in which a rerun must agree."""
SHARED = ("version", "format", "product", "settings", "given", "shape")
"""The parts of a request that all the steps of a stack share."""
_MOST_DIFFERENCES = 4
_FORMER_DEFAULTS: dict[str, Record] = {
    "0.1.0": {"evidence": "facet", "layers": ["edges", "strength", "direction", "offset"]}
}
"""By release, the defaults of a detection that have changed since."""


def request(image: Image, settings: RasterSettings) -> Record:
    """What is asked for. A stored output adds the input's `identity`, to know it again."""
    decisive = settings.decisive()
    record = {
        "version": __version__,
        "format": FORMAT,
        "product": settings.product,
        "settings": decisive,
        "given": [name for name in decisive if name in settings.given],
        "shape": image.grid.shape,
        "inputs": image.inputs,
        "reading": image.reading,
    }
    return dict(_redacted(json.loads(json.dumps(record))))


def stack_request(image: Image, settings: RasterSettings) -> Record:
    """What all the steps of a stack share, given one of them."""
    whole = request(image, settings)
    return {key: whole[key] for key in SHARED} | {"format": STACK_FORMAT}


def step_entry(step: Step, image: Image | None = None) -> Record:
    """A step's part of the record. A date is its label, and any other step has a `value` too."""
    entry: Record = {"label": step.label, "version": __version__, "inputs": list(step.inputs)}
    if not isinstance(step.value, np.datetime64):
        entry["value"] = step.value if isinstance(step.value, int | float) else step.label
    return dict(_redacted(entry | ({"reading": image.reading} if image else {})))


def stack_steps(entries: Sequence[Record]) -> Record:
    """The part of a stack's record that lists its steps, in their stored order."""
    return {"dated": "value" not in entries[0], "steps": list(entries)}


def step_values(record: Mapping[str, Any]) -> Raw:
    """The coordinate of a stack."""
    if record["dated"]:
        return np.array([entry["label"] for entry in record["steps"]], "M8[ns]")
    return np.array([entry["value"] for entry in record["steps"]])


def change_from_finished(old: Record, new: Record) -> str:
    """How a request differs from that of a finished result, which an upgrade leaves valid."""
    if (product := old.get("product", Settings.product)) != new["product"]:
        return f"it holds {product}, not {new['product']}"
    if product == Settings.product:
        old = old | {"settings": _upgraded_settings(old, new)}
    if old["version"] != new["version"]:  # it may name bands or decode values in another way
        lasting = {key: old["identity"].get(key) for key in ("files", "pixels")}
        old["identity"] = new["identity"] | lasting
    return difference(old, new, *(part for part in REQUEST if part in old))


def _upgraded_settings(old: Record, new: Record) -> Record:
    """A finished detection's settings, as this release would record the same request.

    What was left to its default then, and is now, is no change, though the default has changed.
    """
    settings: Record = Settings.parse({}).decisive() | old["settings"]
    for name, former in _FORMER_DEFAULTS.get(old["version"], {}).items():
        if settings[name] == former and name not in new["given"]:
            settings[name] = new["settings"][name]
    return settings | {"evidence": Settings.model_construct(**settings).chosen_evidence}


def difference(old: Record, new: Record, *parts: str) -> str:
    """How the named parts of two records differ, or nothing if they agree."""
    found = [text for part in parts for text in _describe(part, old.get(part), new.get(part))]
    more = len(found) - _MOST_DIFFERENCES
    return "; ".join(found[:_MOST_DIFFERENCES]) + (f"; and {more} more" if more > 0 else "")


def _describe(part: str, old: Any, new: Any) -> list[str]:
    """The changes in one part of a record. An input's are given by file name, not by digest."""
    if part != "identity":
        return list(_differences("" if part == "settings" else part, old, new))
    before, after = old["files"], new["files"]
    changes = [f"{name} is new" for name in after if name not in before]
    changes += [f"{name} is no longer read" for name in before if name not in after]
    changes += [f"{n} was rewritten" for n in after if before.get(n, after[n]) != after[n]]
    changes = changes or [f"not the same {key}" for key in new if old.get(key) != new[key]]
    return [f"the input changed: {text}" for text in changes[:1]] + changes[1:]


def _differences(name: str, old: Any, new: Any) -> Iterator[str]:
    if json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True):
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        # A setting that one release lacks is no change.
        for key in {**old, **new} if name else [key for key in new if key in old]:
            yield from _differences(f"{name} {key}".strip(), old.get(key), new.get(key))
    elif _nested(old) and _nested(new) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _differences(name, before, after)
    else:
        yield f"{name} was {_short(old)}, now {_short(new)}"


def _nested(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


def _short(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:40]}...{text[-77:]}"


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) and "://" in value else value
