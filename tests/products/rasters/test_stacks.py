"""One result for each date."""

import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
import zarr

import saredge
from saredge.cli import main
from saredge.engine.work import Work
from saredge.errors import InputError
from saredge.inputs.dates import date_of_file
from saredge.outputs.status import status
from saredge.products.edge_map import open_edges, open_maps
from saredge.storage.location import Location
from tests.products.rasters.cubes import assert_same, chunk_times, cube, dated_files

STORED = {"each": "time", "tile": 64, "mask_and_scale": False}


def alone(day, **settings):
    return saredge.detect(cube([day]).isel(time=0), mask_and_scale=False, **settings)


def days_of(result):
    return result.time.dt.day.values.tolist()


@pytest.fixture
def tiles(monkeypatch):
    """The tiles that are run."""
    seen, run = [], Work.run
    monkeypatch.setattr(Work, "run", lambda *given: seen.append(given[1]) or run(*given))
    return seen


@pytest.mark.parametrize("route", ["memory", "lazy", "stored", "stored as Zarr 3"])
def test_each_date_equals_that_date_alone(route, tmp_path):
    data = cube([1, 2, 3])
    data["vv"][1], data["vh"][1] = 10 * np.log10(data.vv[1]), 10 * np.log10(data.vh[1])
    data["vv"][2] = data["vh"][2] = np.nan
    where = {"output": tmp_path / "e.zarr"} if "stored" in route else {}
    where |= {"zarr_format": 3} if "3" in route else {}
    result = saredge.detect(data.chunk(time=1) if route == "lazy" else data, **STORED, **where)
    assert result.edges.dims == ("time", "y", "x")
    assert bool(result.edges.chunks) == (route != "memory")
    assert result.rio.crs == data.rio.crs
    np.testing.assert_array_equal(result.time, data.time)
    result, entries = result.compute(), json.loads(result.attrs["saredge"])["steps"]
    for n, entry in enumerate(entries):
        expected = saredge.detect(data.isel(time=n), mask_and_scale=False)
        assert_same(result.isel(time=n), expected)
        assert entry["calibration"] == json.loads(expected.attrs["saredge"])["calibration"]
    assert [entry["reading"]["units"][0] for entry in entries[:2]] == ["intensity", "db"]


def test_dated_files_are_a_stack_that_xarray_opens(tmp_path, capsys):
    files, output = dated_files(tmp_path / "in", [2, 1]), tmp_path / "e.zarr"
    assert main(["detect", "--each", "time", "--tile=64", *files, str(output)]) == 0
    assert "2 along time" in capsys.readouterr().out
    stored = xr.open_zarr(output, mask_and_scale=False)
    assert days_of(stored) == [1, 2]
    assert zarr.open_array(output / "edges").chunks == (1, 64, 64)
    assert stored.attrs["saredge"]["format"] == 2
    assert_same(stored.isel(time=1), saredge.detect(files[2:], mask_and_scale=False))
    assert status(str(output), deep=True) == (True, status(str(output))[1])
    assert "2024-01-01, 2024-01-02" in status(str(output))[1]


@pytest.mark.parametrize("form", ["files", "zarr", "netcdf", "memory", "dask"])
def test_only_new_dates_are_done(form, tmp_path, tiles):
    def given(old, new):
        whole = cube([*old, *new])
        if form == "files":
            return dated_files(tmp_path / "in", new)
        if form == "zarr":
            more = {"append_dim": "time"} if old else {}
            cube(new).chunk(time=1).to_zarr(tmp_path / "in.zarr", zarr_format=2, **more)
            return tmp_path / "in.zarr"
        if form == "netcdf":
            whole.to_netcdf(tmp_path / "in.nc")
            return tmp_path / "in.nc"
        return whole.chunk(time=1) if form == "dask" else whole

    output, settings = tmp_path / "e.zarr", STORED | {"method": "sobel"}
    saredge.detect(given([], [2, 3]), output, **settings)
    before = chunk_times(output)
    tiles.clear()
    result = saredge.detect(grown := given([2, 3], [4, 1]), output, **settings)
    assert len(tiles) == 8
    saredge.detect(grown, output, **settings)
    assert len(tiles) == 8
    assert before.items() <= chunk_times(output).items()
    assert days_of(result) == [1, 2, 3, 4]
    assert result.edges[2, 5].values.shape == (128,)
    assert result.edges[:, 5, 70].values.shape == (4,)
    assert "sortby" in result.notes
    for n, day in enumerate(days_of(result)):
        assert_same(result.isel(time=n), alone(day, method="sobel"))
    assert "edited" not in status(str(output), deep=True)[1]


