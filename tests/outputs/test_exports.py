"""Results as other libraries save and stack them, and the conventions that outputs declare."""

import dask.array as da
import numpy as np
import pytest
import rasterio
import rioxarray  # noqa: F401 (registers .rio)
import xarray as xr
import zarr

import saredge
from saredge import InputError
from saredge.core.layers import LAYERS
from tests.engine.mosaics import assert_same, run, stored
from tests.outputs.test_integrity import layers
from tests.outputs.test_outputs import TRANSFORM, write_tiff


@pytest.mark.parametrize("packed", [False, True])
def test_rioxarray_writes_a_result_with_its_values_and_place(image, tmp_path, packed):
    source = write_tiff(tmp_path / "in.tif", np.where(np.arange(256) < 230, image, np.nan))
    run(source, tmp_path / "out.zarr")
    codes = stored(tmp_path / "out.zarr")
    assert (codes["direction"] == 255 / 1.5).any()
    saredge.detect(source, mask_and_scale=not packed).rio.to_raster(tmp_path / "saved.tif")
    with rasterio.open(tmp_path / "saved.tif") as file:
        assert (file.crs.to_epsg(), file.transform) == (32633, TRANSFORM)
        for band, (name, layer) in enumerate(codes.items()):
            values = file.read(band + 1, masked=True) * file.scales[band] + file.offsets[band]
            real = np.where(layer == 255, np.nan, layer * LAYERS[name].scale + LAYERS[name].offset)
            np.testing.assert_allclose(values.astype(float).filled(np.nan), real, atol=0.002)
    if not packed:
        assert_same(layers(tmp_path / "saved.tif"), codes)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_result_is_saved_as_its_bytes(image, expected, output, lazy):
    saredge.detect(da.from_array(image) if lazy else image).to_zarr(output, zarr_format=2)
    assert_same({name: zarr.open_array(output / name)[:] for name in expected}, expected)


def test_a_zarr_names_conventions_that_allow_what_it_holds(image, tmp_path, output):
    run(write_tiff(tmp_path / "in.tif", image), output)
    group = zarr.open_group(output, mode="r")
    assert group.attrs["Conventions"] == "CF-1.11"
    for node in (group, group["edges"]):
        assert [each["name"] for each in node.attrs["zarr_conventions"]] == ["proj", "spatial"]


def dated(image, dates):
    results = [saredge.detect(np.roll(image, 9 * n, 1)) for n in range(dates)]
    times = np.datetime64("2024-05-01", "ns") + np.arange(dates) * np.timedelta64(12, "D")
    return xr.concat(results, xr.DataArray(times, dims="time", name="time"))


@pytest.mark.parametrize("form", ["dataset", "layer", "bare", "zarr", "tif"])
def test_edges_of_several_dates_are_refused(image, tmp_path, form):
    stack = dated(image, 3)
    if form == "zarr":
        stack.to_zarr(edges := tmp_path / "stack.zarr", zarr_format=2)
    elif form == "tif":
        stack.edges.rio.to_raster(edges := tmp_path / "stack.tif")
    else:
        bare = stack.drop_vars("time").drop_attrs()
        edges = {"dataset": stack, "layer": stack.edges, "bare": bare}[form]
    for read in (
        lambda: saredge.plot(edges, tmp_path / "edges.png"),
        lambda: saredge.evaluate(edges),
    ):
        with pytest.raises(
            InputError, match=r"holds 3 (maps of edges.*one at a time|dates .*choose one)"
        ):
            read()


def test_a_time_axis_of_one_date_is_read(image, expected):
    assert_same(layers(dated(image, 1)), expected)
