"""`saredge run`: many scenes, each with its own outputs."""

import json
import re

import pyogrio
import pytest

from saredge.batch import steps
from tests.batch.jobs import SHAPE, layers, report, run, scene, states, versions
from tests.inputs.files import detect, write_tiff
from tests.scenes import step

RASTERS = 'inputs = "in/*.tif"\n[detect]\noutput = "out/{name}.zarr"\n'
LINES = '[lines]\noutput = "out/{name}.gpkg"\n'
SCORE = '[evaluate]\noutput = "out/{name}.json"\n'


@pytest.fixture
def job(tmp_path):
    """In a folder whose name would be a pattern, and that is not the current one."""
    folder = tmp_path / "côte d'été [1]"
    for seed, name in enumerate("ab"):
        scene(folder / "in" / f"{name}.tif", seed)
    (folder / "job.toml").write_text(RASTERS + LINES)
    return folder / "job.toml"


def test_each_scene_gets_what_the_single_commands_give(job, tmp_path):
    assert run(job) == 0
    assert detect(job.parent / "in" / "b.tif", tmp_path / "b.zarr") == 0
    assert (layers(job.parent / "out" / "b.zarr") == layers(tmp_path / "b.zarr")).all()
    outputs = report(job)["scenes"][1]["outputs"]
    assert outputs["detect"]["edge_pixels"] == (layers(tmp_path / "b.zarr")[0] == 1).sum()
    assert (
        outputs["lines"]["lines"] == pyogrio.read_info(outputs["lines"]["output"])["features"] > 0
    )


def test_a_rerun_does_only_what_is_new_missing_or_changed(job):
    out = job.parent / "out"
    run(job)
    before = versions(out)
    assert run(job) == 0 and versions(out) == before
    assert states(job) == {"a": "skipped", "b": "skipped"}
    scene(job.parent / "in" / "c.tif")
    (out / "b.gpkg").unlink()
    assert run(job) == 0 and states(job) == {"a": "skipped", "b": "done", "c": "done"}
    job.write_text(RASTERS + LINES + "min-length = 500")
    assert run(job) == 0 and pyogrio.read_info(out / "a.gpkg")["features"] == 0
    assert all(versions(out)[name] == before[name] for name in before if ".zarr/" in name)


def test_a_changed_scene_is_refused_until_overwrite_replaces_it_and_its_products(job):
    run(job)
    write_tiff(job.parent / "in" / "a.tif", step(SHAPE, db=0))
    assert run(job) == 1 and "the input changed" in report(job)["scenes"][0]["error"]
    assert run(job, "--overwrite") == 0 and states(job) == {"a": "done", "b": "skipped"}
    assert pyogrio.read_info(job.parent / "out" / "a.gpkg")["features"] == 0


def test_a_bad_scene_fails_alone_and_the_log_is_plain_lines(job, capsys):
    (job.parent / "in" / "a.tif").write_text("half a download")
    assert run(job) == 1
    assert states(job) == {"a": "failed", "b": "done"} and not report(job)["ok"]
    printed = capsys.readouterr()
    assert printed.out.startswith("2 scenes: 1 done, 1 failed")
    assert "a: failed: cannot open" in printed.err
    assert all(re.fullmatch(r"\d{4}-\S+ \[\d/2\] [^\r\x1b]+", s) for s in printed.err.splitlines())


def test_an_unforeseen_error_is_reported_without_secrets(job, monkeypatch, capsys):
    def fail(*_):
        raise KeyError("a-secret-of-ours")

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-secret-of-ours")
    monkeypatch.setitem(steps._MAKERS, "lines", fail)
    assert run(job) == 1
    assert [each["error"] for each in report(job)["scenes"]] == ["KeyError: '***'"] * 2
    assert "a-secret" not in capsys.readouterr().err


def test_an_interrupted_batch_says_what_is_pending(job, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setitem(steps._MAKERS, "lines", interrupt)
        assert run(job) == 1
    assert states(job) == {"a": "pending", "b": "pending"}
    assert run(job) == 0 and report(job)["scenes"][0]["outputs"]["detect"]["state"] == "skipped"


def test_files_that_share_a_name_are_fused_and_a_late_one_is_named(job):
    for name in ("x_vv", "x_vh", "y_vv"):
        scene(job.parent / "pairs" / f"{name}.tif")
    job.write_text(RASTERS.replace('"in/*.tif"', '["pairs/{name}_vv.tif", "pairs/{name}_vh.tif"]'))
    assert run(job) == 1
    whole, late = report(job)["scenes"]
    assert (whole["state"], len(whole["inputs"])) == ("done", 2)
    assert late["error"].endswith("y_vh.tif")


def test_outputs_beside_the_inputs_do_not_become_scenes(job):
    job.write_text(RASTERS.replace("out/{name}.zarr", "in/{name}.edges.tif"))
    assert run(job) == 0 and run(job) == 0
    assert states(job) == {"a": "skipped", "b": "skipped"}
    scene(job.parent / "in" / "field.edges.tif")
    assert run(job) == 0 and states(job)["field.edges"] == "done"


def test_paths_take_values_from_the_environment(job, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    job.write_text('report = "$SCRATCH/r.json"\n' + RASTERS.replace("out/", "${SCRATCH}/"))
    assert run(job) == 0
    assert {"a.zarr", "b.zarr", "r.json"} < {path.name for path in tmp_path.iterdir()}


def test_each_scene_is_scored_against_its_own_truth(job):
    for name, column in ("a", SHAPE[1] // 2), ("b", 20):
        truth = step(SHAPE).astype("u1") * 0
        truth[:, column] = 1
        write_tiff(job.parent / f"{name}.truth.tif", truth)
    job.write_text(RASTERS + SCORE + 'truth = "{name}.truth.tif"')
    assert run(job) == 0
    right, wrong = (json.loads((job.parent / "out" / f"{n}.json").read_text())["f"] for n in "ab")
    assert right > 0.8 and wrong < 0.1


def test_a_dry_run_writes_nothing(job, capsys):
    before = versions(job.parent)
    assert run(job, "--dry-run") == 0 and versions(job.parent) == before
    assert capsys.readouterr().out == "2 scenes: 2 planned\n"


def test_the_report_never_replaces_a_file_of_the_user(job):
    assert run(job, "--report", job) == 2
    assert job.read_text() == RASTERS + LINES and not (job.parent / "out").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RASTERS.replace("in/", "absent/"), "no file matches"),
        (RASTERS.replace("{name}", "all"), "2 scenes would share"),
        (RASTERS.replace("inputs", "input"), "did you mean 'inputs'"),
        (RASTERS + "metod = 'ratio'", "[detect] unknown setting 'metod'"),
        ("method = 'ratio'\n" + RASTERS, "method belongs under [detect]"),
        (RASTERS + "workers = 2", "workers is under [detect]"),
        ("plot = true\n" + RASTERS, "plot must be a table"),
        (RASTERS + LINES.replace("gpkg", "shp"), "[lines] needs an output that ends in .gpkg"),
        ('inputs = "in/*.tif"', "add [detect], [regions] or [water]"),
        (RASTERS.replace("{name}", "{stem}"), "only {name} is filled in"),
        (RASTERS.replace("out/", "$NOT_SET/"), "$NOT_SET in $NOT_SET/{name}.zarr is not set"),
        ("report = 'out/a.json'\n" + RASTERS + SCORE, "is also a scene's output"),
    ],
)
def test_a_faulty_job_is_refused_before_any_work(job, capsys, text, cause):
    job.write_text(text)
    assert run(job) == 2 and cause in capsys.readouterr().err
    assert not (job.parent / "out").exists()
