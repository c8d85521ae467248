"""Cloud-optimised GeoTIFFs of packed layers."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import rasterio.shutil
from rasterio._err import CPLE_BaseError  # has no public name, and is no RasterioError
from rasterio.enums import Interleaving
from rasterio.errors import RasterioError

from saredge.core.geometry import Box, Shape, Tiling
from saredge.core.layers import LAYERS, Layer
from saredge.core.scene import Pixels, Raw
from saredge.geo.grid import Grid
from saredge.inputs.formats.gdal_handles import opened
from saredge.inputs.formats.windows import first_cause
from saredge.storage.atomic import WriteError
from saredge.storage.location import Location
from saredge_kernels.codes import NODATA

BLOCK = 512
_TILE = 2048
_CACHE_BYTES = 64 << 20
_TRAILER_BYTES = 4
"""GDAL repeats so many of a block's bytes after it, in a COG."""
_PLAIN = {
    "driver": "GTiff",
    "photometric": "minisblack",
    "interleave": "band",
    "tiled": True,
    "blockxsize": BLOCK,
    "blockysize": BLOCK,
    "compress": "zstd",
    "zstd_level": 1,
    "bigtiff": "yes",
    "num_threads": "all_cpus",
}
_FINAL = {
    "driver": "COG",
    "blocksize": BLOCK,
    "compress": "deflate",
    "level": 1,
    "bigtiff": "if_safer",
    "num_threads": "all_cpus",
}


def write_cog(
    draft: Path,
    layers: Mapping[str, Pixels],
    grid: Grid,
    attrs: Mapping[str, Any],
    kinds: Mapping[str, Layer] = LAYERS,
) -> None:
    """Write one band for each layer, and `attrs` in the tag `saredge`.

    The path is one from `atomic.drafting`, which removes the scratch files left beside it.
    """
    final = Location.parse(draft).gdal_path
    plain, first = f"{final}.plain.tif", kinds[next(iter(layers))]
    form = _PLAIN | {"count": len(layers), "dtype": first.dtype, "nodata": first.fill}
    try:
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
            _write_plain(plain, layers, form, grid, attrs, kinds)
            with opened(plain) as source:
                rasterio.shutil.copy(source, final, **_FINAL)
            _check_blocks(final)
    except (RasterioError, CPLE_BaseError) as error:
        raise WriteError(first_cause(error)) from None


def cog_attrs(path: str | os.PathLike[str] | Location) -> dict[str, Any] | None:
    """The record in a COG that saredge wrote, or None for any other file."""
    try:
        with opened(Location.parse(path), driver="GTiff") as dataset:
            record = json.loads(dataset.tags()["saredge"])
    except (RasterioError, KeyError, ValueError):
        return None
    return record if isinstance(record, dict) else None


def cog_damage(file: Location, deep: bool = False) -> str | None:
    """How a GeoTIFF is damaged, if it is, by its index of blocks. `deep` decodes the blocks too."""
    length = entry.size if (entry := file.entry()) else 0
    with opened(file) as dataset:
        trailer = _TRAILER_BYTES if _has_cog_layout(dataset) else 0
        for window, start, size in _blocks(dataset):
            if start + size + trailer > length:
                return f"it is cut short, at {length} bytes"
            try:
                if deep or not size:  # a user's copy may leave out empty blocks
                    dataset.read(window=window)
            except RasterioError:
                return f"the block at row {window.row_off}, column {window.col_off} cannot be read"
    return None


def is_cog(file: Location) -> bool:
    """Whether a GeoTIFF still has the cloud-optimised layout, which any edit in place ends."""
    with opened(file) as dataset:
        return _has_cog_layout(dataset)


def _has_cog_layout(dataset: Any) -> bool:
    return bool(dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG")


def _blocks(dataset: Any) -> Iterator[tuple[Any, int, int]]:
    """Each block's window, and its place and size in the file: 0 where it has none."""
    for band in [1] if dataset.interleaving == Interleaving.pixel else dataset.indexes:
        for (row, column), window in dataset.block_windows(band):
            items = (f"BLOCK_{item}_{column}_{row}" for item in ("OFFSET", "SIZE"))
            start, size = (int(dataset.get_tag_item(item, "TIFF", band) or 0) for item in items)
            yield window, start, size


def _write_plain(
    name: str,
    layers: Mapping[str, Pixels],
    form: Mapping[str, Any],
    grid: Grid,
    attrs: Mapping[str, Any],
    kinds: Mapping[str, Layer],
) -> None:
    """A tiled GeoTIFF and its overviews. GDAL takes NAME.ovr as the overview of NAME."""
    sizes = [grid.profile(), *({"height": h, "width": w} for h, w in _overviews(grid.shape))]
    names = [name + ".ovr" * level for level in range(len(sizes))]
    with ExitStack() as stack:
        files = zip(names, sizes, strict=True)
        levels = [stack.enter_context(opened(n, "w", **form, **size)) for n, size in files]
        plain = levels[0]
        plain.descriptions = list(layers)
        plain.scales = [kinds[layer].scale for layer in layers]
        plain.offsets = [kinds[layer].offset for layer in layers]
        plain.units = [kinds[layer].units or "" for layer in layers]
        plain.update_tags(saredge=json.dumps(attrs))
        _fill(levels, layers, Box.whole(levels[-1].shape))
    for written in names:
        _check_blocks(written)


def _overviews(shape: Shape) -> Iterator[Shape]:
    while max(shape) > BLOCK:
        yield (shape := (-(-shape[0] // 2), -(-shape[1] // 2)))


def _fill(levels: Sequence[Any], layers: Mapping[str, Pixels], box: Box) -> Raw:
    """Write a box of the coarsest level and all that lies under it, and give its values.

    Each pixel is read once. GDAL's own resamplings would break thin lines up.
    """
    *finer, dataset = levels
    if finer:
        values = np.empty((dataset.count, *box.shape), dataset.dtypes[0])
        for part in Tiling(box.shape, _TILE // 2 if len(finer) == 1 else BLOCK):
            top, left = 2 * (box.top + part.top), 2 * (box.left + part.left)
            under = Box(top, left, top + 2 * part.shape[0], left + 2 * part.shape[1])
            filled = _fill(finer, layers, under & Box.whole(finer[-1].shape))
            values[:, *part.slices] = _halved(filled, dataset.nodata)
    else:
        values = np.stack([p[box.slices] for p in layers.values()], dtype=dataset.dtypes[0])
    dataset.write(values, window=((box.top, box.bottom), (box.left, box.right)))
    return values


def _check_blocks(name: str) -> None:
    """GDAL reports no error when the disk fills while it closes a file."""
    length = Path(name).stat().st_size
    with opened(name) as dataset:
        if not all(size and start + size <= length for _, start, size in _blocks(dataset)):
            raise WriteError("the file was cut short")


def _halved(values: Raw, nodata: float) -> Raw:
    """The largest value of each 2×2 block, and nodata only where it has no other."""
    shift = np.uint8(nodata == NODATA)
    values += shift  # nodata is now 0
    if values.shape[1] % 2 or values.shape[2] % 2:
        values = np.pad(values, ((0, 0), (0, values.shape[1] % 2), (0, values.shape[2] % 2)))
    rows = np.maximum(values[:, ::2], values[:, 1::2])
    halved: Raw = np.maximum(rows[..., ::2], rows[..., 1::2]) - shift
    return halved
