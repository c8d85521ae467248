"""Outputs of earlier releases, as `released/make.py` packs them, stay whole and finished."""

import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import zarr

import saredge
from saredge.cli import main
from saredge.outputs import provenance
from saredge.outputs.status import status
from tests.outputs.test_integrity import assert_refused, cut, files_of, layers

MADE_IN = "/srv/survey"
OUTPUTS = {"v2.zarr": 2, "v3.zarr": 3, "cog.tif": 2}


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    """The unpacked folder. A rerun takes its scene for the one in the folder where it was made."""
    with tarfile.open(Path(__file__).parent / "released" / "0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    compare = provenance.change_from_finished

    def moved(old, new):
        files = old["identity"]["files"]
        files = {name.replace(MADE_IN, str(Path.cwd())): files[name] for name in files}
        return compare(old | {"identity": old["identity"] | {"files": files}}, new)

    monkeypatch.setattr(provenance, "change_from_finished", moved)


def detect(name):
    return main(["detect", "scenes/shore.tif", name, f"--zarr-format={OUTPUTS[name]}"])


@pytest.mark.parametrize("name", OUTPUTS)
def test_it_opens_whole_and_is_skipped(tmp_path, capsys, name):
    assert status(name, deep=True)[1].endswith("complete, 64 x 96 pixels, 68 of them edges")
    found = layers(name)
    assert list(found) == ["edges", "strength", "direction", "offset"]
    assert np.sum(found["edges"] == 255) == 40 * 36
    assert (found["edges"][:, 38:42] == 1).any(axis=1).all()
    assert saredge.lines(name, "new.gpkg", min_length=20) == 1
    assert pyogrio.read_info("new.gpkg")["total_bounds"][::2] == pytest.approx(
        [500_400] * 2, abs=10
    )
    before = files_of(tmp_path / name)
    assert detect(name) == 0
    assert "already complete" in capsys.readouterr().out
    assert files_of(tmp_path / name) == before


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_changed_input_is_refused(capsys, name):
    os.utime("scenes/shore.tif")
    assert detect(name) == 2
    assert "shore.tif was rewritten" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "code", "text"),
    [
        ("--evidence=facet", 0, "already complete"),
        ("--layers=edges,strength,direction,offset", 0, "already complete"),
        ("--evidence=learned", 2, 'evidence was "facet", now "learned"'),
        ("--layers=edges", 2, "layers was"),
        ("--sensitivity=2", 2, "sensitivity was 1.0, now 2.0"),
    ],
)
def test_a_setting_that_is_named_must_agree(capsys, flag, code, text):
    assert main(["detect", "scenes/shore.tif", "v2.zarr", flag]) == code
    assert text in "".join(capsys.readouterr())


def test_facets_chosen_in_this_release_do_not_pass_for_the_default(capsys):
    assert main(["detect", "scenes/shore.tif", "new.zarr", "--evidence=facet"]) == 0
    assert main(["detect", "scenes/shore.tif", "new.zarr"]) == 2
    assert 'evidence was "facet", now "learned"' in capsys.readouterr().err


def test_a_job_goes_on_with_a_new_scene(tmp_path):
    before = files_of(tmp_path / "out")
    shutil.copy("scenes/shore.tif", "scenes/later.tif")
    assert main(["run", "job.toml"]) == 0
    assert before.items() <= files_of(tmp_path / "out").items()
    assert pyogrio.read_info("out/later.gpkg")["features"]


def test_a_finished_job_is_skipped(tmp_path):
    before = files_of(tmp_path / "out")
    assert main(["run", "job.toml"]) == 0
    assert files_of(tmp_path / "out") == before
    assert pyogrio.read_info("out/shore.gpkg")["features"] == 2


@pytest.mark.parametrize(
    ("name", "harm", "pattern", "cause"),
    [
        ("v2.zarr", os.remove, "edges/0.0", "edges/0.0 is missing"),
        ("v2.zarr", os.remove, "offset/0.1", "offset/0.1 is missing"),
        ("v2.zarr", os.remove, "*/1.0", "with 1024 pixels"),
        ("v2.zarr", os.remove, "x/0", "array x is missing"),
        ("v3.zarr", cut, "strength/c/0/1", "cut short"),
        ("cog.tif", lambda file: cut(file, 0.9), None, "cut short"),
    ],
)
def test_damage_is_found_and_mended(tmp_path, name, harm, pattern, cause):
    output = tmp_path / name
    for file in list(output.glob(pattern)) if pattern else [output]:
        harm(file)
    assert_refused(output, tmp_path, cause)
    assert detect(name) == 0
    assert status(name, deep=True)[1].endswith("of them edges")
    assert np.sum(layers(name)["edges"] == 255) == 40 * 36


def test_edits_beside_the_damage_are_not_replaced(tmp_path):

    zarr.open_array("v2.zarr/edges")[:32, 32:64] = 0
    assert "edited since" in status("v2.zarr")[1]
    (tmp_path / "v2.zarr/strength/0.0").unlink()
    before = files_of(tmp_path / "v2.zarr")
    assert detect("v2.zarr") == 2
    assert files_of(tmp_path / "v2.zarr") == before
