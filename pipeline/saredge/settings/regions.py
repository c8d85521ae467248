"""Settings of regions and of water."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from saredge.errors import InputError
from saredge.settings.base import AnyCase, CommaList, Group
from saredge.settings.rasters import RasterSettings

RegionLayer = Annotated[Literal["region", "mean_db", "border_offset"], AnyCase]
WaterLayer = Annotated[Literal["water", "region", "mean_db", "border_offset"], AnyCase]
VECTOR_SUFFIXES = (".gpkg", ".geojson")
_LAYERS = "the layers of a .zarr or a Dataset, separated by commas; a .tif holds the first"


class EvidenceSettings(Group):
    """evidence"""

    scale: float | None = Field(
        None,
        ge=0.5,
        le=32,
        description="size of the finest detail, in pixels; by default from the speckle's grain",
    )
    sensitivity: float = Field(
        1.0, ge=0.01, le=100, description="above 1 finds more borders, below 1 fewer"
    )


class RegionOptions(Group):
    """regions"""

    min_area: int = Field(
        16, ge=1, description="a region of fewer pixels joins the neighbour that is most like it"
    )
    layers: Annotated[tuple[RegionLayer, ...], CommaList] = Field(
        ("region", "mean_db", "border_offset"), min_length=1, description=_LAYERS
    )


class WaterOptions(Group):
    """water"""

    min_area: int = Field(
        16, ge=1, description="ponds of fewer pixels are dropped, and islands are filled"
    )
    threshold: float | None = Field(
        None,
        ge=-200,
        le=400,
        description="regions whose mean is under so many dB are water; chosen if not given",
    )
    layers: Annotated[tuple[WaterLayer, ...], CommaList] = Field(
        ("water", "region", "mean_db", "border_offset"), min_length=1, description=_LAYERS
    )


class SegmentSettings(EvidenceSettings, RasterSettings):
    """What regions and water share."""

    if TYPE_CHECKING:  # each declares its own

        @property
        def min_area(self) -> int: ...

    def for_output(self, output: object) -> Self:
        """The settings for an output's name. A GeoTIFF's bands share one type, so it has one."""
        if str(output).lower().endswith(VECTOR_SUFFIXES):  # polygons need every layer
            return self.model_copy(update={"layers": type(self).model_fields["layers"].default})
        if not str(output).lower().endswith((".tif", ".tiff")):
            return self
        if "layers" in self.model_fields_set and len(self.layers) > 1:
            raise InputError(f"a GeoTIFF holds one layer of {self.product}: write a .zarr for more")
        return self.model_copy(update={"layers": self.layers[:1]})


class RegionSettings(RegionOptions, SegmentSettings):
    """Everything that `regions` can be told."""

    product = "regions"


class WaterSettings(WaterOptions, SegmentSettings):
    """Everything that `water` can be told."""

    product = "water"

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if self.units == "linear":
            raise ValueError("water is told by its backscatter, which units 'linear' are not")
        return self
