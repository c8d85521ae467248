"""Containers, variables and bands."""

import shutil

import dask.array as da
import h5py
import numpy as np
import pytest
import rasterio.shutil
import rioxarray
import xarray as xr
import zarr
from rasterio import Affine
from zarr.codecs import BytesCodec

import saredge
from saredge import InputError
from saredge.products.edge_map import open_edges
from tests.inputs.files import UTM, decoded, detect, edges, open_image, write_tiff
from tests.scenes import flat, step

IMAGE = step((70, 90))
STACK = np.stack([flat((70, 90), seed=seed) for seed in range(6)])
COUNTS = (np.sqrt(STACK[:2]) * 200).astype(np.uint16)


def cube():
    dates = np.array(["2024-01-01", "2024-01-13", "2024-01-25"], "M8[ns]")
    coords = {"time": dates, "pol": np.array(["VV", "VH"], object)}
    return xr.DataArray(STACK.reshape(3, 2, 70, 90), coords, ("time", "pol", "y", "x"), "gamma0")


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2},
        {"zarr_format": 3},
        {"serializer": BytesCodec(endian="big")},
        {"shards": (64, 64)},
        {"name": "deep/down/vv"},
    ],
)
def test_zarr_arrays_bare_sharded_or_nested(tmp_path, options):
    zarr.create_array(tmp_path / "in.zarr", data=IMAGE, chunks=(32, 32), **options)
    assert np.array_equal(decoded(tmp_path / "in.zarr"), [IMAGE])
    pixels = open_image(tmp_path / "in.zarr").scene.bands[0].pixels
    assert np.array_equal(pixels[31:65, 40:], IMAGE[31:65, 40:])


def test_an_array_without_dimension_names_does_not_spoil_its_store(tmp_path):
    cube().to_zarr(path := tmp_path / "in.zarr", zarr_format=2)
    zarr.open_group(path).create_array("notes", data=np.arange(3))
    assert open_image(path).reading["bands"][0] == "2024-01-01 VV"


def test_an_xarray_image_is_used_in_place_if_loaded_and_else_stays_in_its_file(tmp_path):
    xr.DataArray(IMAGE, name="vv").to_netcdf(tmp_path / "in.nc")
    with xr.open_dataarray(tmp_path / "in.nc") as image:
        assert not isinstance(open_image(image).scene.bands[0].pixels, np.ndarray)
        assert np.shares_memory(open_image(image.load()).scene.bands[0].pixels, image.values)


def test_archives(tmp_path):
    zarr.create_array(tmp_path / "store", data=IMAGE)
    archive = shutil.make_archive(tmp_path / "in.zarr", "zip", tmp_path / "store")
    assert np.array_equal(decoded(archive), [IMAGE])
    write_tiff(tmp_path / "store" / "in.tif", IMAGE)
    archive = shutil.make_archive(tmp_path / "in", "zip", tmp_path / "store")
    assert np.array_equal(decoded(f"/vsizip/{archive}/in.tif"), [IMAGE])
    assert archive in open_image(f"/vsizip/{archive}/in.tif").paths


@pytest.mark.parametrize("driver", ["ENVI", "HFA", "COG", "VRT", "netCDF"])
def test_what_gdal_writes_reads_as_its_source(tmp_path, driver):
    source = write_tiff(tmp_path / "in.tif", IMAGE)
    copy = tmp_path / ("copy.nc" if driver == "netCDF" else "copy.img")
    options = {"write_bottomup": "no"} if driver == "netCDF" else {}
    rasterio.shutil.copy(source, copy, driver=driver, **options)
    assert np.array_equal(decoded(copy), [IMAGE])
    assert open_image(copy).grid.transform == tuple(UTM["transform"])[:6]


