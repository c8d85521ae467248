"""How the input is read."""

from typing import Annotated, Literal

from pydantic import Field

from saredge.settings.base import AnyCase, Group


class InputSettings(Group):
    """input"""

    units: Annotated[Literal["intensity", "amplitude", "db", "linear"], AnyCase] | None = Field(
        None, description="what the values are; linear is not SAR: additive noise, no logarithm"
    )
