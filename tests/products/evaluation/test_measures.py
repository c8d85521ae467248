"""The paper's measures, against brute force and on maps whose answer is known."""

import numpy as np
import pytest
import xarray as xr

import saredge
from saredge.papers import images
from saredge.products.evaluation.report import paper_score
from tests.products.evaluation.oracle import Oracle

ROUNDING = 0.51 / 254


def as_result(edges, direction):
    layers = {"edges": edges.astype(np.uint8), "direction": np.where(edges == 1, direction, np.nan)}
    return xr.Dataset({name: (("y", "x"), values) for name, values in layers.items()})


def random_map(seed, density):
    """Directions wander about a random one, so that paths are long and have rivals."""
    rng, shape = np.random.default_rng(seed), (15, 17)
    edges = np.where(rng.random(shape) < 0.03, 255, rng.random(shape) < density)
    direction = np.rint(rng.normal(rng.uniform(0, 240), 30, shape)) % 240 * 1.5
    image = rng.normal(0.4 * np.arange(shape[1]), 1, shape).astype(np.float32)
    return edges, direction, np.where(edges == 255, np.float32(np.nan), image)


@pytest.mark.parametrize("window", [3, 5, 7, 9])
@pytest.mark.parametrize(("seed", "density"), list(enumerate([0.15, 0.4, 0.6, 0.8])))
def test_each_pixel_matches_the_oracle(window, seed, density):
    edges, direction, image = random_map([window, seed], density)
    settings = {"window": window, "location_depth": 1 + seed, "location_snr": 4, "units": "linear"}
    one, two = (
        saredge.evaluate(as_result(edges, direction), image, quality=True, thinness=t, **settings)
        for t in ("one-pixel", "two-pixel")
    )
    layers = one.quality.continuity, one.quality.thinness, two.quality.thinness
    ours = np.stack([*layers, one.quality.location], axis=-1)
    oracle = Oracle(edges, direction, image, window, 1 + seed, 4)
    pixels = list(zip(*np.nonzero(edges == 1), strict=True))
    chosen = []
    for pixel in pixels:
        allowed = np.array(list(oracle.measures(pixel)))
        chosen.append(allowed[abs(allowed - ours[pixel]).max(axis=1).argmin()])
    np.testing.assert_allclose(ours[edges == 1], chosen, atol=ROUNDING)
    means = one.continuity, one.thinness, two.thinness, one.location
    np.testing.assert_allclose(means, np.mean(chosen, axis=0), atol=1e-4)
    least, most = np.mean([oracle.kitchen_rosenfeld(pixel) for pixel in pixels], axis=0)
    assert least - 1e-5 <= one.kitchen_rosenfeld <= most + 1e-5
    assert np.isnan(ours[edges != 1]).all()


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_a_straight_line_is_perfect(degrees):
    rows, columns = np.mgrid[-15:16, -15:16]
    across = columns * np.cos(np.radians(degrees)) - rows * np.sin(np.radians(degrees))
    line = abs(across) < 0.1
    image = np.sign(across.round(3))
    for edges in as_result(line, degrees), line:
        result = saredge.evaluate(edges, image, units="linear")
        assert min(result.continuity, result.thinness, result.kitchen_rosenfeld) > 0.97
        assert result.location > 0.85  # a diagonal's ends have one side outside the image
    assert saredge.evaluate(line).continuity > 0.999


def test_two_pixel_thinness_forgives_an_ideal_step():
    edges = np.zeros((200, 20), bool)
    edges[:, 9:11] = True
    result = as_result(edges, 0)
    assert saredge.evaluate(result).thinness == pytest.approx(0.5, abs=0.01)
    assert not saredge.evaluate(result).usable
    assert saredge.evaluate(result, thinness="two-pixel").thinness == 1


def test_a_wider_window_sees_more_breaks():
    dashes = np.zeros((120, 40), bool)
    dashes[:, 20] = np.arange(120) % 12 > 0
    values = [saredge.evaluate(as_result(dashes, 0), window=n).continuity for n in (3, 5, 11, 13)]
    assert values == pytest.approx([9 / 11, 7 / 11, 1 / 11, 0], abs=0.05)


@pytest.mark.parametrize(
    ("thinness", "weight"), [(1, 0.2), (0.85, 0.2), (0.84, 0.25), (0.75, 0.25), (0.65, 0.3)]
)
def test_equation_60(thinness, weight):
    assert paper_score(0.5, thinness) == pytest.approx(weight * 0.5 + (1 - weight) * thinness)
    assert paper_score(1, 0.64) == 0


@pytest.mark.parametrize("pattern", [images.vertical_edge, images.rings])
def test_scores_rise_with_snr(pattern):
    """Sobel's operator, marking as many pixels at every level as there are true ones."""
    from scipy import ndimage

    def scores(image):
        size = np.hypot(ndimage.sobel(image, 0), ndimage.sobel(image, 1))
        edges = size > np.quantile(size, 1 - pattern().truth.mean())
        result = saredge.evaluate(edges, image, units="linear")
        return result.score, result.continuity, result.location

    means = [np.mean([*map(scores, pattern().noisy(25 / snr**0.5, 3))], 0) for snr in (1, 5, 50)]
    assert (np.diff(means, axis=0) > 0).all()