@pytest.mark.parametrize("form", ["object", "lazy", "zarr", "nc", "opened"])
def test_a_cube_gives_its_planes_whatever_the_order_of_its_axes(tmp_path, form):
    source = cube().transpose("x", "time", "y", "pol")
    if form == "lazy":
        source = source.chunk(x=40)
    elif form in ("zarr", "opened"):
        chunks = {"gamma0": {"chunks": (40, 2, 32, 2)}}
        source.to_zarr(path := tmp_path / "in", zarr_format=2, encoding=chunks)
        source = path if form == "zarr" else xr.open_zarr(path, chunks=None)
    elif form == "nc":
        source.to_netcdf(source := tmp_path / "in.nc")
    assert np.array_equal(decoded(source), STACK)
    assert open_image(source).lazy == (form == "lazy")
    assert open_image(source, band="2024-01-13").reading["bands"] == [
        "2024-01-13 VV",
        "2024-01-13 VH",
    ]
    assert np.array_equal(decoded(source, band="vh"), STACK[1::2])
    coords = open_image(source).scene.bands[3].coords
    assert coords == {"time": np.datetime64("2024-01-13"), "pol": "VH"}


def test_plain_arrays_hold_bands_first_or_a_few_last():
    assert np.array_equal(decoded(STACK), STACK)
    assert np.array_equal(decoded(np.moveaxis(STACK[:3], 0, 2)), STACK[:3])
    for last in (np.moveaxis(STACK, 0, 2), np.moveaxis(STACK, 0, 2)[None]):
        assert np.array_equal(decoded(last), STACK)
        assert np.array_equal(decoded(xr.DataArray(last)), STACK)
    assert np.array_equal(decoded(list(STACK)), STACK)
    lazy = da.from_array(IMAGE, chunks=32)
    assert open_image(lazy).scene.bands[0].pixels is lazy


def write_safe(folder, kind):
    """As much of a Sentinel-1 product as GDAL needs to open it."""
    (folder / "measurement").mkdir(parents=True)
    point = "<geolocationGridPoint><line>{}</line><pixel>{}</pixel><longitude>{}</longitude>"
    points = "".join(
        f"{point.format(y, x, x / 1e4)}<latitude>{50 - y / 1e4}</latitude></geolocationGridPoint>"
        for y in (0, 69)
        for x in (0, 89)
    )
    units = pointers = objects = ""
    for pol, values in zip(("vv", "vh"), COUNTS, strict=True):
        tiff = f"measurement/{'iw1' if kind == 'GRD' or pol == 'vv' else 'iw2'}-{pol}.tiff"
        write_tiff(folder / tiff, values, crs=None, transform=None)
        (folder / f"{pol}.xml").write_text(
            f"<product><adsHeader><productType>{kind}</productType><swath>IW</swath>"
            f"<polarisation>{pol.upper()}</polarisation></adsHeader><imageAnnotation>"
            "<imageInformation><numberOfSamples>90</numberOfSamples>"
            "<numberOfLines>70</numberOfLines><outputPixels>16 bit Unsigned Integer</outputPixels>"
            "</imageInformation><processingInformation><ellipsoidName>WGS84</ellipsoidName>"
            "</processingInformation></imageAnnotation><geolocationGrid><geolocationGridPointList>"
            f"{points}</geolocationGridPointList></geolocationGrid></product>"
        )
        for role in ("Measurement", "Product", "Calibration"):
            file = tiff if role == "Measurement" else f"{pol}.xml"
            pointer = f'<dataObjectPointer dataObjectID="{pol}{role}"/>'
            pointers += f'<metadataObject ID="{pol}{role}">{pointer}</metadataObject>'
            objects += (
                f'<dataObject ID="{pol}{role}" repID="s1Level1{role}Schema"><byteStream>'
                f'<fileLocation href="./{file}"/></byteStream></dataObject>'
            )
        units += (
            f'<xfdu:contentUnit unitType="Measurement Data Unit" dmdID="{pol}Product '
            f'{pol}Calibration"><dataObjectPointer dataObjectID="{pol}Measurement"/>'
            "</xfdu:contentUnit>"
        )
    (folder / "manifest.safe").write_text(
        "<xfdu:XFDU><informationPackageMap><xfdu:contentUnit>"
        f"{units}</xfdu:contentUnit></informationPackageMap><metadataSection>{pointers}"
        f"</metadataSection><dataObjectSection>{objects}</dataObjectSection></xfdu:XFDU>"
    )
    return folder, shutil.make_archive(folder.with_suffix(""), "zip", folder.parent, folder.name)


