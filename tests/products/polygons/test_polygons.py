from itertools import product

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from geopandas.testing import assert_geodataframe_equal
from pyproj import Geod
from rasterio.control import GroundControlPoint
from rasterio.features import rasterize

import saredge
from tests.products.lines.maps import write_tif
from tests.products.polygons.results import UTM, blobs, numbered, offsets, result, spiral


def drawn_labels(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 5, 64, 65, 128, 150], 2)) if seed > 4 else (150, 192)
    match seed:
        case 0:
            return numbered(spiral(200))
        case 1:  # a sea that crosses every tile, with islands and nodata
            return numbered(np.clip(blobs(rng, shape, 1, 9), 0, 2))
        case 2:
            return numbered(1 + np.indices((20, 130)).sum(0) % 2)
        case 3:  # rings within rings, which share two labels
            return 1 + np.hypot(*(np.indices(shape) - 70)).astype(int) // 4 % 2
        case 4:  # slivers of many lengths, which lie across a tile's side by any amount
            labels = np.ones((600, 128), int)
            for n, (length, shift) in enumerate(product(range(13, 23), range(-3, 27))):
                labels[2 * n, 64 - shift : 64 - shift + length] = 2 + n
            return np.roll(labels, 1, 0)
    values = blobs(rng, shape, rng.choice([0, 1, 3]))
    return numbered(values + 1 - seed // 3 % 2) if seed % 4 else values


@pytest.mark.parametrize("seed", range(16))
def test_polygons_are_a_valid_coverage_of_the_labels_for_any_tiling(seed):
    labels, rng = drawn_labels(seed), np.random.default_rng(seed)
    noise = {"border_offset": rng.integers(0, 256, labels.shape)} if seed % 2 else {}
    given, simplify = result(region=labels, **noise), [0.25, 0, 50][seed % 3]
    found = saredge.polygons(given, simplify=simplify)
    for tile, workers in (8, 2), (100, 1):
        other = saredge.polygons(given, simplify=simplify, tile=tile, workers=workers)
        assert other.to_wkb().equals(found.to_wkb())
    shapes = found.geometry.to_numpy()
    assert shapely.is_valid(shapes).all() and shapely.coverage_is_valid(shapes)
    assert shapely.is_ccw(shapely.get_exterior_ring(shapes)).all()
    assert np.allclose(found["area"], shapely.area(shapes))
    owner = rasterize(zip(shapes, found.index + 1, strict=True), labels.shape, dtype="int32")
    assert (np.append(0, found.region)[owner] == labels).all()
    assert (np.bincount(owner.ravel())[1:] == found.area_px).all()
    if labels.all():
        assert found["area"].sum() == pytest.approx(labels.size, abs=1e-6)


@pytest.mark.parametrize(("measured", "error"), [(True, 0.08), (False, 0.15)])
def test_a_border_follows_the_true_edge_with_no_staircase(measured, error):
    centre, radius = np.array([60.3, 69.8]), 40
    distance = np.hypot(*(np.indices((140, 140))[::-1] + 0.5 - centre[:, None, None])) - radius
    more = {"border_offset": offsets(distance)} if measured else {}
    disc = saredge.polygons(result(region=1 + (distance < 0), **more)).geometry[0]
    points = shapely.get_coordinates(disc.segmentize(0.1))
    assert np.sqrt(np.mean((np.hypot(*(points - centre).T) - radius) ** 2)) < error
    assert disc.length == pytest.approx(2 * np.pi * radius, rel=0.003)


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_a_file_holds_the_fields_of_the_frame(tmp_path, suffix):
    labels = np.repeat([[1, 2]], 20, 0).repeat(15, 1)
    given = result("EPSG:32631", region=labels, mean_db=np.float32([0, -12.5, 3.27])[labels])
    frame = given.saredge.polygons()
    assert frame.drop(columns="geometry").to_dict("list") == {
        "region": [1, 2],
        "area": [30_000, 30_000],
        "area_px": [300, 300],
        "mean_db": [-12.5, 3.27],
    }
    assert frame.geometry[0].equals(shapely.box(*UTM @ (0, 20), *UTM @ (15, 0)))
    assert frame.exterior.is_ccw.all()
    assert saredge.polygons(given, tmp_path / f"out{suffix}") == 2
    stored = geopandas.read_file(tmp_path / f"out{suffix}")
    assert_geodataframe_equal(stored, frame, check_dtype=False)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(1e-3, 0, 179.95, 0, -1e-3, 60)),
        ("EPSG:3857", Affine(10, 0, 1e6, 0, -10, 8e6)),
        ("EPSG:3413", Affine(100, 0, -5000, 0, -100, 5000)),  # round the pole
    ],
)
def test_areas_are_on_the_ellipsoid_where_the_map_distorts_them(crs, transform):
    frame = saredge.polygons(result(crs, transform, region=numbered(spiral(100))))
    degrees = frame.to_crs(4326).geometry
    true = [abs(Geod(ellps="WGS84").geometry_area_perimeter(each)[0]) for each in degrees]
    assert np.allclose(frame["area"], true, rtol=5e-3)


