"""Only backscatter is fused, and whatever is left out is named."""

import re
import shlex
import shutil

import h5py
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from saredge import InputError
from tests.inputs.files import decoded, detect, open_image, write_tiff
from tests.scenes import flat, step

SHAPE = (96, 128)
POWER = np.stack([step(SHAPE, seed=seed) for seed in (0, 1)])
COUNTS = (np.sqrt(POWER) * 2000).astype(np.uint16)
ROUGH = flat(SHAPE, seed=9)
"""A layer that only its name gives away."""
ROWS, COLUMNS = np.indices(SHAPE, np.float32)
PHASES = np.exp(2j * np.pi * np.random.default_rng(0).random(POWER.shape))
SLC = (np.sqrt([step(SHAPE, looks=1, seed=seed) for seed in (0, 1)]) * PHASES).astype("c8")

PRODUCTS = {
    "S1A_IW_20240101T120220_DVP_RTC30_G_gpuned_F8E2_{}": (
        ["VH", "VV"],
        ["area", "dem", "inc_map", "ls_map", "rgb"],
    ),
    "OPERA_L2_RTC-S1_T069-147170-IW1_20240101T120220Z_S1A_30_v1.0_{}": (
        ["VH", "VV"],
        ["mask", "local_incidence_angle", "number_of_looks", "rtc_anf_gamma0_to_beta0"],
    ),
    "N35E139_20_{}_F02DAR": (["sl_HH", "sl_HV"], ["date", "linci", "mask"]),
    "ALOS2437590500-220630_WWDR2.2GUA_{}": (["HH_SLP", "HV_SLP"], ["LIN", "MSK"]),
    "study_area_{}": (["VH", "VV"], ["area", "dem"]),
}


def left_out(image):
    return " ".join(note for note in image.notes if note.startswith("left out: "))


def dataset(**layers):
    return xr.Dataset({name: (("y", "x"), values) for name, values in layers.items()})


@pytest.mark.parametrize("pattern", PRODUCTS)
def test_a_product_gives_its_polarisations_as_files_folder_or_zip(tmp_path, pattern):
    (folder := tmp_path / "product").mkdir()
    polarisations, others = PRODUCTS[pattern]
    for name, values in zip(polarisations, POWER, strict=True):
        write_tiff(folder / f"{pattern.format(name)}.tif", values)
    for name in others:
        values = {"rgb": np.stack([ROUGH] * 3), "dem": ROUGH[::2]}.get(name, ROUGH)
        write_tiff(folder / f"{pattern.format(name)}.tif", values)
    archive = shutil.make_archive(folder, "zip", tmp_path, folder.name)
    for product in (sorted(folder.glob("*.tif")), folder, archive):
        assert np.array_equal(decoded(product), POWER)
        assert all(pattern.format(name) in left_out(open_image(product)) for name in others)


def test_an_older_palsar_folder_has_files_with_no_suffix(tmp_path):
    layers = {"sl_HH": COUNTS[0], "sl_HV": COUNTS[1], "date": COUNTS[0], "linci": COUNTS[1]}
    for name, values in layers.items():
        write_tiff(tmp_path / f"N35E139_10_{name}", values, driver="ENVI")
    assert np.array_equal(decoded(tmp_path), COUNTS.astype("f4") ** 2)


def test_the_summary_names_what_was_left_out_such_as_an_earlier_result(tmp_path, capsys):
    scene, dem = write_tiff(tmp_path / "a.tif", POWER[0]), write_tiff(tmp_path / "dem.tif", ROUGH)
    assert detect(scene, dem, tmp_path / "out.tif") == 0
    assert "left out: dem.tif" in "".join(capsys.readouterr())
    assert np.array_equal(decoded([scene, tmp_path / "out.tif"]), POWER[:1])


@pytest.mark.parametrize("name", ["date", "linci", "epoch", "qa", "LIN", "MSK"])
def test_palsars_other_bands_are_left_out(tmp_path, name):
    names = {"descriptions": ["HH", "HV", name]}
    path = write_tiff(tmp_path / "in.tif", np.stack([*POWER, ROUGH]), names)
    assert np.array_equal(decoded(path), POWER)
    assert f"left out: {name} " in left_out(open_image(path))
    assert np.array_equal(decoded(path, band=name), [ROUGH])


@pytest.mark.parametrize(
    "names",
    [
        ("bay_area_2020", "bay_area_2021"),
        ("flood_area", "before"),
        ("date_1", "reference_VV"),
        ("Sigma0_VV_lin", "Sigma0_VH"),
        ("study_area_VV", "other_VH"),
    ],
)
def test_everyday_names_of_files_lose_no_backscatter(tmp_path, names):
    files = [write_tiff(tmp_path / f"{n}.tif", v) for n, v in zip(names, POWER, strict=True)]
    assert np.array_equal(decoded(files), POWER)