def test_a_sentinel_1_grd_opens_as_a_folder_or_as_downloaded(tmp_path):
    for product in write_safe(tmp_path / "S1A_IW_GRDH.SAFE", "GRD"):
        image = open_image(product)
        assert image.reading == {"bands": ["VV", "VH"], "units": ["amplitude"] * 2}
        assert len(image.grid.gcps) == 4
        assert np.array_equal(decoded(product), COUNTS.astype("f4") ** 2)


def test_a_damaged_polarisation_of_a_grd_is_not_passed_over(tmp_path):
    folder, _ = write_safe(tmp_path / "S1A_IW_GRDH_1SDV_2024.SAFE", "GRD")
    (folder / "measurement" / "iw1-vh.tiff").write_bytes(b"")
    with pytest.raises(InputError, match=r"only 1 of the measurements .*iw1-vh"):
        open_image(folder)
    (folder / "measurement" / "iw1-vh.tiff").unlink()
    assert "left out: the absent VH" in open_image(folder).notes[0]


def test_no_swath_of_an_slc_is_chosen_silently(tmp_path):
    for product in write_safe(tmp_path / "S1A_IW_SLC.SAFE", "SLC"):
        with pytest.raises(InputError, match=r"could be the image: \S*iw1-vv, \S*iw2-vh;"):
            open_image(product)
        assert np.array_equal(decoded(product, variable="*vh"), COUNTS[1:].astype("f4") ** 2)


def test_the_images_of_a_snap_product_or_an_archive_are_its_variables(tmp_path):
    (folder := tmp_path / "scene.data").mkdir()
    (tmp_path / "scene.dim").write_text("<Dimap_Document/>")
    for name, values in zip(("Sigma0_VV", "localIncidenceAngle", "elevation"), STACK, strict=False):
        write_tiff(folder / f"{name}.img", values, driver="ENVI")
    archive = shutil.make_archive(tmp_path / "scene", "zip", tmp_path, folder.name)
    for product in (tmp_path / "scene.dim", folder, archive):
        assert np.array_equal(decoded(product), STACK[:1])
    assert np.array_equal(decoded(folder, variable="elev*"), STACK[2:3])


@pytest.mark.filterwarnings("ignore:::rioxarray")
@pytest.mark.parametrize("suffix", [".h5", ".nc"])
def test_a_complex_hdf5_product_keeps_its_place(tmp_path, suffix):
    values = np.sqrt(IMAGE) * np.complex64(0.6 + 0.8j)
    placed = rioxarray.open_rasterio(write_tiff(tmp_path / "in.tif", values))[0].drop_attrs()
    placed = placed.rio.write_crs(UTM["crs"]).rio.write_coordinate_system()
    layers = xr.Dataset({"HH": placed, "numberOfLooks": abs(placed)})
    path = tmp_path / f"in{suffix}"
    layers.to_netcdf(path, group="science/grids", auto_complex=True)
    if suffix == ".h5":  # NISAR's and OPERA's files are not written as NetCDF
        with h5py.File(path, "r+") as file:
            del file.attrs["_NCProperties"]
    assert np.allclose(decoded(path), [IMAGE], rtol=1e-5)
    assert open_image(path).grid.difference(open_image(tmp_path / "in.tif").grid) is None
    assert open_image(path).grid.transform


