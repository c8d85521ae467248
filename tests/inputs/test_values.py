"""Data types, packing and units."""

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from saredge import InputError
from saredge.core.geometry import Box
from tests.inputs.files import decoded, detect, edges, open_image, step_rows, write_tiff
from tests.scenes import flat, step


def forms(power):
    phase = np.exp(2j * np.pi * np.random.default_rng(1).random(power.shape))
    return {
        "intensity": power,
        "amplitude": np.sqrt(power),
        "db": 10 * np.log10(power),
        "complex": (np.sqrt(power) * phase).astype(np.complex64),
    }


@pytest.mark.parametrize("looks", [1, 4, 10])
@pytest.mark.parametrize("brightness", [1e-3, 0.1, 1, 30, 1e4])
def test_the_values_tell_their_units(looks, brightness):
    power = step(looks=looks) * np.float32(brightness)
    for units, values in forms(power).items():
        assert open_image(values).reading["units"] == [units]
        same = np.isclose(decoded(values)[0], power, rtol=1e-4, atol=0)
        assert same.mean() > 0.999


@pytest.mark.parametrize("units", ["amplitude", "db", "complex"])
def test_every_form_of_a_scene_gives_the_same_edges(units):
    power = step() / 20
    expected = edges(power)
    assert step_rows(expected).mean() > 0.95
    assert np.count_nonzero(edges(forms(power)[units]) != expected) <= 2


@pytest.mark.parametrize("brightness", [0.05, 1])
def test_db_declared_as_intensity_is_refused(tmp_path, capsys, brightness):
    image = write_tiff(tmp_path / "in.tif", 10 * np.log10(step() * brightness))
    assert detect(image, tmp_path / "out.zarr", "--units", "intensity") == 2
    assert "negative, as in dB: give --units db" in capsys.readouterr().err
    assert not (tmp_path / "out.zarr").exists()


@pytest.mark.parametrize("names", [None, ["i_VH", "i_VV", "q_VH", "q_VV"]])
def test_real_and_imaginary_bands_are_joined(tmp_path, names):
    values = np.stack([forms(step(looks=1, seed=seed))["complex"] for seed in (0, 1)])
    parts = np.stack([values.real, values.imag], axis=0 if names else 1)
    path = write_tiff(tmp_path / "slc.tif", parts, names and {"descriptions": names})
    assert open_image(path).reading["units"] == ["complex"] * 2
    assert open_image(path).identity == open_image(path).identity
    assert np.array_equal(decoded(path), decoded(values))
    assert np.array_equal(decoded([values[0].real, values[0].imag]), decoded(values[0]))
    assert len(open_image(path, units="linear").scene.bands) == 4


def test_two_signed_bands_with_a_feature_are_not_joined():
    bands = np.random.default_rng(0).normal(size=(2, 128, 128))
    bands[:, 50:70, 50:70] += 4
    assert len(open_image(bands).scene.bands) == 2


def test_the_flag_outranks_the_metadata_which_outranks_the_values():
    image = xr.DataArray(step(), dims=("y", "x"), attrs={"units": "Amplitude"})
    assert open_image(image).notes[0] == "units: amplitude, from the metadata (Amplitude)"
    assert open_image(image, units="Intensity").notes[0] == "units: intensity, from --units"
    named = np.log10(image).rename("Sigma0_VV_db").drop_attrs()
    assert open_image(named).notes[0] == "units: dB, from the metadata (Sigma0_VV_db)"


@pytest.mark.parametrize(
    "name",
    ["sar/s1-harvey-db", "sar/s1-20m-db", "sar/opera-stack/20211119-VV", "scored/flevoland"],
)
def test_real_ground_tells_amplitude_from_intensity(data, name):
    power = decoded(data / f"{name}.tif", band=1)[0]
    for values in (power, ndimage.uniform_filter(np.nan_to_num(power), 2)[::2, ::2]):
        assert open_image(values).reading["units"] == ["intensity"]
        assert open_image(np.sqrt(values)).reading["units"] == ["amplitude"]


def test_bad_pixels_do_not_change_the_units():
    draw = np.random.default_rng(1).random((256, 256))
    amplitude = np.where(draw < 0.005, -1, np.sqrt(step()) * 300)
    assert open_image(amplitude).reading["units"] == ["amplitude"]


def test_counts_with_the_speckle_of_intensity_are_intensity():
    assert open_image((step() * 1000).astype(np.uint16)).reading["units"] == ["intensity"]


