"""What a notebook gives to saredge, and what it reads in an error."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

import saredge
from saredge.errors import InputError
from saredge.settings import Settings
from saredge.settings.spelling import as_keywords
from tests.products.rasters.cubes import assert_same, cube

AREA = shapely.box(500_205, 4_999_305, 500_905, 4_999_795)


@pytest.fixture
def image():
    return cube([3]).isel(time=0)


@pytest.mark.parametrize("form", ["geometry", "series", "frame in degrees"])
def test_geometries_mask_as_their_file_does(image, form, tmp_path):
    frame = gpd.GeoDataFrame({"name": ["a", "b"]}, geometry=[AREA, None], crs=32633)
    frame.to_file(tmp_path / "area.gpkg")
    mask = {"geometry": AREA, "series": frame.geometry}.get(form, frame.to_crs(4326))
    result = saredge.detect(image, mask=mask)
    assert_same(result, saredge.detect(image, mask=tmp_path / "area.gpkg"))
    assert int((result.edges != 255).sum()) == 70 * 49


def test_a_geometry_is_known_again_by_its_digest(image, tmp_path):
    image.vv.rio.to_raster(source := tmp_path / "vv.tif")
    output, other = tmp_path / "e.zarr", AREA.buffer(50)
    for _ in range(2):
        saredge.detect(source, output, mask=shapely.from_wkb(AREA.wkb))
    assert saredge.evaluate(output).score is not None
    with pytest.raises(InputError, match=r'mask was "geometry:.*add overwrite=True to replace'):
        saredge.detect(source, output, mask=other)
    names = [saredge.detect(image.chunk(), mask=m).edges.data.name for m in (AREA, AREA, other)]
    assert names[0] == names[1] != names[2]


def test_a_useless_mask_is_refused(image):
    for mask, cause in (
        (shapely.Point(500_300, 4_999_500), "holds no polygon"),
        (gpd.GeoSeries([], crs=4326), "holds no polygon"),
        (shapely.box(14, 44, 16, 46), "lies outside the image"),
        (np.ones((96, 128)), r"image.where\(mask\)"),
    ):
        with pytest.raises(InputError, match=cause):
            saredge.detect(image, mask=mask)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("dB: give --units db", "dB: give units='db'"),
        ("give other --units, such as", "give other units=, such as"),
        ("add --overwrite to replace it", "add overwrite=True to replace it"),
        ("(or --tile 512)", "(or tile=512)"),
        ("as in --variable 'a b,c' (several", "as in variable='a b,c' (several"),
        ("one with --band or --variable", "one with band= or variable="),
        ("run 'saredge detect --units linear'", "run 'saredge detect --units linear'"),
        (
            "a--band, --band.tif and sbatch --test-only",
            "a--band, --band.tif and sbatch --test-only",
        ),
    ],
)
def test_flags_are_spelled_as_keywords(message, expected):
    kinds = {name: field.annotation for name, field in Settings.model_fields.items()}
    assert as_keywords(message, kinds) == expected