def test_bands_by_number_or_name_and_an_angle_is_left_out(tmp_path):
    path = write_tiff(tmp_path / "in.tif", STACK[:3], {"descriptions": ["VV", "VH", "angle"]})
    assert np.array_equal(decoded(path), STACK[:2])
    assert "left out: angle" in open_image(path).notes[0]
    assert np.array_equal(decoded(path, band=3), STACK[2:3])
    assert np.array_equal(decoded(path, band="vh,1"), STACK[[1, 0]])
    for band in (0, 4, "HH"):
        with pytest.raises(InputError, match=r"from 1 to 3 or a name \(VV, VH, angle\)"):
            open_image(path, band=band)


def test_polarisations_are_fused_unless_variables_are_chosen():
    planes = dict(zip(("vv", "vh", "layover_mask"), STACK, strict=False))
    dataset = xr.Dataset({name: (("y", "x"), values) for name, values in planes.items()})
    assert np.array_equal(decoded(dataset), STACK[[1, 0]])
    with pytest.raises(InputError, match="no variable 'hh': it has layover_mask, vh, vv"):
        open_image(dataset, variable="hh")
    assert np.array_equal(decoded(dataset, variable="vv,vh"), STACK[:2])
    assert np.array_equal(decoded(dataset, variable="V*"), STACK[[1, 0]])
    assert np.array_equal(decoded(dataset.drop_vars("vh")), STACK[:1])


def test_files_in_different_units_fuse(tmp_path):
    power = write_tiff(tmp_path / "vv.tif", STACK[0] / 10)
    db = write_tiff(tmp_path / "vh.tif", 10 * np.log10(STACK[1] / 10))
    assert np.allclose(decoded([power, db]), STACK[:2] / 10, rtol=1e-4)
    assert open_image([power, db], band="vh").reading == {"bands": ["vh.tif"], "units": ["db"]}


@pytest.mark.parametrize(
    ("values", "profile", "named"),
    [
        (IMAGE[1:], {"crs": None, "transform": None}, "shape 70x90 against 69x90"),
        (IMAGE, {"crs": "EPSG:32632"}, "CRS EPSG:32631 against EPSG:32632"),
        (IMAGE, {"transform": Affine(10, 0, 500_005, 0, -10, 48e5)}, "origin (500000, 4800000)"),
        (IMAGE, {"transform": Affine(20, 0, 500_000, 0, -20, 48e5)}, "pixel size (10, -10)"),
    ],
)
def test_files_on_different_grids_are_refused(tmp_path, capsys, values, profile, named):
    one, other = write_tiff(tmp_path / "a.tif", IMAGE), tmp_path / "b.tif"
    assert detect(one, write_tiff(other, values, **profile), tmp_path / "out.zarr") == 2
    assert named in capsys.readouterr().err


@pytest.mark.parametrize("name", ["absent.tif", "text.tif", "text.nc", "empty.zarr", "empty"])
def test_an_unreadable_input_is_named_in_one_line(tmp_path, capsys, name):
    if name.startswith("text"):
        (tmp_path / name).write_text("no image")
    elif name.startswith("empty"):
        (tmp_path / name).mkdir()
    assert detect(tmp_path / name, tmp_path / "out.zarr") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line


def test_a_truncated_classic_netcdf_is_refused(tmp_path):
    xr.DataArray(IMAGE, name="vv").to_netcdf(path := tmp_path / "in.nc", format="NETCDF3_64BIT")
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="is truncated"):
        open_image(path)


def test_a_corrupt_coordinate_is_refused(tmp_path):
    image = xr.DataArray(IMAGE, {"x": np.arange(90.0)}, ("y", "x"), "vv")
    image.to_zarr(tmp_path / "in.zarr", zarr_format=2)
    (tmp_path / "in.zarr" / "x" / "0").write_text("damage")
    with pytest.raises(InputError, match="cannot read the coordinates"):
        open_image(tmp_path / "in.zarr")


