"""Settings of the products that are made from an edge map, and of the papers' experiments."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from saredge.settings.base import AnyCase, CommaList, Group
from saredge.settings.cluster import ClusterSettings
from saredge.settings.inputs import DateSettings, InputSettings

Experiment = Literal["vertical", "rings", "bars", "noise", "power", "signal", "disc", "sar"]


class PolygonSettings(Group):
    """polygons"""

    simplify: float = Field(
        0.25, ge=0, le=1000, description="how far simplifying may move a border, in pixels"
    )
    tile: int = Field(
        2048, ge=8, le=16384, description="side of the tiles; changes speed, never the result"
    )


class LineSettings(Group):
    """lines"""

    min_length: float = Field(0.0, ge=0, description="leave out lines shorter than this, in pixels")
    min_contrast: float = Field(
        0.0, ge=0, description="leave out lines whose two sides differ by less than this, in dB"
    )
    merge: bool = Field(
        False, description="continue a line through a junction along its straightest branch"
    )
    simplify: float = Field(
        0.25, ge=0, le=1000, description="how far simplifying may move a line, in pixels"
    )
    gap: int = Field(
        2, ge=0, le=32, description="close gaps of up to this many pixels ahead of a loose end"
    )
    tile: int = Field(
        2048, ge=8, le=16384, description="side of the tiles; changes speed, never the result"
    )


class PlotSettings(DateSettings):
    """picture"""

    window: Annotated[tuple[int, ...], CommaList] | None = Field(
        None, description="the pixels to draw: first row, first column, rows, columns"
    )
    size: int = Field(1600, ge=64, le=8192, description="most pixels along the image's longer side")

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        window = self.window
        if window is not None and (len(window) != 4 or min(window) < 0 or min(window[2:]) < 1):
            raise ValueError(
                f"window = {','.join(map(str, window))!r} must be first row, first column, rows, "
                "columns, as in 0,1000,512,512"
            )
        return self


class ReplaceSettings(Group):
    """replacing"""

    overwrite: bool = Field(
        False, description="replace a file of saredge even if it has been edited since"
    )


class PaperSettings(ReplaceSettings):
    """experiments"""

    only: Annotated[tuple[Annotated[Experiment, AnyCase], ...], CommaList] = Field(
        get_args(Experiment), min_length=1, description="those to run, separated by commas"
    )
    draws: int = Field(5, ge=1, le=1000, description="how many draws of the noise to average")


class LinesCall(LineSettings, ReplaceSettings, ClusterSettings):
    """Everything that `lines` can be told."""


class PolygonsCall(PolygonSettings, ReplaceSettings, ClusterSettings):
    """Everything that `polygons` can be told."""


class PlotCall(PlotSettings, ReplaceSettings, InputSettings, ClusterSettings):
    """Everything that `plot` can be told."""
