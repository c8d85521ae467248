from itertools import pairwise

import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from scipy import ndimage
from skimage.morphology import thin

import saredge
from saredge.cli import main
from saredge.core.geometry import Box
from saredge.products.lines.graph import NodeReader, trace
from saredge.simulation import fields
from saredge_kernels.contours import skeleton
from saredge_kernels.contours.simplify import vertices
from tests.products.lines.maps import UTM, lines_of, read_lines, stroke, write_tif
from tests.scenes import flat

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def random_mask(seed, shape, density, thickness=0):
    mask = np.random.default_rng(seed).random(shape) < density
    return ndimage.binary_dilation(mask, iterations=thickness) if thickness else mask


@pytest.mark.parametrize("seed", range(4))
def test_a_disc_on_the_corner_of_four_tiles_is_one_closed_line(tmp_path, seed):
    inside = np.hypot(*(np.mgrid[:128, :128] - 63.5)) < 40
    image = flat((128, 128), seed=seed) * np.where(inside, 4, 1).astype(np.float32)
    # The least length leaves out the speckle's stray marks, of which 0.1% of pixels are allowed.
    (line,), values = lines_of(saredge.detect(image, tile=64), tmp_path, tile=64, min_length=25)
    assert line.is_closed
    assert np.hypot(*(shapely.get_coordinates(line) - 64).T) == pytest.approx(40, abs=1.5)
    assert values["length_px"] == pytest.approx(2 * np.pi * 40, rel=0.03)
    assert 0.5 < values["strength"] <= 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("raster", ["edges.zarr", "edges.tif"])
def test_a_clean_step_gives_a_line_within_a_metre(tmp_path, mirrored, raster):
    image = np.where((np.arange(64) >= 32) != mirrored, 4, 1) * np.ones((64, 1))
    source = write_tif(tmp_path / "step.tif", image.astype(np.float32), **UTM)
    assert main(["detect", str(source), str(tmp_path / raster)]) == 0
    assert main(["lines", str(tmp_path / raster), str(tmp_path / "step.gpkg")]) == 0
    (line,), _, crs = read_lines(tmp_path / "step.gpkg")
    x, y = shapely.get_coordinates(line).T
    assert x == pytest.approx(1320, abs=1)
    assert crs == UTM["crs"]
    assert (y[-1] > y[0]) == mirrored, "the brighter side lies on the left"


def test_the_brighter_side_lies_on_the_left_of_a_south_up_grid_too(tmp_path):
    image = np.tile(np.repeat(np.float32([1, 4]), 32), (64, 1))
    place = UTM | {"transform": rasterio.Affine(10, 0, 1000, 0, 10, 5000)}
    main(["detect", str(write_tif(tmp_path / "a.tif", image, **place)), str(tmp_path / "e.tif")])
    (line,), _ = lines_of(tmp_path / "e.tif", tmp_path)
    assert line.coords[0][1] > line.coords[-1][1]


@settings(max_examples=25)
@given(
    seed=st.integers(0, 99),
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    kind=st.sampled_from([(0.1, 0), (0.3, 0), (0.5, 0), (0.75, 0), (0.05, 2)]),
    tile=st.integers(8, 40),
    gap=st.sampled_from([0, 2, 9]),
)
def test_lines_are_the_same_for_any_tiling(tmp_path_factory, seed, shape, kind, tile, gap):
    mask, folder = random_mask(seed, shape, *kind), tmp_path_factory.mktemp("lines")
    whole, tiled = lines_of(mask, folder, gap=gap), lines_of(mask, folder, gap=gap, tile=tile)
    assert list(shapely.to_wkb(whole[0])) == list(shapely.to_wkb(tiled[0]))
    np.testing.assert_equal(whole[1], tiled[1])


def test_detected_lines_are_the_same_for_any_tiling_and_on_a_cluster(tmp_path, cluster):
    edges = saredge.detect(fields((200, 260), rng=1).image)
    whole = lines_of(edges, tmp_path)
    assert len(whole[0]) > 20
    for how in ({"tile": 37, "workers": 1}, {"tile": 100, "scheduler": cluster}):
        tiled = lines_of(edges, tmp_path, **how)
        assert list(shapely.to_wkb(whole[0])) == list(shapely.to_wkb(tiled[0]))
        np.testing.assert_equal(whole[1], tiled[1])


