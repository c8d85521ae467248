"""The Python interface: what tools see of it, and stored runs."""

import ast
import inspect
import json
import pydoc
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
import rioxarray  # noqa: F401
import xarray as xr

import saredge
from saredge.cli import main
from saredge.engine.work import Work
from saredge.settings.evaluation import EvaluateCall
from saredge.settings.products import LinesCall, PlotCall
from saredge.simulation import fields
from tests.settings import keywords

MODELS = {
    "detect": saredge.Settings,
    "convergence": saredge.Settings,
    "evaluate": EvaluateCall,
    "lines": LinesCall,
    "plot": PlotCall,
}
PIXELS = fields((96, 128), rng=0).image
PLACED = xr.DataArray(PIXELS, {"y": 5e6 - 10 * np.arange(96), "x": 5e5 + 10 * np.arange(128)})
PLACED = PLACED.rio.write_crs(32631)
IMAGES = {"numpy": PIXELS, "dask": da.from_array(PIXELS, 50), "xarray": PLACED.chunk(40)}


def assert_same_layers(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        assert found[name].dtype == expected[name].dtype
        np.testing.assert_array_equal(found[name], expected[name])


@pytest.mark.parametrize("name", MODELS)
def test_signature_and_help_hold_every_setting(name):
    assert name in dir(saredge)
    for function in (getattr(saredge, name), getattr(PLACED.saredge, name)):
        parameters, text = inspect.signature(function).parameters, pydoc.render_doc(function)
        for setting, field in MODELS[name].model_fields.items():
            assert parameters[setting].default == field.default
            assert f"{setting}: {field.description}" in text


def test_type_checkers_see_the_settings_of_the_models():
    written, wanted = (
        ast.unparse(ast.parse(s)) for s in (keywords.FILE.read_text(), keywords.source())
    )
    assert written == wanted, "run: python tests/settings/keywords.py"


@pytest.mark.parametrize("modules", ["saredge, xarray", "xarray, saredge"])
def test_the_accessor_comes_with_either_order_of_imports(modules, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "__init__.py").write_text(f"import {modules}; xarray.Dataset().saredge")
    (tmp_path / "mine" / "__main__.py").touch()
    subprocess.run([sys.executable, "-m", "mine", "saredge"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
@pytest.mark.parametrize("kind", IMAGES)
def test_a_stored_result_is_the_one_in_memory(kind, suffix, tmp_path):
    output = tmp_path / f"edges{suffix}"
    stored, held = saredge.detect(IMAGES[kind], output, tile=48), saredge.detect(IMAGES[kind])
    assert stored.edges.chunks and stored.rio.crs == held.rio.crs
    assert stored.rio.transform() == held.rio.transform()
    assert stored.notes == held.notes
    assert_same_layers(stored, held)
    assert main(["status", str(output)]) == 0
    assert stored.saredge.lines(tmp_path / "a.gpkg") == saredge.lines(output, tmp_path / "b.gpkg")


@pytest.mark.parametrize("suffix", [".zarr", ".tif"])
def test_another_result_is_replaced_only_when_asked(suffix, tmp_path):
    output, other = tmp_path / f"edges{suffix}", PIXELS[::-1]
    saredge.detect(PIXELS, output, layers="offset,strength").load()
    with pytest.raises(saredge.InputError, match="the input changed"):
        saredge.detect(other, output, layers="offset,strength")
    replaced = saredge.detect(other, output, layers="offset,strength", overwrite=True)
    assert_same_layers(replaced, saredge.detect(other, layers="offset,strength"))


@pytest.mark.parametrize("kind", IMAGES)
def test_a_stopped_call_resumes_and_a_finished_one_is_skipped(kind, tmp_path, monkeypatch):
    run, ran, most = Work.run, [], 4

    def counted(work, index, *more):
        if len(ran) == most:
            raise saredge.RunError("stopped")
        ran.append(index)
        return run(work, index, *more)

    def call():
        return saredge.detect(IMAGES[kind], tmp_path / "a.zarr", method="sobel", tile=32, workers=1)

    expected = saredge.detect(PIXELS, method="sobel")
    monkeypatch.setattr(Work, "run", counted)
    with pytest.raises(saredge.RunError, match="stopped"):
        call()
    most = 12
    assert_same_layers(call(), expected)
    assert_same_layers(call(), expected)
    assert len(set(ran)) == 12


def test_a_file_that_xarray_opens_again_is_known_by_its_pixels(tmp_path):
    xr.DataArray(PIXELS, dims=("y", "x")).to_netcdf(file := tmp_path / "a.nc")

    def call(rows):
        with xr.open_dataarray(file) as image:
            return saredge.detect(image[rows], tmp_path / "a.zarr").load()

    assert call(slice(0, 64)).identical(call(slice(0, 64)))
    with pytest.raises(saredge.InputError, match="not the same pixels"):
        call(slice(32, 96))


@pytest.mark.parametrize("kind", ["numpy", "dask"])
def test_arrays_are_stored_from_a_cluster(kind, cluster, tmp_path):
    stored = saredge.detect(IMAGES[kind], tmp_path / "a.zarr", tile=64, scheduler=cluster)
    assert_same_layers(stored, saredge.detect(PIXELS))


def test_a_dry_run_prints_the_plan_and_writes_nothing(tmp_path, capsys):
    assert not saredge.detect(PIXELS, tmp_path / "a.zarr", dry_run=True)
    assert "dry run" in capsys.readouterr().out and not list(tmp_path.iterdir())


def test_settings_of_an_output_are_not_ignored_in_silence():
    with pytest.raises(saredge.InputError, match="needs an output"):
        saredge.detect(PIXELS, dry_run=True)
    with pytest.warns(UserWarning, match="zarr_format has no effect") as caught:
        saredge.detect(PIXELS, zarr_format=3)
    assert caught[0].filename == __file__


def test_the_notes_say_how_the_image_was_read():
    notes = saredge.detect(xr.DataArray(np.stack([PIXELS] * 2), dims=("time", "y", "x"))).notes
    assert all(words in notes for words in ("fused 2 bands", "units: intensity", "unplaced"))


def test_the_cubic_evidence_has_a_window_of_five():
    cubic = saredge.detect(PIXELS, evidence="cubic")
    assert json.loads(cubic.attrs["saredge"])["settings"]["evidence"] == "cubic"
    assert_same_layers(cubic, saredge.detect(PIXELS, window=5))
    wide = saredge.detect(PIXELS, evidence="cubic", window=7)
    assert_same_layers(wide, saredge.detect(PIXELS, window=7))
    assert not wide.edges.equals(cubic.edges)
