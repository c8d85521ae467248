"""A failed read is never taken for nodata."""

import json
import os

import numpy as np
import pytest
import rasterio.shutil
from rasterio import Affine

from saredge import InputError, RunError
from saredge.inputs.formats.gdal_handles import opened
from tests.inputs.files import UTM, decoded, detect, write_tiff
from tests.scenes import step

SIDE = 200
"""GDAL reads frames in threads only for windows of a million pixels."""
IMAGE = np.roll(step((6 * SIDE, 6 * SIDE)), SIDE // 2, axis=1)
SMALL = IMAGE[:100, :120]


def cut_short(path):
    os.truncate(path, path.stat().st_size * 3 // 4)


def write_frames(folder):
    for top in range(0, len(IMAGE), SIDE):
        for left in range(0, len(IMAGE), SIDE):
            values = IMAGE[top : top + SIDE, left : left + SIDE]
            place = Affine(10, 0, 10 * left, 0, -10, -10 * top)
            yield write_tiff(folder / f"frame-{top}-{left}.tif", values, transform=place), top, left


def write_vrt(folder):
    size = f'xSize="{SIDE}" ySize="{SIDE}"'
    sources = "".join(
        f'<ComplexSource><SourceFilename relativeToVRT="1">{path.name}</SourceFilename>'
        f'<SourceProperties RasterXSize="{SIDE}" RasterYSize="{SIDE}" DataType="Float32"/>'
        f'<SrcRect xOff="0" yOff="0" {size}/><DstRect xOff="{left}" yOff="{top}" {size}/>'
        "<NODATA>0</NODATA></ComplexSource>"
        for path, top, left in write_frames(folder)
    )
    (path := folder / "mosaic.vrt").write_text(
        f'<VRTDataset rasterXSize="{len(IMAGE)}" rasterYSize="{len(IMAGE)}">'
        f'<VRTRasterBand dataType="Float32" band="1"><NoDataValue>0</NoDataValue>{sources}'
        "</VRTRasterBand></VRTDataset>"
    )
    return path


@pytest.mark.parametrize("damage", [os.remove, cut_short, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("frame", ["frame-0-0.tif", "frame-1000-600.tif"])
def test_a_mosaic_with_a_bad_frame_fails_naming_it(tmp_path, capsys, monkeypatch, damage, frame):
    monkeypatch.setenv("VRT_NUM_THREADS", "2")
    mosaic = write_vrt(tmp_path)
    assert np.array_equal(decoded(mosaic), [IMAGE])
    damage(tmp_path / frame)
    assert detect(mosaic, tmp_path / "out.tif", "--tile", 2048) != 0
    assert frame in capsys.readouterr().err
    assert not (tmp_path / "out.tif").exists()


@pytest.mark.parametrize("damage", [os.remove, cut_short])
def test_a_tile_index_with_a_bad_frame_fails_naming_it(tmp_path, damage):
    features = []
    for path, top, left in write_frames(tmp_path):
        corners = ((0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE), (0, 0))
        ring = [(10 * (left + x), -10 * (top + y)) for x, y in corners]
        outline = {"type": "Polygon", "coordinates": [ring]}
        features += [
            {"type": "Feature", "properties": {"location": str(path)}, "geometry": outline}
        ]
    crs = {"type": "name", "properties": {"name": UTM["crs"]}}
    index = tmp_path / "index.geojson"
    index.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    assert np.array_equal(decoded(f"GTI:{index}"), [IMAGE])
    damage(tmp_path / "frame-1000-600.tif")
    with pytest.raises((InputError, RunError), match=r"frame-1000-600\.tif"):
        decoded(f"GTI:{index}")


@pytest.mark.parametrize("in_vrt", [False, True])
@pytest.mark.parametrize(
    ("driver", "name"),
    [
        ("ENVI", "a.img"),
        ("PCIDSK", "a.pix"),
        ("netCDF", "a.nc"),
        ("EHdr", "a.bil"),
        ("COG", "a.tif"),
    ],
)
def test_a_file_that_is_cut_short_is_named(tmp_path, driver, name, in_vrt):
    path = file = tmp_path / name
    rasterio.shutil.copy(write_tiff(tmp_path / "source.tif", SMALL), file, driver=driver)
    if in_vrt:
        with opened(str(file)) as frame:
            rasterio.shutil.copy(frame, path := tmp_path / "mosaic.vrt", driver="VRT")
    assert np.array_equal(np.sort(decoded(path), axis=None), np.sort(SMALL, axis=None))
    cut_short(file)
    with pytest.raises((InputError, RunError), match=name):
        decoded(path)


def test_a_raw_band_that_lacks_one_byte_is_refused(tmp_path):
    (tmp_path / "a.raw").write_bytes(b"head" + SMALL.astype("<f4").tobytes())
    (path := tmp_path / "a.vrt").write_text(
        '<VRTDataset rasterXSize="120" rasterYSize="100"><VRTRasterBand dataType="Float32" '
        'subClass="VRTRawRasterBand"><SourceFilename relativeToVRT="1">a.raw</SourceFilename>'
        "<ImageOffset>4</ImageOffset><ByteOrder>LSB</ByteOrder></VRTRasterBand></VRTDataset>"
    )
    assert np.array_equal(decoded(path), [SMALL])
    os.truncate(tmp_path / "a.raw", 48_003)
    with pytest.raises(InputError, match=r"a\.raw is truncated: 48003 of 48004 bytes"):
        decoded(path)