@pytest.mark.parametrize("density", [0.2, 0.45, 0.7])
def test_chains_hold_each_link_once_and_stop_only_at_ends_and_junctions(density):
    mask = random_mask(0, (50, 61), density)
    nodes = NodeReader(mask.shape)({"edges": mask}, Box.whole(mask.shape))
    on = {divmod(int(pixel), 61) for pixel in nodes["pixel"]}
    links = {
        frozenset({(r, c), (r + i, c + j)})
        for r, c in on
        for i, j in ((0, 1), (1, 0), (1, 1), (1, -1))
        if (r + i, c + j) in on and not (i and j and {(r + i, c), (r, c + j)} & on)
    }
    (members, bounds), leftovers = trace(nodes, 61)
    chains = [
        [divmod(int(p), 61) for p in part] for part in np.split(members["pixel"], bounds[1:-1])
    ]
    walked = [frozenset(pair) for chain in chains for pair in pairwise(chain)]
    assert len(walked) == len(links) and set(walked) == links and not len(leftovers)
    for chain in chains:
        degrees = [sum(pixel in link for link in links) for pixel in chain]
        assert set(degrees[1:-1]) <= {2}
        assert chain[0] == chain[-1] or 2 not in (degrees[0], degrees[-1])


def test_simplifying_keeps_the_points_that_shapely_keeps():
    points = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
    bounds = np.array([0, 2, 90, 300])
    lines = [shapely.LineString(part) for part in np.split(points, bounds[1:-1])]
    expected = shapely.get_coordinates(shapely.simplify(lines, 1.5, preserve_topology=False))
    np.testing.assert_array_equal(points[vertices(points, bounds, 1.5, 0.0)], expected)


def test_thinning_is_guo_and_halls():
    mask = random_mask(3, (80, 90), 0.03, 3)
    np.testing.assert_array_equal(skeleton.thinned(mask), thin(mask))


def test_lines_meet_at_a_junction_but_a_spur_splits_none(tmp_path):
    mask = stroke()
    mask[8:10, 15] = True
    assert len(lines_of(mask, tmp_path)[0]) == 1
    mask[10:30, 30] = True
    lines, _ = lines_of(mask, tmp_path)
    assert len(lines) == 3
    assert shapely.intersection_all(shapely.boundary(lines)).geom_type == "Point"


def test_small_gaps_are_closed_but_never_across_nodata(tmp_path):
    mask = stroke().view(np.uint8)
    mask[10, [12, 20, 21, 30, 31, 32]] = 0
    assert [len(lines_of(mask, tmp_path, gap=gap)[0]) for gap in range(4)] == [4, 3, 2, 1]
    mask[10, 31] = 255
    source = write_tif(tmp_path / "mask.tif", mask, nodata=255, **UTM)
    assert len(lines_of(source, tmp_path, gap=3)[0]) == 2


def test_a_thick_stroke_gives_its_middle_and_an_area_is_refused(tmp_path):
    mask = ndimage.binary_dilation(stroke(), np.ones((5, 5)))
    (line,), values = lines_of(mask, tmp_path)
    assert set(shapely.get_coordinates(line)[:, 1]) == {10.5}
    assert np.isnan(values["strength"]).all()
    with pytest.raises(saredge.InputError, match="no edge map"):
        saredge.lines(np.ones((60, 60), bool), tmp_path / "area.gpkg")


def test_min_length_and_simplify_are_in_pixels(tmp_path):
    mask = stroke()
    mask[20, 5:11] = True
    source = write_tif(tmp_path / "mask.tif", mask, **UTM)
    lines, values = lines_of(source, tmp_path)
    assert list(values["length"]) == [400, 50] and list(values["length_px"]) == [40, 5]
    assert list(shapely.get_num_coordinates(lines)) == [2, 2]
    (line,), _ = lines_of(source, tmp_path, min_length=5.5, simplify=0)
    assert len(line.coords) == 41


def test_lines_have_their_contrast_and_faint_ones_can_be_left_out(tmp_path):
    levels = 10 ** (np.repeat([0, 3, 12], 50) / 10)
    edges = saredge.detect((flat((96, 150), looks=16) * levels).astype(np.float32))
    found = saredge.lines(edges, min_length=50).sort_values("contrast_db")
    assert list(found.contrast_db) == pytest.approx([3, 9], abs=0.4)
    (line,), values = lines_of(edges, tmp_path, min_contrast=6)
    assert line.centroid.x == pytest.approx(100, abs=1)
    assert list(values["contrast_db"]) == [found.contrast_db.max()]


