"""The cost of reading: decoding for each kind of value, and whole files in awkward layouts.

Run as `python -m benchmarks.reading`. Times are CPU time on one thread.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
import zarr

from saredge.core.geometry import Box, Tiling
from saredge.geo.grid import Grid
from saredge.inputs.image import open_image
from saredge.simulation import speckle

TILE = 2048
WIDE = (4096, 16384)


def seconds(work: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def decoding(power: np.ndarray) -> None:
    holed = power.copy()
    holed[::64, ::64] = np.nan
    amplitude = np.sqrt(power)
    kinds = {
        "float32 intensity, clean": power,
        "float32 intensity with nodata": holed,
        "uint16 amplitude": (1000 * amplitude + 1).astype("u2"),
        "float32 dB": 10 * np.log10(power) - 12,
        "complex64": amplitude.astype("c8"),
        "uint8 with clipped zeros": np.clip(100 * amplitude - 80, 0, 255).astype("u1"),
    }
    box = Box.whole(power.shape)
    print(f"{'decoding':32}{'ns/pixel':>10}{'opening, ms':>14}")
    for name, raw in kinds.items():
        decode = open_image(raw).scene.bands[0].radiometry.decode
        each = seconds(lambda decode=decode, raw=raw: decode(raw, box)) / raw.size
        print(f"{name:32}{each * 1e9:10.2f}{seconds(lambda r=raw: open_image(r)) * 1e3:14.1f}")


@dataclass
class PlainTiff:
    """Opened for each window, as tasks on a cluster do."""

    path: Path

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        with rasterio.open(self.path) as file:
            return file.read(1, window=tuple((part.start, part.stop) for part in window))


def by_tiles(pixels) -> None:
    for box in Tiling(WIDE, TILE):
        pixels[box.grown(64, WIDE).slices]


def layouts(power: np.ndarray, folder: Path) -> None:
    wide = np.tile((1000 * np.sqrt(power) + 1).astype("u2"), np.floor_divide(WIDE, TILE))
    striped, huge = folder / "striped.tif", folder / "huge.zarr"
    profile = Grid(WIDE, transform=(10, 0, 0, 0, -10, 0)).profile()
    with rasterio.open(striped, "w", count=1, dtype="uint16", compress="lzw", **profile) as file:
        file.write(wide, 1)
    zarr.create_array(huge, data=wide, chunks=WIDE)

    print(f"\n{'all tiles, seconds':32}{'saredge':>10}{'plain windows':>14}{'ratio':>8}")
    for name, path, plain in (
        ("striped GeoTIFF", striped, PlainTiff(striped)),
        ("Zarr in one chunk", huge, zarr.open_array(huge)),
    ):
        ours = seconds(lambda path=path: by_tiles(open_image(path).scene.bands[0].pixels), 2)
        theirs = seconds(lambda plain=plain: by_tiles(plain), 2)
        print(f"{name:32}{ours:10.2f}{theirs:14.2f}{ours / theirs:8.2f}")


if __name__ == "__main__":
    sample = speckle((TILE, TILE), 4, (0.0, 0.0), np.random.default_rng())
    decoding(sample)
    with TemporaryDirectory() as scratch:
        layouts(sample, Path(scratch))
