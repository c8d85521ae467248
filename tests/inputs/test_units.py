"""Units that only the speckle can tell."""

import numpy as np
import pytest

import saredge
from saredge.inputs.image import open_image
from tests.scenes import flat, step


def decoder_of(values, **settings):
    return open_image(values, saredge.Settings(**settings)).scene.bands[0].radiometry


@pytest.mark.parametrize("units", [None, "intensity"])
@pytest.mark.parametrize("noise", [0.003, 30])
@pytest.mark.parametrize("looks", [1, 4, 10])
def test_open_sea_with_its_noise_subtracted_is_intensity(looks, noise, units):
    assert decoder_of(noise * (1.1 * flat(looks=looks) - 1), units=units).units == "intensity"


@pytest.mark.parametrize("looks", [1, 4, 10])
def test_hundredths_of_a_db_are_read_as_such(looks):
    decoder = decoder_of(np.rint(1000 * np.log10(step(looks=looks)) + 5000).astype(np.uint16))
    assert (decoder.units, decoder.scale) == ("db", pytest.approx(0.01))


@pytest.mark.parametrize("span", [30, 50])
@pytest.mark.parametrize("looks", [1, 4])
def test_db_stretched_to_bytes_get_nearly_their_own_scale(looks, span):
    decibels = 10 * np.log10(step(looks=looks))
    decoder = decoder_of((200 + 255 * (decibels - 6) / span).clip(1, 255).astype(np.uint8))
    assert (decoder.units, decoder.scale) == ("db", pytest.approx(span / 255, rel=0.2))


@pytest.mark.parametrize("correlation", [0, 0.7])
@pytest.mark.parametrize("looks", [1, 4, 100])
def test_counts_of_amplitude_stay_amplitude(looks, correlation):
    counts = np.rint(300 * np.sqrt(flat((256, 256), looks, (correlation, correlation))))
    assert decoder_of(counts.astype(np.uint16)).units == "amplitude"
