"""Products are placed as their makers mean, or the summary says why they are not."""

import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import rioxarray
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

import saredge
from saredge.geo.grid import Grid
from saredge.geo.transforms import to_ground
from saredge.inputs.formats.gdal_handles import opened
from saredge.products.edge_map import open_edges
from tests.inputs.files import UTM, decoded, detect, open_image, write_tiff
from tests.inputs.test_formats import write_safe
from tests.scenes import step

pytestmark = pytest.mark.filterwarnings("ignore:::rioxarray")

IMAGE = step((70, 90))
BARE = {"crs": None, "transform": None}


def ground(inputs, column, row, **settings):
    return to_ground(open_image(inputs, **settings).grid, np.array([[column, row]], float))[0]


def remarks(inputs, **settings):
    notes = open_image(inputs, **settings).notes
    return " ".join(note for note in notes if note.startswith(("place:", "unplaced:")))


def stackstac_cube(labels="topleft"):
    """As `stackstac.stack` lays it out."""
    half = 5.0 if labels == "center" else 0.0
    coords = {"y": 4_800_000 - half - 10 * np.arange(70), "x": 500_000 + half + 10 * np.arange(90)}
    attrs = {"crs": "epsg:32631", "transform": UTM["transform"], "resolution": 10}
    dims = "time", "band", "y", "x"
    return xr.DataArray(IMAGE[None, None], coords | {"epsg": 32631}, dims, attrs=attrs)


CUTS = {
    "whole": (lambda cube: cube, Affine.identity()),
    "slice": (lambda cube: cube[..., 7:, 13:], Affine.translation(13, 7)),
    "south up": (lambda cube: cube.sortby("y"), Affine(1, 0, 0, 0, -1, 70)),
    "thinned": (lambda cube: cube[..., ::3, ::3], Affine(3, 0, -1, 0, 3, -1)),
    "averaged": (lambda cube: cube.coarsen(x=3, y=2).mean(), Affine.scale(3, 2)),
    "no attributes": (lambda cube: cube[..., 7:, 13:].drop_attrs(), Affine.translation(13, 7)),
}


@pytest.mark.parametrize("labels", ["topleft", "center"])
@pytest.mark.parametrize("name", CUTS)
def test_a_stackstac_cube_keeps_its_place(name, labels):
    cut, moved = CUTS[name]
    result = saredge.detect(cut(stackstac_cube(labels)), layers="edges")
    assert result["edges"].rio.crs == CRS.from_epsg(32631)
    assert result["edges"].rio.transform().almost_equals(UTM["transform"] @ moved)
    assert Affine(*open_edges(result).grid.transform).almost_equals(UTM["transform"] @ moved)


def test_a_cube_averaged_in_pairs_is_read_by_stackstacs_default_and_says_so():
    cube = stackstac_cube().coarsen(x=2, y=2).mean()
    assert open_image(cube).grid.transform == (20, 0, 500_000, 0, -20, 4_800_000)
    assert "taken for pixel corners" in remarks(cube)


def test_a_cube_keeps_its_place_after_rioxarray_wrote_a_transform_from_its_corners():
    spec = SimpleNamespace(transform=UTM["transform"], shape=IMAGE.shape)
    cube = stackstac_cube().assign_attrs(spec=spec).rio.write_crs(32631)
    written = cube.rio.write_transform(UTM["transform"] @ Affine.translation(-0.5, -0.5))
    assert open_image(written).grid.transform == UTM["transform"][:6]


def test_a_stored_stackstac_cube_keeps_its_place(tmp_path):
    cube = stackstac_cube().assign_attrs(transform=list(UTM["transform"]))[..., 7:, 13:]
    cube.to_dataset(name="vv").to_zarr(tmp_path / "in.zarr", consolidated=False)
    assert detect(tmp_path / "in.zarr", tmp_path / "out.zarr") == 0
    with opened(f'ZARR:"{tmp_path}/out.zarr":/edges') as file:
        assert file.transform == UTM["transform"] @ Affine.translation(13, 7)


