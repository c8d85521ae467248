"""Pictures of regions, water and vectors, their place on the map, and given axes."""

import geopandas
import numpy as np
import pytest
import rasterio
import rioxarray  # noqa: F401
import shapely
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from rasterio.control import GroundControlPoint

import saredge
from saredge.cli import main
from saredge.core.geometry import Box
from saredge.engine.pools.choice import open_pool
from saredge.engine.sources import Sources
from saredge.products.picture import features, outlines, overview
from saredge.products.picture.colours import LINES
from tests.products.lines.maps import UTM, stroke, write_tif
from tests.scenes import flat, step


@pytest.fixture
def ax():
    figure = Figure((6, 6), 100)
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def colour_at(ax, x, y):
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return tuple(np.asarray(ax.figure.canvas.buffer_rgba())[-1 - row, column, :3].tolist())


def scale_bar(ax):
    """Its text, and its length in the axes' units."""
    (bar,) = ax.artists
    return bar.txt_label.get_text(), bar.size_bar.get_children()[0].get_width()


def test_water_is_blue_and_its_shore_is_not_the_rim_of_nodata(ax):
    water = np.tile(np.float32(np.arange(60) < 30), (40, 1))
    water[15:25, 5:15] = np.nan
    assert saredge.plot(xr.Dataset({"water": (("y", "x"), water)}), ax=ax) is ax
    pixels = ax.images[0].get_array()[..., :3].astype(int)
    shore = (pixels == LINES["water"]).all(axis=2)
    assert shore[:, 29].all() and shore.sum() == 40
    assert pixels[5, 20, 2] > pixels[5, 20, 0] + 80 and np.ptp(pixels[5, 40]) == 0


def test_regions_have_borders_and_tints_of_their_own(ax):
    region = np.tile(np.uint32([1, 257, 70_000]).repeat(20), (40, 1))
    saredge.plot(xr.Dataset({"region": (("y", "x"), region)}), ax=ax)
    pixels = ax.images[0].get_array()[..., :3]
    borders = (pixels == LINES["region"]).all(axis=2)
    assert borders[:, [19, 39]].all() and borders.sum() == 80
    assert len(np.unique(pixels[~borders], axis=0)) == 3


def test_regions_are_reduced_alike_for_any_tiling(monkeypatch):
    region = np.random.default_rng(0).integers(0, 9, (10, 10), np.uint32).repeat(7, 0).repeat(9, 1)
    views = []
    for tile in (5, 16, 2048):
        monkeypatch.setattr(overview, "TILE", tile)
        with open_pool(saredge.Settings()) as pool:
            view = overview.reduce(
                Sources.of(None, {"region": region}), Box(3, 11, 66, 87), 11, pool
            )
        views.append((view.power, view.marks, view.tints))
    np.testing.assert_equal(views[:2], views[1:])


@pytest.mark.parametrize("size", [64, 1600])
def test_the_picture_is_cropped_to_the_valid_area_unless_a_window_is_given(tmp_path, size):
    image = np.full((640, 640), np.nan, np.float32)
    image[100:140, 200:260] = flat((40, 60))
    edges, output = np.pad(stroke(), ((100, 500), (200, 380))), tmp_path / "a.png"
    assert saredge.plot(edges, output, image, size=size).startswith("40 x 60 pixels;")
    assert saredge.plot(edges, output, image, window=(0, 0, 640, 640)).startswith("640 x 640")


def test_degrees_are_drawn_at_their_length_on_the_ground(tmp_path, ax):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-3, 0, 10, 0, -1e-3, 60.02)}
    saredge.plot(write_tif(tmp_path / "a.tif", stroke(), **place), ax=ax)
    assert ax.get_aspect() == pytest.approx(111_412 / 55_800, rel=1e-3)
    assert scale_bar(ax) == ("500 m", pytest.approx(500 / 55_800, rel=1e-3))


