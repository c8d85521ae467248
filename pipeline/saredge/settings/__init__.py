"""One model gives the flags, the keywords and the TOML keys their names, defaults and checks.

In reading order: `base`; the groups of a detection (`method`, `inputs`, `running`, `cluster`,
`context`, `relaxation`, `operators`); `rasters`; `evaluation` and `products`; `files`, `jobs` and
`slurm` for TOML; and `keywords`, which repeats the models for type checkers. `shapes` holds a
mask's geometries, and `spelling` turns a message's flags into keywords.
"""

from typing import Any, Self

from pydantic import model_validator

from saredge.settings.cluster import ClusterSettings
from saredge.settings.context import LEARNED_SCALES, ContextSettings, EvidenceName
from saredge.settings.inputs import InputSettings
from saredge.settings.method import MethodSettings
from saredge.settings.operators import OperatorSettings
from saredge.settings.rasters import RasterSettings, StackSettings
from saredge.settings.relaxation import RelaxationSettings
from saredge.settings.running import RunSettings

GROUPS = (
    MethodSettings,
    InputSettings,
    StackSettings,
    RunSettings,
    ClusterSettings,
    ContextSettings,
    RelaxationSettings,
    OperatorSettings,
)

_READERS = {
    **dict.fromkeys(ContextSettings.model_fields.keys() - {"run_in"}, ("context",)),
    **dict.fromkeys(RelaxationSettings.model_fields, ("relaxation",)),
    "window": ("context", "zero-crossing"),
    "crossing_radius": ("zero-crossing",),
    "thin": ("zero-crossing", "ratio", "sobel", "kirsch", "nevatia"),
}
"""The methods that read each setting, where not all do."""


class Settings(
    OperatorSettings,
    RelaxationSettings,
    ContextSettings,
    MethodSettings,
    RasterSettings,
):
    """Everything that a detection can be told."""

    product = "edges"

    @property
    def chosen_evidence(self) -> EvidenceName | None:
        """The context method's evidence: as named, or the best that honours every setting."""
        if self.method != "context":
            return None
        if self.cubic_window:
            return "cubic"
        needs_facets = self.looks or self.scale not in (None, *LEARNED_SCALES)
        return self.evidence or ("facet" if needs_facets else "learned")

    def decisive(self) -> dict[str, Any]:
        return super().decisive() | {"evidence": self.chosen_evidence}

    @model_validator(mode="after")
    def _check_readers(self) -> Self:
        for name, field in Settings.model_fields.items():
            methods, value = _READERS.get(name, (self.method,)), getattr(self, name)
            # Every other method works on facets or on raw pixels, so `facet` asks nothing of it.
            idle = value == field.default or (name, value) == ("evidence", "facet")
            if self.method not in methods and not idle:
                wanted = " or ".join(map(repr, methods))
                raise ValueError(f"{name} = {value!r} needs method {wanted}, not {self.method!r}")
        if self.method == "context" and self.cubic_window and self.scale:
            raise ValueError("the cubic facet has a window in place of a scale: give one of them")
        if self.looks and self.units == "linear":
            raise ValueError("looks measures speckle, which units 'linear' does not have")
        return self
