"""The scripts in examples/."""

import runpy
from pathlib import Path

import numpy as np

import saredge

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_stac_catalogue_gives_water_by_date_and_a_map_of_fields(tmp_path, monkeypatch):
    def run(script, *arguments):
        monkeypatch.setattr("sys.argv", [script, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    monkeypatch.setenv("MPLBACKEND", "agg")
    radii = np.array(run("simulated_catalogue.py", tmp_path)["RADII"])
    made = run("water_and_fields.py", tmp_path / "catalog.json", tmp_path / "fields.png")
    np.testing.assert_allclose(made["hectares"], np.pi * radii**2 / 100, rtol=0.02)
    assert len(made["fields"]) > 10
    assert made["fields"].crs == "EPSG:32631"
    np.testing.assert_allclose(made["fields"]["area"].sum(), 2560**2, rtol=0.01)
    assert (tmp_path / "fields.png").stat().st_size > 50_000
    assert "fused 2 bands" in saredge.detect(made["cube"].isel(time=0)).notes
