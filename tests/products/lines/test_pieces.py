"""Lines that cross many strips."""

import tracemalloc

import numpy as np

from tests.products.lines.maps import lines_of


def test_long_lines_take_under_a_byte_for_each_pixel_until_they_end(tmp_path, monkeypatch):
    monkeypatch.setattr("saredge.products.lines.pieces._BATCH", 1000)

    def peak(rows):
        mask = np.zeros((rows, 256), bool)
        mask[:, 2::4] = True
        tracemalloc.start()
        try:
            lines, fields = lines_of(mask, tmp_path, tile=256, workers=1)
            assert len(lines) == 64 and (fields["length_px"] == rows - 1).all()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(512)  # loads the kernels
    assert peak(8192) - peak(2048) < 64 * (8192 - 2048)
