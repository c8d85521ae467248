"""Settings of the evaluator."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from saredge.settings.base import AnyCase, Group
from saredge.settings.cluster import ClusterSettings
from saredge.settings.inputs import DateSettings, InputSettings
from saredge.settings.products import ReplaceSettings

TOLERANCE = 2.0
BORDER = 8


class EvaluationSettings(Group):
    """evaluation"""

    window: int = Field(
        5, ge=3, le=255, description="side of the window in which paths are followed (odd)"
    )
    thinness: Annotated[Literal["one-pixel", "two-pixel"], AnyCase] = Field(
        "one-pixel", description="how wide an edge may be at no cost to thinness"
    )
    location_depth: int = Field(
        3, ge=1, le=64, description="depth of the regions either side of an edge, in pixels"
    )
    location_snr: float = Field(
        10.0, gt=0, description="squared contrast over variance at which location reaches 1"
    )
    tolerance: float = Field(
        TOLERANCE, ge=0, le=32, description="how far a pixel may lie from its true match, for F"
    )
    border: int = Field(
        BORDER, ge=0, description="pixels left out along the image's sides, for F and the score"
    )
    tile: int = Field(
        1024, ge=8, le=8192, description="side of the tiles; changes speed, never the result"
    )

    @field_validator("window")
    @classmethod
    def _check_odd(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError(f"must be odd, such as {window + 1}")
        return window


class EvaluateCall(
    EvaluationSettings, DateSettings, ReplaceSettings, InputSettings, ClusterSettings
):
    """Everything that `evaluate` can be told."""
