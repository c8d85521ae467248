"""Outputs lie where their inputs do."""

import numpy as np
import pytest
import rioxarray
import xarray as xr
import zarr
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.transform import from_gcps

import saredge
from saredge.geo.grid import Grid
from saredge.inputs.formats.gdal_handles import opened
from saredge.outputs.cog import cog_attrs, write_cog
from saredge.products.edge_map import open_edges
from saredge.storage.atomic import drafting
from saredge.storage.location import Location
from tests.inputs.files import UTM, detect, edges, open_image, step_rows, write_tiff
from tests.scenes import step

pytestmark = pytest.mark.filterwarnings("ignore:::rioxarray")

IMAGE = step((70, 90))
LARGE = ("full-size", "palsar2-hh", "palsar2-hv", "umbra-8bit")
GRIDS = {
    "utm": UTM,
    "rotated": UTM | {"transform": UTM["transform"] @ Affine.rotation(25)},
    "no code": UTM | {"crs": "+proj=laea +lat_0=61.5 +lon_0=-17.25 +ellps=GRS80"},
    "south up": {"crs": "EPSG:4326", "transform": Affine(1e-4, 0, 4.1, 0, 1e-4, 52.3)},
}


def assert_on_grid(array, grid):
    assert array.rio.crs == CRS.from_user_input(grid["crs"])
    assert array.rio.transform().almost_equals(grid["transform"], 1e-8)


def points(gcps):
    return np.array([(p.row, p.col, p.x, p.y, p.z) for p in gcps]).reshape(-1, 5)


def gdal_transform(file):
    """GDAL gets a rotated Zarr grid as four control points."""
    return from_gcps(file.gcps[0]) if file.gcps[0] else file.transform


def gdal_name(output):
    return f'ZARR:"{output}":/edges' if output.suffix == ".zarr" else str(output)


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
@pytest.mark.parametrize("name", GRIDS)
def test_gdal_and_rioxarray_read_the_grid_back(tmp_path, name, suffix):
    grid, output = GRIDS[name], tmp_path / f"out{suffix}"
    assert detect(write_tiff(tmp_path / "in.tif", IMAGE, **grid), output) == 0
    with opened(gdal_name(output)) as file:
        assert (file.crs, file.nodata) == (CRS.from_user_input(grid["crs"]), 255)
        assert gdal_transform(file).almost_equals(grid["transform"], 1e-6)
        assert not file.transform.is_identity or (name, suffix) == ("rotated", ".zarr")
    array = rioxarray.open_rasterio(output) if suffix == ".tif" else xr.open_zarr(output)["edges"]
    assert_on_grid(array, grid)
    assert open_edges(output).grid.transform == tuple(grid["transform"])[:6]


@pytest.mark.parametrize("name", GRIDS)
def test_a_cropped_xarray_image_keeps_its_place(tmp_path, name):
    grid = GRIDS[name]
    image = rioxarray.open_rasterio(write_tiff(tmp_path / "in.tif", IMAGE, **grid))[0, 7:, 13:]
    result = saredge.detect(image)
    assert_on_grid(
        result["edges"], grid | {"transform": grid["transform"] @ Affine.translation(13, 7)}
    )
    assert set(result.coords) == set(image.coords)
    xr.align(image, result, join="exact")


@pytest.mark.parametrize(("y", "x"), [("y", "x"), ("j", "i")])
def test_dimensions_in_x_y_order(tmp_path, y, x):
    image = rioxarray.open_rasterio(write_tiff(tmp_path / "in.tif", IMAGE))[0]
    image = image.rio.write_coordinate_system().rename(y=y, x=x)
    image.T.to_dataset(name="vv").to_zarr(tmp_path / "in.zarr", consolidated=False)
    output = tmp_path / "out.zarr"
    assert detect(tmp_path / "in.zarr", output) == 0
    assert_on_grid(xr.open_zarr(output)["edges"], UTM)
    with opened(gdal_name(output)) as file:
        assert file.transform == UTM["transform"]
        assert np.array_equal(file.read(1), edges(IMAGE))