def test_a_rotated_grid_of_oblong_pixels_lies_on_the_map_with_north_up(tmp_path, ax):
    turned = UTM["transform"] @ rasterio.Affine.rotation(30) @ rasterio.Affine.scale(1, 2)
    saredge.plot(write_tif(tmp_path / "a.tif", stroke(), crs=UTM["crs"], transform=turned), ax=ax)
    assert ax.get_aspect() == 1 and not ax.yaxis_inverted()
    assert colour_at(ax, *turned @ (40.5, 10.5)) == pytest.approx(LINES["edges"], abs=20)
    assert np.ptp(colour_at(ax, *turned @ (40.5, 12.5))) == 0


def test_control_points_give_the_aspect_and_the_scale_of_pixels(tmp_path, ax):
    gcps = [GroundControlPoint(r, c, 5e5 + 30 * r, 10 * c) for r in (0, 40) for c in (0, 60)]
    saredge.plot(write_tif(tmp_path / "a.tif", stroke(), crs=UTM["crs"], gcps=gcps), ax=ax)
    assert ax.get_aspect() == pytest.approx(3, rel=1e-3)
    assert scale_bar(ax) == ("100 m", pytest.approx(10, rel=1e-3))


def test_pixels_of_unknown_size_get_no_scale_bar(ax):
    assert not saredge.plot(stroke(), ax=ax).artists


@pytest.mark.parametrize("name", ["lines.gpkg", "lines.geojson"])
def test_a_file_of_lines_is_drawn_over_its_recorded_input_while_that_is_there(tmp_path, name, ax):
    source = write_tif(tmp_path / "a.tif", step((64, 64), db=10), **UTM)
    edges, lines, picture = (str(tmp_path / each) for each in ("e.zarr", name, "a.png"))
    assert main(["detect", str(source), edges]) == main(["lines", edges, lines]) == 0
    saredge.plot(lines, ax=ax)
    assert ax.get_xlim() == (1000, 1640) and np.ptp(ax.images[0].get_array()[..., 0]) > 100
    (line,) = ax.collections[0].get_segments()
    assert line[:, 0] == pytest.approx(1320, abs=10)
    source.unlink()
    assert "no image" in saredge.plot(lines, picture)
    with Image.open(picture) as drawn:
        colours = np.asarray(drawn.convert("RGB")).astype(int)
    assert (colours[..., 0] - colours[..., 2] > 100).sum() > 1000


@pytest.mark.parametrize("most", [4, outlines.MOST_VERTICES])
def test_polygons_of_any_crs_keep_their_holes_however_many_they_are(
    tmp_path, monkeypatch, ax, most
):
    monkeypatch.setattr(outlines, "MOST_VERTICES", most)
    monkeypatch.setattr(features, "BATCH", 2)
    hole = shapely.box(1100, 4700, 1200, 4800).exterior
    ring = shapely.Polygon(shapely.box(1050, 4650, 1300, 4950).exterior, [hole])
    shapes = [ring, None, shapely.box(1400, 4650, 1500, 4750)]
    frame = geopandas.GeoDataFrame(geometry=shapes, crs=UTM["crs"]).to_crs(4326)
    saredge.plot(frame, image=write_tif(tmp_path / "a.tif", flat((40, 60)), **UTM), ax=ax)
    places = (1250, 4900), (1450, 4700), (1150, 4750), (1450, 4900)
    assert [np.ptp(colour_at(ax, *place)) > 0 for place in places] == [True, True, False, False]
    assert len(ax.collections) == (0 if most == 4 else 2)


def test_vectors_of_water_are_drawn_as_its_mask_is(tmp_path, ax):
    source = write_tif(tmp_path / "a.tif", step((128, 128), db=12), **UTM)
    water = saredge.water(source, output=tmp_path / "water.zarr")
    saredge.water(source, output=tmp_path / "water.gpkg")
    for result in (water, tmp_path / "water.gpkg", saredge.polygons(water)):
        saredge.plot(result, ax=ax)
        red, _, blue = colour_at(ax, 1300, 4400)
        assert blue > red + 80 and np.ptp(colour_at(ax, 2000, 4400)) == 0
        ax.clear()
    (shore,) = saredge.plot(saredge.lines(water), ax=ax).collections
    assert tuple(shore.get_color()[0, :3] * 255) == LINES["water"]


