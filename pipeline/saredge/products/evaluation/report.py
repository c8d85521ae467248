"""The evaluator's result."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from saredge.errors import InputError
from saredge.products.evaluation import score as belief
from saredge.products.evaluation.truth import AREA, Matches

if TYPE_CHECKING:
    import xarray as xr

LEAST_THINNESS = 0.65
_CONTINUITY_WEIGHTS = ((0.85, 0.2), (0.75, 0.25), (LEAST_THINNESS, 0.3))


def _entry(meaning: str) -> Any:
    return field(default=None, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Evaluation:
    """Measures from 0 to 1. One that needs an image or a truth is None without it."""

    score: float | None = _entry("F as estimated without truth; what --tune maximises")
    paper_score: float = _entry("Haralick and Lee's blend of continuity and thinness")
    continuity: float = _entry("how well edge pixels join into smooth lines")
    thinness: float = _entry("how free the lines' sides are of other edge pixels")
    location: float | None = _entry("how distinct the image is on the two sides")
    kitchen_rosenfeld: float = _entry("Kitchen and Rosenfeld's 3x3 coherence")
    usable: bool = _entry(f"has edges, and thinness of {LEAST_THINNESS} or more")
    edge_pixels: int = _entry("")
    valid_pixels: int = _entry("")
    f: float | None = _entry("F against the truth")
    precision: float | None = _entry("share of found pixels that have a match")
    recall: float | None = _entry("share of true pixels that have a match")
    pratt: float | None = _entry("Pratt's figure of merit")
    found_given_true: float | None = _entry("P(marked | edge), pixel for pixel")
    true_given_found: float | None = _entry("P(edge | marked)")
    found_given_false: float | None = _entry("P(marked | no edge)")
    missed_given_true: float | None = _entry("P(not marked | edge)")
    notes: tuple[str, ...] = ()
    """How the inputs were read."""
    quality: "xr.Dataset | None" = field(default=None, repr=False, compare=False)
    """Each edge pixel's measures, if they were asked for in memory."""

    def as_dict(self) -> dict[str, Any]:
        """The measures as JSON values."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.metadata}

    def __str__(self) -> str:
        meanings = {each.name: each.metadata.get("meaning") for each in fields(self)}
        known = {name: value for name, value in self.as_dict().items() if value is not None}
        rows = (f"{name:<18}{_shown(value):>13}  {meanings[name]}" for name, value in known.items())
        return "\n".join([*(row.rstrip() for row in rows), *self.notes])


def _shown(value: float) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def paper_score(continuity: float, thinness: float) -> float:
    """Equation 60, and 0 for a map too thick to be scored."""
    weight = next((w for least, w in _CONTINUITY_WEIGHTS if thinness >= least), None)
    return 0.0 if weight is None else weight * continuity + (1 - weight) * thinness


def without_truth(totals: Counter[str], has_image: bool) -> dict[str, Any]:
    """The measures, from the tiles' sums. A mean over no pixel is 0."""
    names = ["continuity", "thinness", "kitchen_rosenfeld", *(["location"] if has_image else [])]
    means = {name: totals[name] / belief.UNIT / max(totals["edges"], 1) for name in names}
    if has_image:
        means["score"] = belief.estimate_f(totals)
    return means | {
        "paper_score": paper_score(means["continuity"], means["thinness"]),
        "usable": means["thinness"] >= LEAST_THINNESS,
        "edge_pixels": totals["edges"],
        "valid_pixels": totals["valid"],
    }


def with_truth(totals: Counter[str]) -> dict[str, Any]:
    """The measures against the truth, from the blocks' sums."""
    matches = Matches(totals["matched"], totals["thin_found"], totals["thin_true"])
    found, true, both = totals["found"], totals["true"], totals["both"]
    blots = totals["thick_true"] > AREA * max(matches.true, AREA / 2)  # a pond thins to a dot
    if 2 * true > totals["valid"] or 10 * totals["filled"] > true or blots:
        raise InputError(
            "the truth has filled areas, and must be a mask of edges on 0: "
            "outline a mask of areas with 'saredge detect --units linear'"
        )
    return {
        "f": matches.f,
        "precision": matches.precision,
        "recall": matches.recall,
        "pratt": totals["merit"] / belief.UNIT / max(found, true, 1),
        "found_given_true": both / max(true, 1),
        "true_given_found": both / max(found, 1),
        "found_given_false": (found - both) / max(totals["valid"] - true, 1),
        "missed_given_true": (true - both) / max(true, 1),
    }
