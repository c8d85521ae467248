"""How the input is read."""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, InstanceOf, field_serializer, field_validator

from saredge.settings.base import AnyCase, CommaList, Group
from saredge.settings.shapes import Shapes


def _texts(value: Any) -> Any:
    return [str(item) for item in value] if isinstance(value, list | tuple | range) else value


def _as_text(value: Any) -> Any:
    """A date of any library as it prints, which is in the order of ISO 8601."""
    return None if value is None else str(getattr(value, "values", value))


Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_texts), CommaList]


class DateSettings(Group):
    """stacks"""

    date: Annotated[str | None, BeforeValidator(_as_text)] = Field(
        None, description="the date to take from a stack, as in 2021-11-19"
    )


class InputSettings(Group):
    """input"""

    units: Annotated[Literal["intensity", "amplitude", "db", "linear"], AnyCase] | None = Field(
        None,
        description="what the values are, if not as the metadata or the values say; "
        "linear is not SAR: additive noise, no logarithm",
    )
    variable: Names | None = Field(
        None, description="the variables that hold the image, by name or pattern; several are fused"
    )
    band: Names | None = Field(
        None, description="the bands or dates to use, by name or number from 1; by default all"
    )
    nodata: float | None = Field(
        None, allow_inf_nan=True, description="a stored value that marks nodata, besides the file's"
    )
    mask: str | InstanceOf[Shapes] | None = Field(
        None,
        description="work only inside these polygons, or where this raster is not 0",
    )

    @field_validator("nodata")
    @classmethod
    def _drop_implied(cls, value: float | None) -> float | None:
        """Drop NaN and infinities, which are always nodata and which JSON cannot hold."""
        return value if value is not None and abs(value) < float("inf") else None

    @field_validator("mask", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        if Shapes.takes(value):
            return Shapes(value)
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(text, str | Shapes | None) or text == "":
            raise ValueError(
                "give a file, a GeoDataFrame or a geometry, "
                "or put NaN outside the area, as image.where(mask) does"
            )
        return text

    @field_serializer("mask", when_used="json-unless-none")
    def _recorded(self, mask: str | Shapes) -> str:
        return str(mask)
