import json

import geopandas
import numpy as np
from geopandas.testing import assert_geodataframe_equal

import saredge
from saredge.products.lines import files
from tests.products.lines.maps import UTM, stroke, write_tif


def test_a_frame_holds_what_the_file_does(tmp_path):
    edges = write_tif(tmp_path / "edges.tif", stroke(), **UTM)
    frame = saredge.lines(edges)
    assert saredge.lines(edges, tmp_path / "lines.gpkg") == len(frame) == 1
    assert_geodataframe_equal(frame, geopandas.read_file(tmp_path / "lines.gpkg"))
    assert json.loads(frame.attrs["saredge"])["inputs"] == [str(edges)]


def test_no_lines_give_an_empty_frame_with_the_fields():
    frame = saredge.lines(np.zeros((20, 20), bool))
    assert frame.empty and {"length", "geometry"} <= set(frame.columns)


def test_the_layers_of_dates_become_one_with_a_date_field():
    rows = np.array([(0, b"", 7)], [("key", int), ("wkb", object), ("label", int)])
    layer = files.Layer("regions", "Polygon", ["label"], [rows])
    assert files.dated([(None, layer)]) is layer
    both = files.dated([("2020-01-01", layer), ("2020-01-13", layer)])
    found = np.concatenate(list(both.batches))[list(both.fields)]
    assert found.tolist() == [(7, "2020-01-01"), (7, "2020-01-13")]