def test_a_closed_gap_does_not_lower_a_lines_contrast():
    mask = stroke()
    mask[10, 20:22] = False
    layers = {"edges": mask, "contrast": np.where(mask, 5.0, np.nan)}
    edges = xr.Dataset({name: (("y", "x"), values) for name, values in layers.items()})
    assert list(saredge.lines(edges, min_contrast=5).contrast_db) == [5]


def test_edges_with_no_contrast_give_lines_but_cannot_be_chosen_by_it(tmp_path):
    linear = saredge.detect(np.tile(np.repeat(np.float32([1, 4]), 32), (64, 1)), units="linear")
    for edges, cause in (stroke(), "no contrast layer"), (linear, "linear units"):
        with pytest.raises(saredge.InputError, match=cause):
            saredge.lines(edges, tmp_path / "a.gpkg", min_contrast=3)
        found = saredge.lines(edges)
        assert len(found) == 1 and "contrast_db" not in found
    assert not list(tmp_path.iterdir())


def test_a_rotated_grid_is_followed(tmp_path):
    turned = UTM["transform"] @ rasterio.Affine.rotation(30)
    source = write_tif(tmp_path / "mask.tif", stroke(), crs=UTM["crs"], transform=turned)
    (line,), values = lines_of(source, tmp_path)
    np.testing.assert_allclose(line.coords, [turned @ (5.5, 10.5), turned @ (45.5, 10.5)])
    assert values["length"] == pytest.approx(400)


@pytest.mark.parametrize("west", [10.0, 179.97])
def test_control_points_are_followed_even_across_the_antimeridian(tmp_path, west):
    corners = [(r, c) for r in (0, 40) for c in (0, 60)]
    gcps = [
        GroundControlPoint(r, c, (west + c / 1e3 + 180) % 360 - 180, -r / 1e3) for r, c in corners
    ]
    source = write_tif(tmp_path / "mask.tif", stroke(), crs="EPSG:4326", gcps=gcps)
    (line,), values = lines_of(source, tmp_path)
    np.testing.assert_allclose(line.coords, [(west + 0.0055, -0.0105), (west + 0.0455, -0.0105)])
    assert values["length"] == pytest.approx(0.04 * 111_319.5, rel=1e-4)


def test_rpcs_are_followed(tmp_path):
    one, longitude, latitude = np.eye(20)[:3].tolist()
    terms = {"samp_num_coeff": longitude, "line_num_coeff": [-term for term in latitude]}
    terms |= {"samp_den_coeff": one, "line_den_coeff": one, "height_off": 0, "height_scale": 1}
    terms |= {"long_off": 7, "lat_off": 50, "long_scale": 1, "lat_scale": 1}
    model = RPC(samp_off=0, line_off=0, samp_scale=1000, line_scale=1000, **terms)
    (line,), _ = lines_of(write_tif(tmp_path / "mask.tif", stroke(), rpcs=model), tmp_path)
    np.testing.assert_allclose(line.coords, [(7.005, 49.99), (7.045, 49.99)], atol=1e-5)


def test_geojson_keeps_a_crs_that_has_a_code_and_else_goes_to_degrees(tmp_path):
    saredge.lines(write_tif(tmp_path / "a.tif", stroke(), **UTM), tmp_path / "a.geojson")
    (line,), values, crs = read_lines(tmp_path / "a.geojson")
    assert (line.coords[0], crs, values["length"]) == ((1055, 4895), UTM["crs"], 400)
    place = UTM | {"crs": "+proj=tmerc +lon_0=7.3 +datum=WGS84"}
    saredge.lines(write_tif(tmp_path / "b.tif", stroke(), **place), tmp_path / "b.geojson")
    (line,), _, crs = read_lines(tmp_path / "b.geojson")
    assert crs == "EPSG:4326"
    assert line.coords[0] == pytest.approx((7.3 + 1055 / 111_319.5, 4895 / 110_574), abs=1e-5)


@pytest.mark.parametrize("name", ["côte nord.gpkg", "côte nord.GeoJSON"])
def test_an_empty_map_gives_an_empty_file_that_a_later_run_replaces(tmp_path, name):
    assert saredge.lines(np.zeros((1, 1), bool), tmp_path / name) == 0
    assert len(read_lines(tmp_path / name)[0]) == 0
    assert saredge.lines(stroke(), tmp_path / name) == len(read_lines(tmp_path / name)[0]) == 1
    assert [path.name for path in tmp_path.iterdir()] == [name]
