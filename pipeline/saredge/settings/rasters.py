"""What the settings of every raster product share."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from saredge.settings.base import Group
from saredge.settings.cluster import ClusterSettings
from saredge.settings.inputs import InputSettings
from saredge.settings.running import RunSettings


class StackSettings(Group):
    """stacks"""

    each: str | None = Field(
        None,
        min_length=1,
        description="give one result for each step of this dimension, as in time; "
        "other dimensions are fused",
    )


class RasterSettings(ClusterSettings, RunSettings, StackSettings, InputSettings):
    """How an image is read, where the work runs, and how its result is stored."""

    product: ClassVar[str]
    if TYPE_CHECKING:  # each product declares its own

        @property
        def layers(self) -> tuple[str, ...]: ...

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if len(set(self.layers)) < len(self.layers):
            raise ValueError(f"layers = {','.join(self.layers)!r} names a layer twice")
        return self

    def for_output(self, output: object) -> Self:
        """The settings as they apply to an output of this name."""
        return self

    def decisive(self) -> dict[str, Any]:
        """The settings that can change a result, as JSON values."""
        incidental = {*RunSettings.model_fields, *ClusterSettings.model_fields, "run_in"}
        return self.model_dump(mode="json", exclude=incidental)