@pytest.mark.parametrize(
    ("kind", "suffix"), [(".tif", ".tif"), (".zarr", ".zarr"), (".nc", ".tif")]
)
def test_paths_with_spaces_and_accents(tmp_path, monkeypatch, kind, suffix):
    (folder := tmp_path / "côte d'été [50%] #1").mkdir()
    monkeypatch.chdir(folder)
    source, output = f"scène à 1{kind}", f"arêtes & co{suffix}"
    if kind == ".tif":
        write_tiff(source, IMAGE)
    elif kind == ".nc":
        xr.DataArray(IMAGE, name="vv").to_netcdf(source, format="NETCDF3_CLASSIC")
    else:
        zarr.create_array(folder / source, data=IMAGE)
    assert detect(source, output) == 0
    assert np.array_equal(open_edges(output).layers["edges"][:, :], edges(IMAGE))


def test_edge_maps_give_the_same_bytes_from_every_form(tmp_path):
    source, result = write_tiff(tmp_path / "in.tif", IMAGE), saredge.detect(IMAGE)
    result.to_netcdf(tmp_path / "out.nc")
    assert detect(source, tmp_path / "out.zarr") == detect(source, tmp_path / "out.tif") == 0
    expected = zarr.open_group(tmp_path / "out.zarr", mode="r")
    decoded_zarr = xr.open_zarr(tmp_path / "out.zarr")
    for form in (result, decoded_zarr, *(tmp_path / f"out.{end}" for end in ("zarr", "tif", "nc"))):
        found = open_edges(form)
        assert found.attrs["settings"]["method"] == "context"
        assert len(found.layers) == 5
        for name, layer in found.layers.items():
            assert np.array_equal(layer[:, :], expected[name][:])


def test_another_tools_mask_is_an_edge_map(tmp_path):
    mask = IMAGE > 5
    saved = write_tiff(tmp_path / "canny.tif", mask * np.uint8(255), nodata=0)
    for form in (mask, mask * 1.0, mask * np.uint8(255), saved):
        assert np.array_equal(open_edges(form).layers["edges"][:, :], mask)


def test_an_unfinished_output_is_no_edge_map(tmp_path):
    group = zarr.create_group(tmp_path / "out.zarr", attributes={"saredge": {"complete": False}})
    group.create_array("edges", shape=(8, 8), dtype="u1")
    for path in (tmp_path / "out.zarr", tmp_path / "out.zarr" / "edges"):
        with pytest.raises(InputError, match="unfinished"):
            open_edges(path)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_netcdf_is_known_without_its_suffix(tmp_path, form):
    axes = {"y": 4e6 - 10 * np.arange(256.0), "x": 5e5 + 10 * np.arange(256.0)}
    dataset = xr.Dataset({"vv": (("y", "x"), step())}, axes).rio.write_crs(32631)
    for name in ("scene.nc", "download"):
        dataset.to_netcdf(tmp_path / name, format=form)
    assert open_image(tmp_path / "download").grid == open_image(tmp_path / "scene.nc").grid
    assert np.array_equal(decoded(tmp_path / "download"), [step()])


def test_a_vrt_among_its_own_sources_is_refused(tmp_path):
    rasterio.shutil.copy(write_tiff(tmp_path / "a.tif", step()), tmp_path / "a.vrt", driver="VRT")
    text = (tmp_path / "a.vrt").read_text()
    (tmp_path / "a.vrt").write_text(text.replace("a.tif", "a.vrt"))
    with pytest.raises(InputError, match="among its own sources"):
        open_image(tmp_path / "a.vrt")


@pytest.mark.filterwarnings("ignore:::rioxarray")
def test_rioxarrays_bands_keep_their_own_packing_and_units(tmp_path):
    stored = np.stack([100 * np.log10(step()), 200 * np.sqrt(step())]).astype(np.int16)
    own = {"scales": [0.1, 0.005], "offsets": [-9, 0], "units": ["dB", "amplitude"]}
    path = write_tiff(tmp_path / "two.tif", stored, own)
    with rioxarray.open_rasterio(path) as image:
        assert open_image(image).reading["units"] == ["db", "amplitude"]
        assert np.array_equal(decoded(image), decoded(path), equal_nan=True)