@pytest.mark.parametrize("form", ["files", "zarr", "memory"])
def test_a_changed_date_is_refused_until_overwritten(form, tmp_path):
    data, output, settings = cube([1, 2]), tmp_path / "e.zarr", STORED | {"method": "sobel"}
    source = dated_files(tmp_path / "in", [1, 2]) if form == "files" else data
    if form == "zarr":
        data.chunk(time=1).to_zarr(source := tmp_path / "in.zarr", zarr_format=2)
    saredge.detect(source, output, **settings)
    data["vv"][1, 40:60] *= 10
    if form == "files":
        data.vv[1].rio.to_raster(source[3])
    elif form == "zarr":
        zarr.open_array(source / "vv")[1] = data.vv[1].values
    with pytest.raises(InputError, match="the input of 2024-01-02 changed"):
        saredge.detect(source, output, **settings)
    result = saredge.detect(source, output, overwrite=True, **settings)
    assert_same(result, saredge.detect(data, **settings))


def test_dates_that_leave_the_input_stay(tmp_path):
    saredge.detect(cube([1, 2]), tmp_path / "e.zarr", method="sobel", **STORED)
    result = saredge.detect(cube([3]), tmp_path / "e.zarr", method="sobel", **STORED)
    assert days_of(result) == [1, 2, 3]


class Killed(BaseException):
    pass


def test_adding_a_date_survives_a_stop_at_any_write(tmp_path, monkeypatch):
    settings = {"each": "time", "method": "sobel", "layers": ["edges"], "tile": 96, "workers": 1}
    output, write, left = tmp_path / "e.zarr", Location.write_bytes, [np.inf]

    def dying(location, content, exclusive=False):
        left[0] -= 1
        if left[0] < 0:
            raise Killed
        write(location, content, exclusive)

    monkeypatch.setattr(Location, "write_bytes", dying)
    saredge.detect(cube([1]), output, **settings)
    before, stops = chunk_times(output), 0
    while True:
        left[0] = stops = stops + 1
        try:
            result = saredge.detect(cube([1, 2]), output, **settings)
            break
        except Killed:
            assert days_of(xr.open_zarr(output)) in ([1], [1, 2])
            assert "damaged" not in status(str(output))[1]
    assert stops > 5
    assert before.items() <= chunk_times(output).items()
    assert_same(result, saredge.detect(cube([1, 2]), **settings))
    assert status(str(output), deep=True)[0]
    assert "edited" not in status(str(output), deep=True)[1]
    assert not (output / ".saredge").exists()