def test_a_result_that_xarray_stores_opens_with_its_crs(tmp_path):
    result = saredge.detect(write_tiff(tmp_path / "in.tif", IMAGE))
    result.to_zarr(tmp_path / "out.zarr", zarr_format=2)
    result.to_netcdf(tmp_path / "out.nc")
    for name in ("out.zarr", "out.nc"):
        with xr.open_dataset(tmp_path / name) as stored:
            assert_on_grid(stored["edges"], UTM)
            assert set(stored) == set(result)


def test_geozarr_attributes_are_read_and_written(tmp_path):
    attrs = {"proj:code": "EPSG:32631", "spatial:transform": list(UTM["transform"])[:6]}
    zarr.create_group(tmp_path / "in.zarr", attributes=attrs).create_array("vv", data=IMAGE)
    assert detect(tmp_path / "in.zarr", tmp_path / "out.zarr") == 0
    result = xr.open_zarr(tmp_path / "out.zarr")
    assert attrs.items() <= result.attrs.items()
    assert result["spatial_ref"].attrs["grid_mapping_name"] == "transverse_mercator"
    assert result["x"].attrs["standard_name"] == "projection_x_coordinate"


@pytest.mark.parametrize("kind", ["km", "float32 degrees", "epsg"])
def test_coordinates_as_other_tools_leave_them(tmp_path, kind):
    grid = GRIDS["south up"] if "degrees" in kind else UTM
    image = rioxarray.open_rasterio(write_tiff(tmp_path / "in.tif", IMAGE, **grid))[0]
    for axis, degrees in (("y", "degrees_north"), ("x", "degrees_east")):
        if kind == "km":
            image[axis] = axis, image[axis].values / 1000, {"units": "km"}
        elif kind != "epsg":
            image[axis] = axis, image[axis].values.astype("f4"), {"units": degrees}
    if kind == "epsg":
        image = image.drop_vars("spatial_ref").drop_encoding().assign_coords(epsg=32631)
    image.to_dataset(name="vv").to_zarr(tmp_path / "in.zarr", consolidated=False)
    assert detect(tmp_path / "in.zarr", tmp_path / "out.zarr") == 0
    with opened(gdal_name(tmp_path / "out.zarr")) as file:
        assert file.crs == CRS.from_user_input(grid["crs"])
        assert file.transform.almost_equals(grid["transform"], 5e-6)


def test_nothing_is_invented_for_a_plain_image():
    assert not saredge.detect(IMAGE).coords
    numbered = xr.DataArray(IMAGE, {"y": np.arange(70), "x": np.arange(90)})
    assert open_image(numbered).grid.transform is None


def test_a_swaths_coordinates_become_control_points():
    rows, columns = np.mgrid[:70, :90]
    coords = {
        "lat": (("a", "b"), 50 + rows / 100),
        "lon": (("a", "b"), 4 + columns / 50 + rows / 900),
    }
    grid = open_image(xr.DataArray(IMAGE, coords, ("a", "b"))).grid
    assert grid.transform is None
    assert grid.gcps[-1] == pytest.approx((69.5, 89.5, 4 + 89 / 50 + 69 / 900, 50.69, 0))


def write_eopf(path, polarisations):
    """Sentinel-1 GRD in the EOPF layout, in chunks as wide as the swath."""
    amplitude, dims = (
        (np.sqrt(step((120, 2200))) * 150 + 1).astype("u2"),
        ("azimuth_time", "ground_range"),
    )
    times = np.datetime64("2025-03-01T06:00") + np.arange(120) * np.timedelta64(1500, "us")
    image = xr.Dataset(
        {"grd": (dims, amplitude)}, {dims[0]: times, dims[1]: np.arange(2200) * 10.0}
    )
    line, pixel = np.array([0, 60, 119]), np.array([0, 700, 1400, 2199])
    ground = {
        "latitude": (dims, 50 - line[:, None] / 1e4 + pixel / 1e5),
        "longitude": (dims, 4 - line[:, None] / 1e5 - pixel / 1e4),
        "height": (dims, np.full((3, 4), 40.0)),
    }
    gcp = xr.Dataset(ground, {"line": (dims[0], line), "pixel": (dims[1], pixel)})
    image["grd"].encoding["chunks"] = (50, 2200)
    parts = {"measurements": image, "conditions/gcp": gcp}
    tree = {
        f"S01SIWGRD_{pol}/{name}": part for pol in polarisations for name, part in parts.items()
    }
    xr.DataTree.from_dict(tree).to_zarr(path, zarr_format=2)
    return path


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
def test_eopf_keeps_its_control_points_and_gains_no_transform(tmp_path, suffix):
    output = tmp_path / f"out{suffix}"
    assert detect(write_eopf(tmp_path / "in.zarr", ["VV"]), output, "--tile", 512) == 0
    with opened(gdal_name(output)) as file:
        assert points(file.gcps[0])[6] == pytest.approx((60, 1400, 3.8594, 50.008, 40))
        assert (len(file.gcps[0]), file.gcps[1]) == (12, CRS.from_epsg(4326))
        assert file.transform.is_identity
        assert step_rows(file.read(1)).mean() > 0.9
    if suffix == ".zarr":
        result = xr.open_zarr(output)
        assert result["edges"].dims == ("azimuth_time", "ground_range")
        assert result["azimuth_time"][0] == np.datetime64("2025-03-01T06:00")
        assert result["edges"]["ground_range_values"][-1] == 21990
        assert len(result["edges"].rio.get_gcps()) == 12
        assert "GeoTransform" not in result["spatial_ref"].attrs
        assert "spatial:transform" not in result.attrs