@pytest.mark.parametrize(
    ("crs", "north"), [("EPSG:3857", 8.4e6), ("EPSG:6933", 6.3e6), ("EPSG:32631", 6.6e6)]
)
def test_lengths_are_on_the_ellipsoid_where_the_map_distorts_them(crs, north):
    shore = saredge.lines(result(crs, Affine(10, 0, 5e5, 0, -10, north), water=coast()))
    true = [Geod(ellps="WGS84").geometry_length(each) for each in shore.to_crs(4326).geometry]
    assert len(true) and np.allclose(shore["length"], true, rtol=1e-3)


def test_control_points_bend_the_polygons_together(tmp_path):
    places = [(row, column) for row in (0, 75, 150) for column in (0, 100, 200)]
    gcps = [GroundControlPoint(r, c, 5 + c / 1e3 + (r / 1e3) ** 2, 50 - r / 1e3) for r, c in places]
    labels = numbered(1 + blobs(np.random.default_rng(0), (150, 200), 4)).astype(np.uint32)
    path = write_tif(tmp_path / "labels.tif", labels, gcps=gcps, crs="EPSG:4326")
    with rasterio.open(path, "r+") as raster:
        raster.descriptions = ["region"]
    frame = saredge.polygons(path)
    assert frame.crs == "EPSG:4326" and frame.is_valid.all() and frame.is_valid_coverage()
    assert np.allclose(frame.total_bounds, (5, 49.85, 5.2225, 50), atol=1e-3)


def coast():
    """Sea on the right, with an island, and a corner of nodata that the coast runs into."""
    y, x = np.indices((200, 200))
    water = (x > 64 + 30 * np.sin(y / 15)) & (np.hypot(x - 140, y - 64) > 20)
    return np.where(x + y > 250, 255, water)


@pytest.mark.parametrize("numbers", [True, False])
@pytest.mark.parametrize("down", [-10, 10])
def test_each_shore_is_one_line_with_the_water_on_its_right(numbers, down):
    water, transform = coast(), Affine(10, 0, 500_000, 0, down, 5_000_000)
    more = {"region": numbered(water == 1)} if numbers else {}
    given = result("EPSG:32631", transform, water=water, **more)
    (sea,), shore = saredge.polygons(given).geometry, saredge.lines(given)
    assert saredge.lines(given, tile=64).equals(shore)
    assert shore.is_closed.tolist() == [True, False] and len(sea.interiors) == 1
    assert np.allclose(shore["length"], shore.length)
    assert np.allclose(shore.length_px, shore.length / 10)
    for line in shore.geometry:
        assert sea.boundary.covers(line)
        assert sea.contains(line.offset_curve(-5).interpolate(0.5, normalized=True))
    columns, rows = ~transform @ shapely.get_coordinates(shore.geometry[1]).T
    assert np.abs(columns - 64 - 30 * np.sin(rows / 15)).max() < 2
    assert saredge.lines(given, min_length=150).is_closed.tolist() == [False]


def test_a_geopackage_of_water_has_the_shore_too(tmp_path):
    given = result("EPSG:32631", water=coast())
    for name, layers in ("out.gpkg", ["water", "shore"]), ("out.geojson", ["water"]):
        assert saredge.polygons(given, tmp_path / name, tile=64) == 1
        assert pyogrio.list_layers(tmp_path / name)[:, 0].tolist() == layers
    stored = geopandas.read_file(tmp_path / "out.gpkg", layer="shore")
    assert_geodataframe_equal(stored, saredge.lines(given))


@pytest.mark.parametrize(("value", "count"), [(0, 0), (1, 1), (255, 0)])
def test_a_scene_of_one_kind_has_no_shore(tmp_path, value, count):
    given = result(water=np.full((70, 70), value))
    assert saredge.polygons(given, tmp_path / "out.gpkg") == len(saredge.polygons(given)) == count
    assert saredge.lines(given).empty


def test_what_is_no_result_of_regions_or_water_is_refused():
    with pytest.raises(saredge.InputError, match="no layer region or water"):
        saredge.polygons(np.eye(20, dtype=bool))
    with pytest.raises(saredge.InputError, match="merge is for edges"):
        saredge.lines(result(water=coast()), merge=True)
