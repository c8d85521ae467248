"""Settings of Haralick and Lee's context detector."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from saredge.settings.base import AnyCase, Group

EvidenceName = Literal["learned", "facet", "cubic"]
LEARNED_SCALES = (2.4, 4.8, 9.6, 19.2)
"""The scales at which the learned evidence works: its own, and those of the image halved."""


class ContextSettings(Group):
    """context method"""

    evidence: Annotated[EvidenceName | None, AnyCase] = Field(
        None,
        description="the source of each pixel's likelihood ratio and direction; by default "
        "learned, unless another setting needs facets",
    )
    context: bool = Field(True, description="weigh each pixel's evidence by its best paths")
    window: int | None = Field(
        None,
        ge=5,
        le=31,
        description="use the cubic evidence, in a window this wide (odd); by default 5",
    )
    prior: float | None = Field(
        None, gt=0, lt=1, description="prior probability of an edge; by default the evidence's own"
    )
    decision_offset: float | None = Field(
        None,
        ge=-50,
        le=50,
        description="log odds that an edge must exceed (0 in the paper); derived if not given",
    )
    clamp_min: float = Field(0.1, ge=1e-6, lt=1, description="lower bound of a path's value")
    clamp_max: float = Field(10.0, gt=1, le=1e6, description="upper bound of a path's value")
    power: float = Field(1.0, gt=0, le=16, description="power of the consistency function")
    run_in: int | None = Field(
        None,
        ge=0,
        le=1024,
        description="pixels by which a tile's sweeps start early; changes speed, never the result",
    )

    @property
    def cubic_window(self) -> int | None:
        """The side of the cubic facet's window, or None for another evidence."""
        return self.window or (5 if self.evidence == "cubic" else None)

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window is not None and self.window % 2 == 0:
            raise ValueError(f"window = {self.window} has no middle pixel: try {self.window + 1}")
        if self.window is not None and self.evidence == "learned":
            raise ValueError(f"window needs evidence 'cubic', not {self.evidence!r}")
        unused = {"prior", "clamp_min", "clamp_max", "power"} if not self.context else set()
        for name in sorted(unused):
            if getattr(self, name) != ContextSettings.model_fields[name].default:
                raise ValueError(
                    f"{name} is a setting of the paths, which context = false turns off"
                )
        return self