def test_a_cut_array_without_x_and_y_does_not_take_the_whole_ones_transform():
    attrs = {"proj:code": "EPSG:32631", "proj:transform": UTM["transform"][:6]}
    image = xr.DataArray(IMAGE, dims=("y", "x"), attrs=attrs | {"proj:shape": [70, 90]})
    assert open_image(image).grid.transform == UTM["transform"][:6]
    assert not open_image(image[7:]).grid.placed
    assert "its transform is for another shape" in remarks(image[7:])


START, LINE_TIME = np.datetime64("2025-03-01T06:00", "ns"), np.timedelta64(2, "ms")


def eopf_tree(first=0, overlap=0, numbers=True, own_times=True, polarisations=(), kind="slc"):
    """Lines `first` to `first + 70` of a swath whose bursts of 70 lines overlap so much.

    Latitude falls by 0.001 in the time of a line, and longitude grows by 0.001 a pixel.
    """
    dims = "azimuth_time", "slant_range_time" if kind == "slc" else "ground_range"
    origin, spacing = (5e-3, 1.5e-8) if kind == "slc" else (0.0, 10.0)
    line, pixel = np.arange(0, 421, 70), np.array([0, 30, 60, 89])
    elapsed = np.broadcast_to((line - line // 70 * overlap)[:, None], (7, 4))
    gcp = xr.Dataset(
        {
            "latitude": (dims, 50 - elapsed / 1000),
            "longitude": (dims, 4 + np.broadcast_to(pixel / 1000, (7, 4))),
            "azimuth_time_gcp": (dims, START + elapsed * LINE_TIME),
        },
        # The converter spreads this axis evenly over the swath, as if no bursts overlapped.
        {dims[0]: START + line * LINE_TIME * (1 - overlap / 70), dims[1]: origin + pixel * spacing},
    )
    times = START + (first - first // 70 * overlap + np.arange(70)) * LINE_TIME
    axes = {dims[0]: times, dims[1]: origin + np.arange(90) * spacing}
    image = xr.Dataset({kind: (dims, IMAGE)}, axes)
    if numbers:
        gcp = gcp.assign_coords(line=(dims[0], line), pixel=(dims[1], pixel))
        image = image.assign_coords(line=(dims[0], first + np.arange(70)))
        image = image.assign_coords(pixel=(dims[1], np.arange(90)))
    if not own_times:
        gcp = gcp.drop_vars("azimuth_time_gcp")
    if polarisations:
        image, gcp = (part.expand_dims(polarization=list(polarisations)) for part in (image, gcp))
    return xr.DataTree.from_dict({"S01/measurements": image, "S01/conditions/gcp": gcp})


LAYOUTS = {
    "by line and pixel": {"own_times": False},
    "overlapping bursts": {"overlap": 7},
    "polarisation axis": {"polarisations": ("VV", "VH")},
    "3.0 burst": {"overlap": 7, "numbers": False, "polarisations": ("VV", "VH")},
    "3.0 ground range": {"numbers": False, "polarisations": ("VV",), "kind": "grd"},
    "axes alone": {"numbers": False, "own_times": False},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_eopf_burst_lies_at_its_own_place_in_the_swath(tmp_path, name):
    tree = eopf_tree(first=280, **LAYOUTS[name])
    elapsed = 280 - 4 * LAYOUTS[name].get("overlap", 0)
    tree.to_zarr(tmp_path / "in.zarr", zarr_format=2)
    assert detect(tmp_path / "in.zarr", tmp_path / "out.tif", "--layers", "edges") == 0
    for grid in (open_image(tree).grid, open_edges(tmp_path / "out.tif").grid):
        found = to_ground(grid, np.array([[0.0, 0], [45, 69]]))
        expected = [[4, 50 - elapsed / 1000], [4.045, 50 - (elapsed + 69) / 1000]]
        assert found == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("numbers", [True, False])
def test_a_crop_of_an_eopf_product_keeps_its_place(numbers):
    tree = eopf_tree(numbers=numbers, kind="grd")
    crop = tree["S01/measurements"].to_dataset().isel(azimuth_time=slice(7, None))
    tree["S01/measurements"] = crop.isel(ground_range=slice(13, None))
    assert ground(tree, 0, 0) == pytest.approx((4.013, 49.993), abs=1e-6)


def test_eopf_points_that_nothing_ties_to_the_image_are_not_used():
    tree = eopf_tree(first=280)
    image = tree["S01/measurements"].to_dataset()
    assert "give the whole product" in remarks(image["slc"])
    tree["S01/measurements"] = image.drop_vars(["line", "azimuth_time"])
    assert not open_image(tree).grid.placed
    assert "ties the points of conditions/gcp" in remarks(tree)


def write_gslc(path, axes=True):
    """NISAR's geocoded SLC, in pairs of half floats."""
    values = np.zeros(IMAGE.shape, [("r", "f2"), ("i", "f2")])
    values["r"], values["i"] = 0.6 * np.sqrt(IMAGE), 0.8 * np.sqrt(IMAGE)
    with h5py.File(path, "w") as file:
        group = file.create_group("science/LSAR/GSLC/grids/frequencyA")
        group["HH"], group["mask"] = values, np.ones(IMAGE.shape, "u1")
        if axes:
            group["xCoordinates"] = 500_005.0 + 10 * np.arange(90)
            group["yCoordinates"] = 4_799_997.5 - 5 * np.arange(70)
            group["projection"] = np.uint32(32631)
            group["projection"].attrs["epsg_code"] = 32631
    return path


def test_a_nisar_gslc_of_half_floats_is_placed(tmp_path):
    path = write_gslc(tmp_path / "gslc.h5")
    assert np.allclose(decoded(path), [IMAGE], rtol=5e-3)
    assert detect(path, tmp_path / "out.tif") == 0
    with opened(str(tmp_path / "out.tif")) as file:
        assert file.crs == CRS.from_epsg(32631)
        assert file.transform == Affine(10, 0, 500_000, 0, -5, 4_800_000)
    assert "no map coordinates" in remarks(write_gslc(tmp_path / "rslc.h5", axes=False))


def write_snap(folder, band="Sigma0_VV", prefix=""):
    """Tie points at the centres of every 23rd row and every 30th column."""
    (ties := folder / "scene.data" / "tie_point_grids").mkdir(parents=True)
    write_tiff(ties.parent / f"{band}.img", IMAGE, driver="ENVI", **BARE)
    rows, columns = np.mgrid[0.5:70:23, 0.5:91:30]
    infos = ""
    for name, values in (("latitude", 50 - rows / 1000), ("longitude", 4 + columns / 1000)):
        write_tiff(ties / f"{prefix}{name}.img", values.astype("f4"), driver="ENVI", **BARE)
        infos += (
            f"<Tie_Point_Grid_Info><TIE_POINT_GRID_NAME>{prefix}{name}</TIE_POINT_GRID_NAME>"
            "<OFFSET_X>0.5</OFFSET_X><OFFSET_Y>0.5</OFFSET_Y>"
            "<STEP_X>30.0</STEP_X><STEP_Y>23.0</STEP_Y></Tie_Point_Grid_Info>"
        )
    text = f"<Dimap_Document><Tie_Point_Grids>{infos}</Tie_Point_Grids></Dimap_Document>"
    (folder / "scene.dim").write_text(text)
    return folder / "scene.dim"


@pytest.mark.parametrize(("band", "prefix"), [("Sigma0_VV", ""), ("Sigma0_IW2_VV", "IW2_")])
def test_a_snap_product_is_placed_by_its_tie_points(tmp_path, band, prefix):
    header = write_snap(tmp_path / "product", band, prefix)
    folder = header.with_suffix(".data")
    archive = shutil.make_archive(tmp_path / "product", "zip", header.parent)
    for product in (header, folder, folder / f"{band}.img"):
        assert ground(product, 45, 20) == pytest.approx((4.045, 49.98), abs=1e-5)
        assert not remarks(product)
    assert ground(archive, 45, 20, variable=band) == pytest.approx((4.045, 49.98), abs=1e-5)
    header.unlink()
    assert "the .dim file that describes its tie points is missing" in remarks(folder)


def test_gdals_geolocation_arrays_become_control_points(tmp_path):
    rows, columns = np.mgrid[5:70:10, 5:90:10]
    places = write_tiff(tmp_path / "xy.tif", np.stack([4 + columns / 1e3, 50 - rows / 1e3]), **BARE)
    tags = {"X_DATASET": places, "Y_DATASET": places, "X_BAND": 1, "Y_BAND": 2}
    tags |= {"PIXEL_STEP": 10, "LINE_STEP": 10, "GEOREFERENCING_CONVENTION": "PIXEL_CENTER"}
    with opened(str(write_tiff(tmp_path / "in.tif", IMAGE, **BARE)), "r+") as file:
        file.update_tags(ns="GEOLOCATION", **tags)
    assert ground(tmp_path / "in.tif", 45, 20) == pytest.approx((4.045, 49.98))
    places.unlink()
    assert "geolocation arrays that it names cannot be read" in remarks(tmp_path / "in.tif")


def test_packed_coordinates_are_unpacked(tmp_path):
    rows, columns = np.mgrid[:70, :90] + 0.5
    coords = {"lat": (("a", "b"), 50 - rows / 100), "lon": (("a", "b"), 4 + columns / 100)}
    swath = xr.Dataset({"vv": (("a", "b"), IMAGE)}, coords).copy(deep=True)
    swath["lon"][0, 0] = np.nan
    packing = {"dtype": "i4", "scale_factor": 1e-4, "_FillValue": -1}
    swath.to_netcdf(tmp_path / "swath.nc", encoding=dict.fromkeys(coords, packing))
    assert ground(tmp_path / "swath.nc", 1, 1) == pytest.approx((4.01, 49.99))
    image = rioxarray.open_rasterio(write_tiff(tmp_path / "in.tif", IMAGE))[0]
    encoding = dict.fromkeys("xy", packing | {"scale_factor": 5.0})
    image.to_dataset(name="vv").to_netcdf(tmp_path / "map.nc", encoding=encoding)
    assert open_image(tmp_path / "map.nc").grid.transform == UTM["transform"][:6]


@pytest.mark.parametrize("kind", ["SLC", "GRD"])
def test_a_manifest_opens_as_its_product_does(tmp_path, kind):
    folder, _ = write_safe(tmp_path / f"S1A_IW_{kind}.SAFE", kind)
    choice = {"variable": "iw2-vh"} if kind == "SLC" else {}
    assert np.array_equal(decoded(folder / "manifest.safe", **choice), decoded(folder, **choice))


def test_a_swath_of_overlapping_bursts_says_how_far_off_it_is(tmp_path):
    gcps = Grid((70, 90), gcps=Grid((70, 90)).corners()).profile()["gcps"]
    place = {"crs": "EPSG:4326", "transform": None, "gcps": gcps}
    assert "2 km off" in remarks(write_tiff(tmp_path / "s1a-iw1-slc-vv-004.tiff", IMAGE, **place))
    grd = write_tiff(tmp_path / "s1a-iw-grd-vv-001.tiff", IMAGE, **place)
    assert not remarks(grd)
    image = rioxarray.open_rasterio(grd)
    assert not remarks(image)
    assert "cut or thinned in xarray" in remarks(image[:, 7:, 13:])


@pytest.mark.parametrize(
    ("place", "line"),
    [
        (BARE, "unplaced: the result is in pixels, since no transform"),
        ({"crs": None}, "unplaced: the result keeps the input's coordinates, but they have no CRS"),
        ({}, None),
    ],
)
def test_the_summary_says_when_a_result_is_unplaced(tmp_path, capsys, place, line):
    path = write_tiff(tmp_path / "in.tif", IMAGE, **place)
    for _ in ("done", "skipped"):
        assert detect(path, tmp_path / "out.tif") == 0
        said = "".join(capsys.readouterr())
        assert line in said if line else "unplaced:" not in said
