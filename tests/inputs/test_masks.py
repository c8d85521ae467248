"""--mask."""

import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer
from rasterio import Affine
from rasterio.control import GroundControlPoint
from scipy import ndimage

from saredge import InputError
from saredge.core.geometry import Tiling
from saredge.inputs.formats.gdal import RasterReader
from saredge.inputs.masks import resampling
from tests.inputs.files import UTM, decoded, edges, open_image, step_rows, write_tiff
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


@pytest.mark.parametrize("name", ["mask.tif", "mask.gpkg", "côte mask.geojson", "mask.shp"])
def test_only_the_coast_is_found_and_the_rim_is_no_edge(tmp_path, scene, name):
    inside, mask = shapely.contains_xy(COAST, COLUMNS, ROWS), tmp_path / name
    if mask.suffix == ".tif":
        write_tiff(mask, inside.astype(np.uint8))
    else:
        write_polygons(mask, [COAST], "EPSG:4326" if mask.suffix == ".geojson" else UTM["crs"])
    unmasked = edges(scene) == 1
    assert np.count_nonzero(unmasked[:, 180:]) > 100
    found = edges(scene, mask=mask, tile=100)
    assert np.count_nonzero((found != 255) != inside) <= 2
    assert step_rows(found).mean() > 0.95
    rim = ~ndimage.binary_erosion(inside, iterations=4, border_value=1)
    assert np.count_nonzero((found == 1) & rim & ~unmasked) <= 10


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


@pytest.mark.parametrize("crs", [UTM["crs"], "EPSG:4326"])
def test_a_ring_that_crosses_itself_and_leaves_the_image_is_filled_by_parity(tmp_path, scene, crs):
    tangle = shapely.Polygon(np.random.default_rng(0).uniform(-200, 456, (40, 2)))
    shapes = [shapely.Polygon(shapely.segmentize(tangle.exterior, 20)), COAST]
    inside = shapely.contains_xy(tangle, COLUMNS, ROWS)
    inside |= shapely.contains_xy(COAST, COLUMNS, ROWS)
    path = write_polygons(tmp_path / "mask.gpkg", shapes, crs)
    whole, tiled = np.isfinite(decoded(scene, mask=path)[0]), open_image(scene, mask=path).scene
    assert np.count_nonzero(whole != inside) <= (9 if crs == "EPSG:4326" else 0)
    for core in Tiling((256, 256), 47):
        assert np.array_equal(np.isfinite(tiled.tile(core, 0).bands[0]), whole[core.slices])


def test_geojson_that_cannot_be_in_degrees_is_in_the_images_own_coordinates(tmp_path, scene):
    inside, mask = shapely.contains_xy(COAST, COLUMNS, ROWS), tmp_path / "mask.geojson"
    in_metres = shapely.transform(COAST, lambda xy: np.c_[UTM["transform"] @ tuple(xy.T)])
    for image, shape in ((scene, in_metres), (flat(), COAST)):
        mask.write_text(shapely.to_geojson(shape))
        assert np.count_nonzero(np.isfinite(decoded(image, mask=mask)[0]) != inside) <= 2


def test_polygons_are_placed_by_control_points(tmp_path):
    places = [(row, col) for row in (0, 128, 256) for col in (0, 128, 256)]
    gcps = [GroundControlPoint(row, col, *UTM["transform"] @ (col, row)) for row, col in places]
    image = write_tiff(tmp_path / "in.tif", flat(), transform=None, gcps=gcps)
    found = np.isfinite(
        decoded(image, mask=write_polygons(tmp_path / "m.geojson", [COAST], "EPSG:4326"))
    )
    assert np.count_nonzero(found[0] != shapely.contains_xy(COAST, COLUMNS, ROWS)) <= 2


@pytest.mark.parametrize("step", [2e-5, 4e-4])
def test_a_raster_mask_in_another_crs_is_taken_at_pixel_centres(tmp_path, monkeypatch, scene, step):
    monkeypatch.setattr(resampling, "_MOST_PIXELS", 100_000)
    cells = np.random.default_rng(0).integers(0, 2, (20, 20), np.uint8)
    values = np.kron(cells, np.ones((round(8e-4 / step),) * 2, np.uint8))
    transform = Affine(step, 0, 3.01, 0, -step, 43.35)
    mask = write_tiff(tmp_path / "mask.tif", values, crs="EPSG:4326", transform=transform)
    project = Transformer.from_crs(UTM["crs"], "EPSG:4326", always_xy=True).transform
    columns, rows = np.floor(~transform @ project(*(UTM["transform"] @ (COLUMNS, ROWS))))
    expected = ndimage.map_coordinates(values, (rows, columns), order=0) == 1
    whole, tiled = np.isfinite(decoded(scene, mask=mask)[0]), open_image(scene, mask=mask).scene
    assert expected.sum() > 5000
    assert np.count_nonzero(whole != expected) <= 5
    for core in Tiling((256, 256), 75):
        assert np.array_equal(np.isfinite(tiled.tile(core, 0).bands[0]), whole[core.slices])


