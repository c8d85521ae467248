"""Jobs of regions, of water and of stacks."""

import pyogrio
import xarray as xr

from tests.batch.jobs import report, run, states
from tests.products.rasters.cubes import chunk_times, dated_files


def job_file(folder, text):
    (folder / "job.toml").write_text(text)
    return folder / "job.toml"


def test_a_job_needs_no_edges(tmp_path):
    dated_files(tmp_path / "in", [4, 5])
    job = job_file(
        tmp_path,
        'inputs = "in/{name}-V*.tif"\n'
        '[regions]\noutput = "out/{name}.gpkg"\nmin_area = 50\n'
        '[water]\noutput = "out/{name}.tif"\nthreshold = -9\n'
        '[plot]\noutput = "out/{name}.png"\n',
    )
    assert run(job) == 0 and states(job) == {"20240104": "done", "20240105": "done"}
    assert len(pyogrio.read_dataframe(tmp_path / "out" / "20240105.gpkg")) == 2
    assert list(report(job)["scenes"][0]["outputs"]) == ["regions", "water", "plot"]
    assert run(job) == 0 and set(states(job).values()) == {"skipped"}


def test_a_folder_of_dated_files_is_one_stack_that_grows(tmp_path):
    dated_files(tmp_path / "in", [1, 2])
    job = job_file(
        tmp_path,
        'inputs = "in/*"\noverwrite = true\n'
        '[detect]\noutput = "in/edges.zarr"\neach = "time"\n'
        '[lines]\noutput = "lines.gpkg"\n'
        '[evaluate]\noutput = "score.json"\ndate = 2024-01-02\n',
    )
    output = tmp_path / "in" / "edges.zarr"
    assert run(job) == 0 and states(job) == {"edges": "done"}
    before = chunk_times(output)
    dated_files(tmp_path / "in", [3])
    assert run(job) == 0 and report(job)["scenes"][0]["outputs"]["detect"]["dates"] == 3
    assert xr.open_zarr(output).sizes["time"] == 3
    assert before.items() <= chunk_times(output).items()
    assert pyogrio.read_dataframe(tmp_path / "lines.gpkg")["date"].nunique() == 3
    assert run(job) == 0 and states(job) == {"edges": "skipped"}


def test_lines_need_edges(tmp_path, capsys):
    text = 'inputs = "a.tif"\n[regions]\noutput = "a.zarr"\n[lines]\noutput = "a.gpkg"\n'
    assert run(job_file(tmp_path, text)) == 2
    assert "[lines] reads edges: add [detect]" in capsys.readouterr().err


def test_two_tables_cannot_share_an_output(tmp_path, capsys):
    dated_files(tmp_path / "in", [4])
    job = job_file(
        tmp_path,
        'inputs = "in/{name}-V*.tif"\noverwrite = true\n'
        '[regions]\noutput = "out/{name}.gpkg"\n[water]\noutput = "./out/{name}.gpkg"\n',
    )
    assert run(job) == 2 and not (tmp_path / "out").exists()
    assert "[regions] and [water] both write" in capsys.readouterr().err