def test_a_stopped_run_leaves_nothing_of_a_date_that_is_withdrawn(tmp_path, monkeypatch):
    output, settings = tmp_path / "e.zarr", STORED | {"method": "sobel"}
    with monkeypatch.context() as patch:
        patch.setattr("saredge.outputs.stacks.commit", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            saredge.detect(cube([1, 2, 3]), output, **settings)
    assert status(str(output)) == (False, status(str(output))[1])
    assert "3 of 3 along time" in status(str(output))[1]
    data = cube([1, 3])
    data["vv"][1, :, :64] = data["vh"][1, :, :64] = np.nan
    assert_same(saredge.detect(data, output, **settings), saredge.detect(data, **settings))
    assert "edited" not in status(str(output))[1]


def test_a_damaged_stack_is_refused_and_mended(tmp_path):
    output, settings = tmp_path / "e.zarr", STORED | {"method": "sobel"}
    expected = saredge.detect(cube([1, 2]), output, **settings).compute()
    (output / "edges" / "1.0.0").unlink()
    assert not status(str(output))[0]
    with pytest.raises(InputError, match="damaged"):
        open_maps(output)
    with pytest.raises(InputError, match="the input lacks dates"):
        saredge.detect(cube([2]), output, **settings)
    assert_same(saredge.detect(cube([1, 2]), output, **settings), expected)


def test_any_dimension_can_be_stepped_along(tmp_path):
    data = cube([1, 2]).to_dataarray("pol")
    result = saredge.detect(data, tmp_path / "e.zarr", **STORED | {"each": "pol"})
    assert xr.open_zarr(tmp_path / "e.zarr").pol.values.tolist() == ["vv", "vh"]
    assert_same(result.sel(pol="vh"), saredge.detect(data.sel(pol="vh"), mask_and_scale=False))


def test_what_cannot_be_a_stack_is_refused(tmp_path):
    with pytest.raises(InputError, match="no dimension 'day', only time, rows"):
        saredge.detect(cube([1]), each="day")
    with pytest.raises(InputError, match="no date in its name or tags"):
        saredge.detect(np.ones((32, 32)), each="time")
    with pytest.raises(InputError, match=r"needs a \.zarr output"):
        saredge.detect(cube([1]), tmp_path / "e.tif", each="time")
    with pytest.raises(InputError, match="2024-01-02 lies on another grid"):
        saredge.detect([cube([1]), cube([2], (64, 64))], each="time", method="sobel")
    saredge.detect(cube([1]), tmp_path / "e.zarr", each="time", method="sobel")
    with pytest.raises(InputError, match=r"holds another result \(each was"):
        saredge.detect(cube([1]), tmp_path / "e.zarr", method="sobel")


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("a/20211119-VV.tif", {}, "2021-11-19"),
        ("OPERA_T009-019294-IW2_20211119T053012Z_20240122T203756Z.tif", {}, "2021-11-19T05:30:12"),
        ("Sigma0_VV_19Nov2021.img", {}, "2021-11-19"),
        (
            "2020-01-01/vv.tif",
            {"ACQUISITION_START_TIME": "2021-11-19 05:30:12.5"},
            "2021-11-19T05:30:12",
        ),
        ("2021-11-19/vv.tif", {"TIFFTAG_DATETIME": "2024:01:01 10:00:00"}, "2021-11-19"),
        ("tile_20219999.tif", {}, None),
    ],
)
def test_dates_are_found_in_names_and_tags(name, tags, expected):
    assert date_of_file(name, tags) == (expected and np.datetime64(expected))


@pytest.mark.parametrize("form", ["stored", "memory", "lazy", "opened"])
def test_a_stack_opens_as_its_dates(form, tmp_path):
    data, output = cube([1, 2]), tmp_path / "e.zarr"
    source = saredge.detect(data.chunk(time=1) if form == "lazy" else data, each="time")
    if form in ("stored", "opened"):
        saredge.detect(data, output, each="time")
        source = output if form == "stored" else xr.open_zarr(output)
    assert [found.date for found in open_maps(source)] == ["2024-01-01", "2024-01-02"]
    second = open_edges(source, ("edges", "offset"), "20240102")
    for name in ("edges", "offset"):
        np.testing.assert_array_equal(second.layers[name][:96, :128], alone(2)[name])
    with pytest.raises(InputError, match="choose one"):
        open_edges(source)
    with pytest.raises(InputError, match="not in the stack"):
        open_edges(source, date="2024-02-02")


@pytest.mark.parametrize("product", [saredge.regions, saredge.water])
def test_regions_and_water_are_made_for_each_date(product, tmp_path):
    data = cube([1, 5])
    product(data.isel(time=[0]), tmp_path / "r.zarr", **STORED)
    stored = product(data, tmp_path / "r.zarr", **STORED).compute()
    assert_same(product(data.chunk(time=1), **STORED), stored)
    expected = product(data.isel(time=1), mask_and_scale=False)
    assert_same(stored.isel(time=1), expected)
    (found,) = open_maps(product(data, each="time"), date="2024-01-05")
    for name in expected:
        np.testing.assert_array_equal(found.layers[name][:96, :128], expected[name])


@pytest.mark.parametrize("form", ["files", "cube"])
def test_lines_and_scores_are_those_of_each_date(form, tmp_path):
    source, output = dated_files(tmp_path / "in", [1, 2]), tmp_path / "e.zarr"
    if form == "cube":
        cube([1, 2]).to_netcdf(source := tmp_path / "in.nc")
    saredge.detect(source, output, each="time")
    lines, second = saredge.lines(output), alone(2)
    assert set(lines["date"]) == {"2024-01-01", "2024-01-02"}
    assert list(lines[lines["date"] == "2024-01-02"].geometry) == list(
        saredge.lines(second).geometry
    )
    expected = saredge.evaluate(second, cube([2])).score
    assert saredge.evaluate(output, date="2024-01-02").score == expected
    assert (
        saredge.evaluate(output, cube([1, 2]), date=np.datetime64("2024-01-02")).score == expected
    )