@pytest.mark.parametrize(
    "layer",
    [
        30 + COLUMNS / 8,
        30 + ROWS / 20 + COLUMNS / 10,
        np.rint(30 + ROWS / 20 + COLUMNS / 10),
        35 + 10 * np.sin(ROWS / 30) * np.cos(COLUMNS / 30),
        np.where(ROWS > COLUMNS, 2200, 2214),
        COLUMNS > 50,
    ],
)
@pytest.mark.parametrize("decibels", [False, True])
def test_an_unnamed_band_without_speckle_is_left_out(layer, decibels):
    bands = 10 * np.log10(POWER / 30) if decibels else POWER
    stack = np.stack([*bands, layer], dtype="f4")
    assert np.array_equal(decoded(stack), decoded(bands))
    assert "left out: 3 (no speckle" in left_out(open_image(stack))
    assert len(open_image(stack, band="1,3").scene.bands) == 2


def test_filtered_enlarged_floored_or_empty_backscatter_stays():
    others = [
        ndimage.gaussian_filter(POWER[1], 3),
        10 * np.log10(ndimage.uniform_filter(POWER[1], 7)) + 50,
        POWER[1, ::4, ::4].repeat(4, 0).repeat(4, 1),
        np.where(COLUMNS < 112, np.float32(1e-4), POWER[1]),
        np.where(ROWS < 4, POWER[1], np.nan),
        np.full(SHAPE, np.nan),
    ]
    for other in others:
        assert len(open_image([POWER[0], other]).scene.bands) == 2


def test_parts_in_two_variables_are_joined(tmp_path):
    with h5py.File(tmp_path / "iceye.h5", "w") as file:
        file["s_i"], file["s_q"] = SLC[0].real, SLC[0].imag
    (folder := tmp_path / "snap.data").mkdir()
    for pol, values in zip(("VH", "VV"), SLC, strict=True):
        write_tiff(folder / f"i_IW1_{pol}.img", values.real, driver="ENVI")
        write_tiff(folder / f"q_IW1_{pol}.img", values.imag, driver="ENVI")
    assert np.array_equal(decoded(tmp_path / "iceye.h5"), decoded(SLC[0]))
    assert np.array_equal(decoded(dataset(s_i=SLC[0].real, s_q=SLC[0].imag)), decoded(SLC[0]))
    assert np.array_equal(decoded(folder), decoded(SLC))
    chosen = ({"inputs": folder, "variable": name} for name in ("i_IW1_VV", "i_*"))
    for lone in (*chosen, {"inputs": folder / "q_IW1_VV.img"}):
        with pytest.raises(InputError, match="lacks its partner"):
            open_image(**lone)


def test_decibels_around_zero_are_no_part_whatever_their_name(tmp_path):
    path = write_tiff(tmp_path / "re-projected.tif", 10 * np.log10(POWER[0] / np.median(POWER[0])))
    assert open_image(path).reading["units"] == ["db"]


@pytest.mark.parametrize("dims", [("time", "band"), ("band", "time")])
@pytest.mark.parametrize("name", ["date", "LIN"])
def test_a_cube_loses_its_auxiliary_band_on_every_date(dims, name):
    coords = {"time": np.array(["2020-01-01", "2021-01-01"], "M8[ns]"), "band": ["HH", name]}
    values = np.stack([POWER, [ROUGH, ROUGH]], axis=1)
    cube = xr.DataArray(values, coords, ("time", "band", "y", "x"), "gamma0")
    assert np.array_equal(decoded(cube.transpose(*dims, ...)), POWER)


def test_named_parts_are_joined_despite_a_bright_target():
    values = SLC[0].copy()
    values[:24, :24] += 50 + 50j
    assert np.array_equal(decoded(dataset(s_i=values.real, s_q=values.imag)), decoded(values))


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        (
            {
                f"{p}_IW{n + 1}_VV": v
                for n in (0, 1)
                for p, v in (("i", SLC[n].real), ("q", SLC[n].imag))
            },
            SLC[0],
        ),
        ({"a layer": ROUGH, "sigma 1": POWER[0], "sigma 2": POWER[1]}, POWER[0]),
        ({"C12_real": ROUGH, "C12_imag": ROUGH, "C22": POWER[0], "C33": POWER[1]}, POWER[0]),
    ],
)
def test_the_advice_for_several_variables_gives_backscatter(layers, expected):
    with pytest.raises(InputError, match="could be the image") as error:
        open_image(dataset(**layers))
    (advice,) = shlex.split(re.search(r"--variable (.+) \(", str(error.value))[1])
    assert np.array_equal(decoded(dataset(**layers), variable=advice), decoded(expected))


def test_a_finer_auxiliary_layer_is_not_the_image():
    layers = dataset(vv=POWER[0, ::2, ::2]).assign(dem=(("row", "column"), ROUGH))
    assert np.array_equal(decoded(layers), POWER[:1, ::2, ::2])
    with pytest.raises(InputError, match=r"name of backscatter \(dem, mask\)"):
        open_image(dataset(dem=ROUGH, mask=ROUGH))


def test_every_page_of_a_tiff_is_fused_or_named(tmp_path):
    path = write_tiff(tmp_path / "dates.tif", POWER[0])
    for page in (POWER[1], ROUGH[::4, ::4]):
        write_tiff(path, page, append_subdataset="yes")
    assert np.array_equal(decoded(path), POWER)
    assert "page 3 of" in left_out(open_image(path))


def test_a_band_that_is_read_as_alpha_is_named(tmp_path):
    path = write_tiff(tmp_path / "four.tif", np.stack([np.sqrt(ROUGH) * 60] * 4).astype("u1"))
    assert "the alpha band of" in left_out(open_image(path))