def test_eopf_polarisations_by_pattern_or_path(tmp_path):
    path = write_eopf(tmp_path / "in.zarr", ["VV", "VH"])
    assert len(open_image(path).scene.bands) == 2
    both = open_image(path, variable="grd").reading
    assert both["units"] == ["amplitude"] * 2
    for inner in ("S01SIWGRD_VV", "S01SIWGRD_VV/measurements", "S01SIWGRD_VV/measurements/grd"):
        assert len(open_image(path / inner).grid.gcps) == 12


def test_a_cogs_overviews_keep_thin_lines_whole(tmp_path):
    layer = np.zeros((1101, 1030), np.uint8)
    layer[:, 333], layer[:, 700:] = 1, 255
    with drafting(Location.parse(tmp_path / "out.tif")) as draft:
        write_cog(draft, {"edges": layer}, Grid(layer.shape), {"complete": True})
    with opened(str(tmp_path / "out.tif")) as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert np.array_equal(file.read(1), layer)
    with opened(str(tmp_path / "out.tif"), overview_level=1) as file:
        assert (file.read(1) == [0] * 83 + [1] + [0] * 91 + [255] * 83).all()
    assert cog_attrs(tmp_path / "out.tif") == {"complete": True}
    assert [path.name for path in tmp_path.iterdir()] == ["out.tif"]


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
def test_every_public_raster_runs_and_keeps_its_place(data, tmp_path, suffix):
    paths = [p for folder in ("sar", "formats") for p in sorted((data / folder).glob("*.*"))]
    small = [p for p in paths if p.suffix in (".tif", ".vrt") and not p.stem.endswith(LARGE)]
    variables = {"sar/covariance.nc": "C11", "formats/PLANET_SCOPE_3D.nc": "blue"}
    inputs = [(path, str(path), ()) for path in small] + [
        (data / name, f'NETCDF:"{data / name}":{variable}', ("--variable", variable))
        for name, variable in variables.items()
    ]
    assert len(inputs) > 20
    for path, name, flags in inputs:
        output = tmp_path / f"{path.stem}{suffix}"
        assert detect(path, output, "--layers", "edges", *flags) == 0
        array = xr.open_zarr(output).edges if suffix == ".zarr" else rioxarray.open_rasterio(output)
        with opened(name) as source, opened(gdal_name(output)) as result:
            assert result.shape == source.shape, path
            assert (result.gcps[1] or result.crs) == (source.gcps[1] or source.crs) == array.rio.crs
            assert array.rio.transform().almost_equals(source.transform, 1e-6), path
            assert np.allclose(points(array.rio.get_gcps() or ()), points(source.gcps[0])), path
            if source.gcps[0]:
                assert np.allclose(points(result.gcps[0]), points(source.gcps[0])), path
            else:
                assert gdal_transform(result).almost_equals(source.transform, 1e-6), path
            assert result.rpcs == source.rpcs or suffix == ".zarr", path
            assert open_edges(output).grid.rpcs == (source.rpcs and source.rpcs.to_dict())
