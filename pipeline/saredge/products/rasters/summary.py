"""What a stored run reports when it ends."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from saredge.core.sizes import size_text
from saredge.engine.plan import Plan

_MOST_FINDINGS = 12


@dataclass(frozen=True)
class Summary:
    """A run that is `done`, was `skipped` as its output was complete, or was only `planned`."""

    output: str
    state: Literal["done", "skipped", "planned"]
    shape: tuple[int, int]
    notes: tuple[str, ...]
    """How the input was read: the units and why, and any doubt about its place."""
    edges: int = 0
    nodata: int = 0
    tile: int = 0
    halo: int = 0
    tiles: int = 0
    resumed: int = 0
    """Tiles that an earlier run had done."""
    repaired: int = 0
    threads: int = 0
    memory: int = 0
    """Bytes that one thread needs."""
    available: int = 0
    seconds: float = 0.0
    tuning: Mapping[str, Any] | None = None
    findings: tuple[str, ...] = ()
    """What a product other than edges has to say of its result."""
    each: str = ""
    """The dimension of a stack. Its counts of pixels are those of all its `dates`."""
    dates: int = 1
    earlier: int = 0
    """Dates that an earlier run had done."""

    def following(self, plan: Plan) -> "Summary":
        """The summary with the tiles and the memory of a plan."""
        tiling = plan.work.tiling
        sizes = replace(self, tile=tiling.tile, tiles=len(tiling), halo=plan.work.halo)
        return replace(sizes, threads=plan.threads, memory=plan.memory, available=plan.available)

    def ending(self, record: Mapping[str, Any]) -> "Summary":
        """The summary with the counts and findings of a finished output's record."""
        return replace(self, findings=tuple(record.get("text", ())), **record["pixels"])

    def __str__(self) -> str:
        if self.state == "skipped":
            unplaced = (note for note in self.notes if note.startswith("unplaced:"))
            return "\n  ".join([f"{self.output} is already complete: nothing to do", *unplaced])
        head = f"{self.output}: {self.shape[0]} x {self.shape[1]} pixels"
        tiles = f"tiles: {self.tiles} of {self.tile} pixels"
        if self.each:
            head += f", {self.dates} along {self.each}"
            head += f", of which an earlier run did {self.earlier}" if self.earlier else ""
            tiles += f" for each {self.each}"
        if self.resumed:
            tiles += f", {self.resumed} done by an earlier run"
        lines = self._plan(tiles) if self.state == "planned" else self._result(tiles)
        return "\n  ".join([head, *self.notes, *self._tuned(), *lines])

    def _tuned(self) -> list[str]:
        if not (found := self.tuning):
            return []
        names = (name for name in ("sensitivity", "scale") if found[name] is not None)
        flags = " ".join(f"--{name} {found[name]:g}" for name in names)
        scores = f"score {found['score']:.2f}; {found['default_score']:.2f} by default"
        return [f"tuned: {flags} ({scores})"]

    def _plan(self, tiles: str) -> list[str]:
        return [
            f"{tiles}, with a halo of {self.halo}",
            f"threads: {self.threads}",
            f"memory for each thread: {size_text(self.memory)} of {size_text(self.available)}",
            "dry run: nothing was written",
        ]

    def _result(self, tiles: str) -> list[str]:
        pixels = self.shape[0] * self.shape[1] * self.dates
        findings = self.findings
        if len(findings) > _MOST_FINDINGS:
            findings = ("...", *findings[1 - _MOST_FINDINGS :])
        valid = max(pixels - self.nodata, 1)
        return [
            f"masked as nodata: {self.nodata} pixels ({self.nodata / pixels:.1%})",
            *(findings or [f"edges: {self.edges} pixels ({self.edges / valid:.2%} of valid)"]),
            tiles if findings or self.each else f"{tiles}, {self.repaired} repaired",
            f"time: {self.seconds:.1f} s on {self.threads} thread{'s' * (self.threads != 1)}",
        ]


def distinct(notes: Iterable[str]) -> list[str]:
    """The first of each kind among the notes of many dates. Other units are another kind."""
    kinds: dict[str, str] = {}
    for note in notes:
        kinds.setdefault(note.partition("," if note.startswith("units") else ":")[0], note)
    return list(kinds.values())