@pytest.mark.parametrize(
    ("values", "units", "advice"),
    [
        (10 * np.log10(step()) + 40, "intensity", "--units db"),
        (step(), "db", "--units intensity"),
        ((100 * np.log10(step()) - 150).astype(np.int16), "db", "other --units"),
    ],
)
def test_units_that_the_speckle_contradicts_are_refused(values, units, advice):
    with pytest.raises(InputError, match=advice):
        open_image(values, units=units)


@pytest.mark.parametrize("column", [33, 39])
def test_a_picture_without_noise_contradicts_no_units(column):
    image = np.where(np.arange(256)[:, None] < np.full(256, column), 1.3, 40.7)
    assert open_image(image).reading["units"] == ["intensity"]
    for units in ("intensity", "db"):
        assert open_image(image, units=units).reading["units"] == [units]


def test_a_boolean_image_keeps_its_zeros():
    found = edges(np.arange(64) >= np.full((64, 1), 32))
    assert step_rows(found).all()
    assert not (found == 255).any()


def test_metadata_that_a_conversion_left_behind_is_refused():
    with pytest.raises(InputError, match=r"as power does: give (--units |units=.)intensity"):
        open_image(xr.DataArray(step() / 20, dims=("y", "x"), attrs={"units": "dB"}))


def test_filtered_scenes_keep_their_units():
    power = ndimage.uniform_filter(step(), 5)
    assert open_image(power / 20).reading["units"] == ["intensity"]
    assert open_image(10 * np.log10(power) + 40).reading["units"] == ["db"]


def test_an_empty_date_takes_the_units_of_the_others():
    db = 10 * np.log10(step()) - 15
    assert open_image([np.full_like(db, np.nan), db]).reading["units"] == ["db", "db"]
    assert "no valid pixel was sampled" in open_image(np.full_like(db, np.nan)).notes[0]


def test_power_with_its_noise_subtracted_is_still_power():
    assert open_image((step() - 0.7) / 500).reading["units"] == ["intensity"]


def test_signed_values_unlike_db_are_linear_and_keep_their_zeros():
    values = np.random.default_rng(0).integers(-5000, 5000, (64, 64)).astype(np.int16)
    values[:30] = 0
    assert open_image(values).scene.linear
    assert np.array_equal(decoded(values)[0], values)


@pytest.mark.parametrize("units", [None, "amplitude"])
@pytest.mark.parametrize(("dark", "bright"), [(20000, 40000), (200, 300)])
def test_type_and_scale_do_not_change_the_edges(dark, bright, units):
    amplitude = np.sqrt(step(db=20 * np.log10(bright / dark))) * dark
    counts = np.clip(amplitude, 1, 65535).astype(np.uint16)
    expected = edges(counts.astype(np.float64), units=units)
    assert step_rows(expected).mean() > 0.9
    for values in (counts, counts.astype(np.int64), counts.astype(">u2"), counts * 2.0**-20):
        assert np.array_equal(edges(values, units=units), expected)


@pytest.mark.parametrize("form", ["tif", "zarr2", "zarr3", "nc"])
def test_packed_db_reads_as_db(tmp_path, form):
    packed = np.rint(100 * np.log10(step()) - 150).astype(np.int16)
    packed[:20, :30] = -9999
    db = np.where(packed == -9999, np.nan, packed * 0.1)
    attrs = {"scale_factor": 0.1, "_FillValue": np.int16(-9999)}
    stored, path = xr.Dataset({"vv": (("y", "x"), packed, attrs)}), tmp_path / f"in.{form}"
    if form == "tif":
        write_tiff(path, packed, {"scales": [0.1]}, nodata=-9999)
    elif form == "nc":
        stored.to_netcdf(path)
    else:
        stored.to_zarr(path, zarr_format=int(form[-1]), consolidated=False)
    found = edges(path)
    assert np.array_equal(found, edges(db, units="db"))
    assert np.array_equal(found == 255, packed == -9999)
    assert step_rows(found).mean() > 0.95


def test_0_db_is_a_value_where_db_is_stored_in_steps():
    db = np.rint(10 * np.log10(step())).astype(np.int8)
    power = decoded(db, units="db")[0]
    assert np.allclose(power[8:-8, 8:-8], 10 ** (db[8:-8, 8:-8] / 10))


def test_clean_intensity_is_not_copied_and_no_input_is_changed():
    image = flat()
    decode = open_image(image).scene.bands[0].radiometry.decode
    assert decode(image, Box.whole(image.shape)) is image
    image[200, 3] = -1
    assert np.isnan(decode(image, Box.whole(image.shape))[200, 3])
    assert image[200, 3] == -1


@pytest.mark.parametrize("image", [np.ones(9), np.full((4, 4), "a"), np.ones((0, 5)), {}, []])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(InputError):
        open_image(image)