def test_masks_reach_across_the_antimeridian(tmp_path):
    grid = {"crs": "EPSG:32760", "transform": Affine(100, 0, 807_000, 0, -100, 8_150_000)}
    image = write_tiff(tmp_path / "fiji.tif", flat(), **grid)
    project = Transformer.from_crs(grid["crs"], "EPSG:4326", always_xy=True).transform
    expected = np.abs(project(*(grid["transform"] @ (COLUMNS, ROWS)))[0]) > 179.95
    sides = shapely.to_wkb([shapely.box(179.95, -20, 180, 0), shapely.box(-180, -20, -179.95, 0)])
    pyogrio.raw.write(tmp_path / "m.gpkg", sides, [], [], geometry_type="Polygon", crs="EPSG:4326")
    world = np.isin(np.arange(7200), (0, 7199)).astype("u1")[None]
    write_tiff(tmp_path / "m.tif", world, crs=4326, transform=Affine(0.05, 0, -180, 0, -180, 90))
    assert 0.3 < expected.mean() < 0.6
    for name in ("m.gpkg", "m.tif"):
        assert np.count_nonzero(np.isfinite(decoded(image, mask=tmp_path / name)) != expected) <= 9


def test_tiles_outside_the_mask_are_not_read(tmp_path, monkeypatch, scene):
    mask = write_polygons(tmp_path / "mask.gpkg", [shapely.box(10, 10, 50, 50)])
    masked, boxes, read = open_image(scene, mask=mask).scene, [], RasterReader.read
    monkeypatch.setattr(RasterReader, "read", lambda *args: boxes.append(args[2]) or read(*args))
    valid = sum(np.isfinite(masked.tile(core, 0).bands[0]).sum() for core in Tiling((256, 256), 64))
    assert (valid, len(boxes)) == (1600, 1)


def test_masks_that_cannot_be_meant_are_refused(tmp_path, scene):
    far, line = shapely.box(900, 900, 950, 950), shapely.LineString([(0, 0), (99, 99)])
    ones = np.ones((9, 9), "u1")
    for image, mask, cause in (
        (scene, tmp_path / "absent.gpkg", "does not exist"),
        (scene, write_polygons(tmp_path / "far.gpkg", [far]), "lies outside the image"),
        (
            scene,
            write_polygons(tmp_path / "far.geojson", [far], "EPSG:4326"),
            "lies outside the image",
        ),
        (scene, write_polygons(tmp_path / "line.gpkg", [line]), "holds no polygon"),
        (flat(), write_tiff(tmp_path / "small.tif", ones), "256x256 against 9x9"),
        (scene, write_tiff(tmp_path / "far.tif", ones, crs="EPSG:32633"), "lies outside the image"),
        (flat(), write_polygons(tmp_path / "coast.gpkg", [COAST]), "image has no transform"),
    ):
        with pytest.raises(InputError, match=cause):
            open_image(image, mask=mask)


@pytest.mark.filterwarnings("ignore:Non closed ring")
def test_a_ring_that_was_left_open_is_closed(tmp_path):
    image, masks = write_tiff(tmp_path / "in.tif", flat()), []
    ring = [[500_000, 4_800_000], [502_000, 4_800_000], [502_000, 4_798_000]]
    for number, points in enumerate((ring, [*ring, ring[0]])):
        file = tmp_path / f"{number}.geojson"
        file.write_text(json.dumps({"type": "Polygon", "coordinates": [points]}))
        masks.append(np.isnan(decoded(image, mask=file)))
    assert np.array_equal(*masks) and 0.6 < masks[0].mean() < 0.8


def test_a_mistyped_polygon_among_good_ones_is_named(tmp_path):
    ring, mask = [[20, 20], [200, 20], [200, 200], [20, 20]], tmp_path / "mask.geojson"
    shapes = ({"type": "Polygon", "coordinates": rings} for rings in ([ring], ring))
    features = [{"type": "Feature", "properties": {}, "geometry": shape} for shape in shapes]
    mask.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    with pytest.raises(InputError, match="feature 2 of the mask"):
        open_image(step(), mask=mask)
