"""Cloud-optimised GeoTIFFs of packed layers."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from saredge.geometry import Tiling
from saredge.io.grid import Grid
from saredge.layers import LAYERS
from saredge.locations import Location
from saredge.scene import Pixels
from saredge_kernels.codes import NODATA

BLOCK = 512


def write_cog(
    path: str | os.PathLike[str],
    layers: Mapping[str, Pixels],
    grid: Grid,
    attrs: Mapping[str, Any],
) -> None:
    """Write one band for each layer, all or nothing. `attrs` goes in the tag `saredge`."""
    import rasterio.shutil

    from saredge.io.rasters import opened

    target = Path(path).absolute()
    with TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as folder:
        draft, final = f"{folder}/draft.tif", f"{folder}/final.tif"
        with opened(
            draft,
            "w",
            driver="GTiff",
            count=len(layers),
            dtype="uint8",
            nodata=NODATA,
            tiled=True,
            compress="zstd",
            zstd_level=1,
            bigtiff="yes",
            interleave="band",
            photometric="minisblack",
            **grid.profile(),
        ) as out:
            out.descriptions = list(layers)
            out.scales = [LAYERS[name].scale for name in layers]
            out.offsets = [LAYERS[name].offset for name in layers]
            out.update_tags(saredge=json.dumps(attrs))
            for box in Tiling(grid.shape, 2048):
                for band, pixels in enumerate(layers.values(), 1):
                    out.write(
                        np.asarray(pixels[box.slices]),
                        band,
                        window=((box.top, box.bottom), (box.left, box.right)),
                    )
        with opened(draft) as source:
            rasterio.shutil.copy(
                source, final, driver="COG", compress="deflate", resampling="nearest"
            )
        Path(final).replace(target)


def cog_attrs(path: str | os.PathLike[str] | Location) -> dict[str, Any] | None:
    """The record in a COG that saredge wrote, or None for any other file."""
    from rasterio.errors import RasterioError

    from saredge.io.rasters import opened

    try:
        with opened(Location.parse(path), driver="GTiff") as dataset:
            record = json.loads(dataset.tags()["saredge"])
    except (RasterioError, KeyError, ValueError):
        return None
    return record if isinstance(record, dict) else None