def test_a_result_is_laid_over_what_the_axes_already_show(ax):
    ax.imshow(np.full((40, 60, 3), (200, 0, 0), np.uint8), extent=(0, 60, 40, 0))
    ax.set_xlim(10, 50)
    saredge.plot(stroke(), ax=ax)
    assert ax.get_xlim() == (10, 50)
    assert [colour_at(ax, 20.5, y) for y in (10.5, 20.5)] == [LINES["edges"], (200, 0, 0)]


def test_features_follow_an_earlier_picture_and_a_raster_that_lies_elsewhere_is_refused(
    tmp_path, ax
):
    source = write_tif(tmp_path / "a.tif", stroke(), **UTM)
    saredge.plot(source, ax=ax)
    saredge.plot(saredge.lines(source).to_crs(4326), ax=ax)
    np.testing.assert_allclose(ax.collections[0].get_segments(), [[(1055, 4895), (1455, 4895)]])
    with pytest.raises(saredge.InputError, match="lies elsewhere"):
        saredge.plot(stroke(), ax=ax)


def test_no_features_give_an_empty_picture(tmp_path):
    saredge.lines(np.zeros((9, 9), bool), tmp_path / "a.gpkg")
    assert main(["plot", str(tmp_path / "a.gpkg"), str(tmp_path / "a.png")]) == 0


def test_bad_requests_are_refused(tmp_path, ax):
    (tmp_path / "text.gpkg").write_text("no package")
    lines, output = saredge.lines(stroke()), tmp_path / "a.png"
    for source, how, cause in [
        (tmp_path / "text.gpkg", {}, "cannot be read"),
        (tmp_path / "gone.geojson", {}, "is no file"),
        (lines, {"window": (0, 0, 9, 9)}, "pixels of an image"),
        (lines, {"ax": ax}, "not both"),
        (lines, {"ax": [ax, ax]}, "one Matplotlib Axes"),
    ]:
        with pytest.raises(saredge.InputError, match=cause):
            saredge.plot(source, output, **how)
    assert not output.exists()


@pytest.mark.parametrize("name", ["edges.zarr", "lines.gpkg", "lines.geojson"])
def test_one_date_of_a_stack_is_drawn_over_that_dates_image(tmp_path, capsys, ax, name):
    days = np.array(["2021-11-07", "2021-11-19"], "datetime64[ns]")
    coords = {"time": days, "y": 5000 - 10 * np.arange(64.0), "x": 1000 + 10 * np.arange(64.0)}
    cube = xr.DataArray([step((64, 64), db=10), step((64, 64), db=10).T], coords)
    cube.rio.write_crs(UTM["crs"]).to_dataset(name="vv").to_zarr(tmp_path / "a.zarr", zarr_format=2)
    edges, result = str(tmp_path / "edges.zarr"), str(tmp_path / name)
    assert main(["detect", str(tmp_path / "a.zarr"), edges, "--each", "time"]) == 0
    assert result == edges or main(["lines", edges, result]) == 0
    assert main(["plot", result, str(tmp_path / "a.png")]) == 2
    assert "--date 2021-11-07" in capsys.readouterr().err
    assert main(["plot", result, str(tmp_path / "a.png"), "--date", "2021-11-07"]) == 0
    saredge.plot(result, ax=ax, date="20211119")
    assert ax.get_title("left") == f"{name}, 2021-11-19"
    grey = ax.images[0].get_array()[..., 2]
    assert grey[40:].mean() > grey[:24].mean() + 50
    ax.figure.canvas.draw()
    colours = np.asarray(ax.figure.canvas.buffer_rgba()).astype(int)
    rows, columns = np.nonzero(colours[..., 0] - colours[..., 2] > 100)
    assert np.ptp(rows) < 100 and np.ptp(columns) > 300
