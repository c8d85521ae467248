"""--mask."""

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer
from rasterio.control import GroundControlPoint

from saredge import InputError
from saredge.geometry import Tiling
from tests.io.files import UTM, decoded, edges, open_image, step_rows, write_tiff
from tests.scenes import flat, step

ROWS, COLUMNS = np.mgrid[:256, :256] + 0.5
COAST = shapely.Polygon([(90, -5), (160, -5), (150.2, 270), (100.3, 270)])


def write_polygons(path, shapes, crs=UTM["crs"]):
    """The shapes are given in the pixels of a UTM image."""
    project = Transformer.from_crs(UTM["crs"], crs, always_xy=True).transform
    placed = shapely.transform(shapes, lambda xy: np.c_[project(*(UTM["transform"] @ tuple(xy.T)))])
    pyogrio.raw.write(path, shapely.to_wkb(placed), [], [], geometry_type="Unknown", crs=crs)
    return path


@pytest.fixture
def scene(tmp_path):
    image = step()
    image[np.hypot(ROWS - 128, COLUMNS - 210) < 25] /= 8
    return write_tiff(tmp_path / "in.tif", image)


@pytest.mark.parametrize("name", ["mask.tif", "mask.gpkg", "côte mask.geojson"])
def test_case_18_only_the_coast_is_found_and_the_rim_is_no_edge(tmp_path, scene, name):
    inside, mask = shapely.contains_xy(COAST, COLUMNS, ROWS), tmp_path / name
    if mask.suffix == ".tif":
        write_tiff(mask, inside.astype(np.uint8))
    else:
        write_polygons(mask, [COAST], "EPSG:4326" if mask.suffix == ".geojson" else UTM["crs"])
    assert np.count_nonzero(edges(scene)[:, 180:] == 1) > 100
    found = edges(scene, mask=mask, tile=100)
    assert np.count_nonzero((found != 255) != inside) <= 2
    assert step_rows(found).mean() > 0.95
    assert np.count_nonzero(np.delete(found, np.s_[124:132], axis=1) == 1) <= 10


def test_holes_and_overlaps_match_shapely_in_any_tile(tmp_path, scene):
    ring = shapely.Point(100, 120).buffer(90) - shapely.Point(110, 110).buffer(40)
    shapes = [
        ring,
        shapely.reverse(COAST),
        shapely.box(200.2, 200.2, 300, 230.7),
        shapely.Point(1, 1),
    ]
    inside = shapely.contains_xy(shapely.union_all(shapes[:3]), COLUMNS, ROWS)
    image = open_image(scene, mask=write_polygons(tmp_path / "mask.gpkg", shapes))
    for core in (*Tiling((256, 256), 256), *Tiling((256, 256), 47)):
        assert np.array_equal(np.isfinite(image.scene.tile(core, 0).bands[0]), inside[core.slices])


def test_polygons_are_placed_by_control_points(tmp_path):
    places = [(row, col) for row in (0, 128, 256) for col in (0, 128, 256)]
    gcps = [GroundControlPoint(row, col, *UTM["transform"] @ (col, row)) for row, col in places]
    image = write_tiff(tmp_path / "in.tif", flat(), transform=None, gcps=gcps)
    found = np.isfinite(
        decoded(image, mask=write_polygons(tmp_path / "m.geojson", [COAST], "EPSG:4326"))
    )
    assert np.count_nonzero(found[0] != shapely.contains_xy(COAST, COLUMNS, ROWS)) <= 2


def test_masks_that_cannot_be_meant_are_refused(tmp_path, scene):
    far, line = shapely.box(900, 900, 950, 950), shapely.LineString([(0, 0), (99, 99)])
    for image, mask, cause in (
        (scene, tmp_path / "absent.gpkg", "does not exist"),
        (scene, write_polygons(tmp_path / "far.gpkg", [far]), "lies outside the image"),
        (
            scene,
            write_polygons(tmp_path / "far.geojson", [far], "EPSG:4326"),
            "lies outside the image",
        ),
        (scene, write_polygons(tmp_path / "line.gpkg", [line]), "holds no polygon"),
        (scene, write_tiff(tmp_path / "small.tif", np.ones((9, 9), "u1")), "256x256 against 9x9"),
        (flat(), write_polygons(tmp_path / "coast.gpkg", [COAST]), "image has no transform"),
    ):
        with pytest.raises(InputError, match=cause):
            open_image(image, mask=mask)
