"""How the work is cut up and stored. None of it can change a result."""

from pydantic import Field

from saredge.settings.base import Group


class RunSettings(Group):
    """running"""

    tile: int | None = Field(
        None,
        ge=8,
        description="side of a tile and of a stored chunk, in pixels; "
        "by default chosen from the memory at hand",
    )
    overwrite: bool = Field(
        False, description="replace an output of saredge, once the new result is complete"
    )
    dry_run: bool = Field(False, description="print the plan and write nothing")
    zarr_format: int = Field(
        2, ge=2, le=3, description="Zarr version of the output; GDAL 3.10 reads only 2"
    )
