"""Settings that every method reads."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from saredge.settings.base import AnyCase, CommaList, Group

Method = Literal["context", "relaxation", "zero-crossing", "ratio", "sobel", "kirsch", "nevatia"]
LayerName = Annotated[
    Literal["edges", "strength", "direction", "offset", "contrast", "label"], AnyCase
]


class MethodSettings(Group):
    """method"""

    method: Annotated[Method, AnyCase] = Field("context", description="the detector")
    scale: float | None = Field(
        None,
        ge=0.5,
        le=32,
        description="standard deviation of the window, in pixels; chosen or combined if not given",
    )
    sensitivity: float = Field(
        1.0, ge=0.01, le=100, description="above 1 finds more edges, below 1 fewer"
    )
    tune: bool = Field(
        False, description="choose sensitivity and scale by scoring the edges of sample windows"
    )
    looks: float | None = Field(
        None,
        ge=0.5,
        le=1e6,
        description="equivalent number of looks, in place of the noise level measured on the scene",
    )
    layers: Annotated[tuple[LayerName, ...], CommaList] = Field(
        ("edges", "strength", "direction", "offset", "contrast"),
        min_length=1,
        description="the layers to give, separated by commas",
    )

    @model_validator(mode="after")
    def _check_label(self) -> Self:
        if "label" in self.layers and self.method != "relaxation":
            raise ValueError(f"the label layer needs method 'relaxation', not {self.method!r}")
        return self
