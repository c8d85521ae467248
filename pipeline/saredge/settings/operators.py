"""Settings of the comparison operators."""

from pydantic import Field

from saredge.settings.base import Group


class OperatorSettings(Group):
    """comparison operators"""

    thin: bool = Field(True, description="thin a comparison operator's edges to one pixel")
    crossing_radius: float = Field(
        0.75,
        gt=0,
        le=2,
        description="how near a pixel's centre, in pixels, zero-crossing wants the crossing",
    )