def test_band_chooses_dates_and_bands_within_them():
    data = cube([1, 2, 12])
    result = saredge.detect(data, band="2024-01-02,2024-01-12,vh", method="sobel", **STORED)
    assert_same(result, saredge.detect(data.vh[1:], method="sobel", **STORED))
    with pytest.raises(InputError, match="no date of the input falls in 2024-02"):
        saredge.detect(data, band="2024-02", each="time")


def test_a_new_date_in_another_zone_is_refused(tmp_path):
    saredge.detect(cube([1]), tmp_path / "e.zarr", method="sobel", **STORED)
    with pytest.raises(InputError, match="not the same epsg"):
        saredge.detect(
            cube([2]).rio.write_crs(32634), tmp_path / "e.zarr", method="sobel", **STORED
        )


def test_a_stack_on_s3_is_grown_and_replaced(bucket):
    output, settings = f"{bucket}/e.zarr", STORED | {"method": "sobel", "layers": "edges"}
    saredge.detect(cube([1]), output, **settings)
    assert_same(
        saredge.detect(cube([1, 2]), output, **settings), saredge.detect(cube([1, 2]), **settings)
    )
    assert days_of(saredge.detect(cube([3]), output, overwrite=True, **settings)) == [3]
    assert "edited" not in status(output, deep=True)[1]
    assert Location.parse(bucket).children() == ["e.zarr"]


def test_a_cluster_gives_the_same_stack(cluster, tmp_path):
    files, expected = dated_files(tmp_path / "in", [1, 2]), saredge.detect(cube([1, 2]), **STORED)
    assert_same(saredge.detect(files, tmp_path / "e.zarr", scheduler=cluster, **STORED), expected)
    assert_same(saredge.detect(cube([1, 2]), scheduler=cluster, **STORED), expected)


KILLED_AT_THE_SIXTH_TILE = """
import itertools, os, signal, sys
from saredge.cli import main
from saredge.engine.work import Work

run, count = Work.run, itertools.count(1)
Work.run = lambda *given: run(*given) if next(count) < 6 else os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


def test_adding_dates_survives_a_kill(tmp_path, tiles):
    output, settings = tmp_path / "e.zarr", STORED | {"method": "sobel"}
    saredge.detect(dated_files(tmp_path / "in", [1]), output, **settings)
    before, files = chunk_times(output), dated_files(tmp_path / "in", [2, 3])
    command = "detect", "--each=time", "--method=sobel", "--workers=1", *files, output
    subprocess.run([sys.executable, "-c", KILLED_AT_THE_SIXTH_TILE, *command], check=False)
    assert days_of(xr.open_zarr(output)) == [1]
    assert "more are unfinished" in status(str(output))[1]
    tiles.clear()
    result = saredge.detect(files, output, **settings)
    assert len(tiles) == 3
    assert before.items() <= chunk_times(output).items()
    assert_same(result, saredge.detect(files, **settings))


def test_the_frames_of_one_pass_are_one_date(tmp_path):
    def frame(day, clock, columns):
        path = tmp_path / f"S1_202401{day:02}T{clock}_VV.tif"
        cube([day]).vv[0, :, columns].drop_vars("time").rio.to_raster(path)
        return path

    west, east = slice(80), slice(60, None)
    files = [frame(day, *each) for day in (1, 2) for each in (("053000", west), ("053025", east))]
    result = saredge.detect(files, tmp_path / "e.zarr", **STORED)
    assert result.time.dt.strftime("%d %X").values.tolist() == ["01 05:30:00", "02 05:30:00"]
    assert_same(result.isel(time=1), saredge.detect(files[2:], mask_and_scale=False))
    with pytest.raises(InputError, match="the input of 2024-01-02T05:30 changed"):
        saredge.detect([*files, frame(2, "052935", slice(30))], tmp_path / "e.zarr", **STORED)
