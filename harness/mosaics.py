"""Mosaics whose ground is known: scenes cut from it, written as files, and scores of the joins."""

from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from scipy import ndimage

from saredge.core.geometry import Box

ORIGIN = Affine(10, 0, 500_000, 0, -10, 4_800_000)
CRS = "EPSG:32631"


def transform_of(box: Box) -> Affine:
    return ORIGIN @ Affine.translation(box.left, box.top)


def write_scene(path: Path, values: np.ndarray, box: Box, names=(), **profile) -> Path:
    """A GeoTIFF of one or more bands at its place."""
    values = values.reshape(-1, *box.shape)
    size = dict(zip(("count", "height", "width"), values.shape, strict=True))
    place = {"crs": CRS, "transform": transform_of(box)}
    with rasterio.open(path, "w", dtype=values.dtype, **size | place | profile) as file:
        file.write(values)
        if names:
            file.descriptions = names
    return path


def write_vrt(path: Path, scenes: dict[Path, Box], bands: int = 1) -> Path:
    """The VRT that gdalbuildvrt makes of float32 scenes in its folder."""

    def source(scene: Path, box: Box, band: int) -> str:
        size = 'ySize="{}" xSize="{}"'.format(*box.shape)
        return (
            f'<ComplexSource><SourceFilename relativeToVRT="1">{scene.name}</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="{box.left}" yOff="{box.top}" {size}/><NODATA>nan</NODATA>'
            "</ComplexSource>"
        )

    rows, columns = max(b.bottom for b in scenes.values()), max(b.right for b in scenes.values())
    layers = "".join(
        f'<VRTRasterBand dataType="Float32" band="{band}"><NoDataValue>nan</NoDataValue>'
        + "".join(source(*scene, band) for scene in scenes.items())
        + "</VRTRasterBand>"
        for band in range(1, bands + 1)
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{columns}" rasterYSize="{rows}"><SRS>{CRS}</SRS>'
        f"<GeoTransform>{', '.join(map(str, ORIGIN.to_gdal()))}</GeoTransform>{layers}</VRTDataset>"
    )
    return path


def marked_share(edges: np.ndarray, truth: np.ndarray, footprints: list[np.ndarray]) -> float:
    """The share of the joins' length that has an edge within 2 pixels, away from true edges.

    A join is the rim of a scene's footprint, where another scene has data.
    """
    covered = ndimage.binary_erosion(np.any(footprints, axis=0), iterations=3)
    rims = [own & ~ndimage.binary_erosion(own, border_value=1) for own in footprints]
    joins = np.any(rims, axis=0) & covered & ~_near(truth, 6)
    return float(_near(edges, 2)[joins].mean())


def _near(flags: np.ndarray, distance: int) -> np.ndarray:
    return ndimage.maximum_filter(flags, 2 * distance + 1)
