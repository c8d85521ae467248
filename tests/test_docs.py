"""The manual: its examples run, its links lead somewhere, and it lists every setting."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import rioxarray
import shapely
import xarray as xr

from saredge.cli import main
from saredge.cli.commands import COMMANDS
from saredge.settings.slurm import SlurmSettings
from saredge.simulation import fields
from tests.scenes import flat

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("examples"), fields((256, 256), rng=0)
    centres = 10 * np.arange(256) + 5.0
    grid = xr.DataArray(scene.image, {"y": 5_800_000 - centres, "x": 500_000 + centres})
    image = grid.rio.write_crs(32631).rio.write_transform()
    images = {"scene": scene.image, "vv": scene.image, "vh": scene.clean * flat(seed=1) / 5}
    for name, values in (images | {"truth": scene.truth.astype(np.uint8)}).items():
        image.copy(data=values).rio.to_raster(folder / f"{name}.tif")
    for name in "frames", "dated":
        (folder / name).mkdir()
    image[:, :160].rio.to_raster(folder / "frames" / "west.tif")
    (2 * image[:, 96:]).rio.to_raster(folder / "frames" / "east.tif")
    for date, name in ("20211107", "vv"), ("20211119", "vh"):
        shutil.copy(folder / f"{name}.tif", folder / "dated" / f"{date}.tif")
    image.to_dataset(name="backscatter").chunk(128).to_zarr(folder / "mosaic.zarr", zarr_format=2)
    area = rioxarray.open_rasterio(folder / "scene.tif")[:, :, :160].rio.transform_bounds(4326)
    (folder / "coast.geojson").write_text(shapely.to_geojson(shapely.box(*area)))
    return folder


def shell_words(line):
    """A command's words, with patterns expanded."""
    words = shlex.split(line, comments=True)
    found = (sorted(Path().glob(word)) if "*" in word else [word] for word in words)
    return [str(word) for matches in found for word in matches]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("saredge "):
                assert main(shell_words(line)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/\w+\.md)\)", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert sorted(ROOT / name for name in listed) == PAGES[2:]


def settings_row(name, field):
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    text = str(default).lower() if isinstance(default, bool) else default
    shown = "required" if field.is_required() else "" if default in (None, "") else f"`{text}`"
    return f"| `{name}` | {shown} | {field.description} |"


def test_the_settings_page_follows_the_models():
    groups = {SlurmSettings, *(group for command in COMMANDS.values() for group in command.groups)}
    tables = [[settings_row(*item) for item in group.model_fields.items()] for group in groups]
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    for rows in tables:
        assert "\n".join(rows) in page
    listed = {line for line in page.splitlines() if line.startswith("| `")}
    assert listed == {row for rows in tables for row in rows}
