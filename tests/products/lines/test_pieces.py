"""Lines that cross many strips."""

import pickle

import numpy as np

from saredge.products.lines import trace
from saredge.products.lines.pieces import OpenLines
from tests.products.lines.maps import lines_of


def test_long_lines_take_under_a_byte_for_each_pixel_until_they_end(tmp_path, monkeypatch):
    held = []

    class Weighed(OpenLines):
        def add(self, nodes, bottom):
            held.append(len(pickle.dumps(vars(self))))
            return super().add(nodes, bottom)

    monkeypatch.setattr(trace, "OpenLines", Weighed)
    mask = np.zeros((4096, 256), bool)
    mask[:, 2::4] = True
    lines, fields = lines_of(mask, tmp_path, tile=256, workers=1)
    assert [len(line.coords) for line in lines] == [2] * 64
    assert (fields["length_px"] == 4095).all()
    assert len(held) == 16 and max(held) < mask.sum()
