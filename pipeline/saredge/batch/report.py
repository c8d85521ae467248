"""What became of each scene of a batch."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from saredge.storage.atomic import MARK, marked, publishing
from saredge.storage.location import Location
from saredge.version import __version__

FORMAT = 1
STATES = ("done", "skipped", "planned", "failed", "pending")


class Result(NamedTuple):
    """What became of one output."""

    state: str
    output: str
    facts: Mapping[str, Any]
    text: str = ""


@dataclass
class SceneReport:
    """What became of one scene. It is `pending` until its last step has ended."""

    name: str
    inputs: Sequence[str]
    state: str = "pending"
    error: str | None = None
    seconds: float = 0.0
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Report:
    """The scenes' outcomes, in order."""

    scenes: Sequence[SceneReport]
    started: str = field(default_factory=_now)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(scene.state for scene in self.scenes)
        return {state: found[state] for state in STATES}

    @property
    def ok(self) -> bool:
        return not (self.counts["failed"] or self.counts["pending"])

    def write(self, target: Location, overwrite: bool) -> None:
        head = {"started": self.started, "updated": _now(), "ok": self.ok, "counts": self.counts}
        write_json(target, head | {"scenes": list(map(asdict, self.scenes))}, overwrite)

    def __str__(self) -> str:
        parts = ", ".join(f"{count} {state}" for state, count in self.counts.items() if count)
        return f"{len(self.scenes)} scene{'s' * (len(self.scenes) != 1)}: {parts}"


def write_json(target: Location, content: Mapping[str, Any], overwrite: bool) -> None:
    """Write all or nothing, and never over a file that saredge did not write."""
    head = {"comment": MARK, "version": __version__, "format": FORMAT}
    with publishing(target, marked, overwrite=overwrite) as draft:
        draft.write_text(json.dumps({**head, **content}, indent=2) + "\n")
