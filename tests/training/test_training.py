"""The training code runs, where its extra is installed, and its targets are right."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest
import rasterio

import training
from saredge.detectors.context.network import WEIGHTS, load, network
from saredge_kernels.context.network_output import AXIS, NEAR, SIDE
from tests.scenes import flat, step
from training.examples import cropped, example
from training.simulation import country
from training.simulation.ground import Ground
from training.simulation.survey import plain_scene


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    """Simulated stand-ins for the real ground, read from files of its kinds."""
    folder = tmp_path_factory.mktemp("ground")
    rasters = {
        "averaged-land": flat((64, 64), 100),
        "averaged-shore": step((64, 64), 100, db=-12),
        "chip-0": 10 * np.log10(flat((64, 64))) - 20,
        "scene-0": 80 * np.sqrt(flat((64, 64))),
    }
    layout = {"count": 1, "dtype": "float32", "transform": rasterio.Affine(10, 0, 0, 0, -10, 0)}
    for name, values in rasters.items():
        with rasterio.open(folder / f"{name}.tif", "w", width=64, height=64, **layout) as raster:
            raster.write(values, 1)
    return Ground.read(folder)


@pytest.mark.parametrize("kind", ["shore", "mean", "farm", "processed"])
def test_every_kind_of_scene_gives_finite_targets(ground, kind):
    for seed in range(25):
        scene = getattr(country, f"{kind}_scene")((64, 64), np.random.default_rng(seed), ground)
        assert np.nanmin(scene.image) > 0
        assert all(np.isfinite(part).all() for part in example(scene, network(), 0))


def test_the_truth_and_the_teacher_agree_in_every_orientation():
    rng = np.random.default_rng(0)
    scene = plain_scene((128, 128), rng)
    for _ in range(12):
        crop = cropped(scene, 96, rng)
        true, told = (example(crop, network(), trust).targets for trust in (0, 1))
        sure = np.tile((true[..., NEAR:AXIS] > 0.9) & (told[..., NEAR:AXIS] > 0.8), 2)
        for part in np.s_[..., AXIS:SIDE], np.s_[..., SIDE:]:
            assert np.corrcoef(true[part][sure], told[part][sure])[0, 1] > 0.9
        assert np.corrcoef(true[..., :NEAR].ravel(), told[..., :NEAR].ravel())[0, 1] > 0.5


def test_a_seed_fixes_the_weights_and_training_lowers_the_loss(ground, tmp_path):
    pytest.importorskip("torch"), pytest.importorskip("onnx")
    from training import export, learned, learner

    lesson = learned.Lesson(lambda shape, *_: plain_scene(shape, np.random.default_rng(0)), 4)
    recipe = learned.Recipe(0, 12, 1e-3, 1, 4, 64, 64, shelf=(1, 1), lessons=(lesson,))
    batch = next(learned.batches(recipe, ground, network()))
    for name in "ab":
        losses = [learner.loss(last := each, batch) for each in learned.train(recipe, ground)]
        export.export(last, tmp_path / name)
    assert losses[-1] < losses[0]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert load((tmp_path / "a").read_bytes())(batch.codes[0]).shape[:2] == (16, 16)


def test_the_packaged_network_has_seven_bit_weights_and_3800_multiplications_a_pixel():
    onnx = pytest.importorskip("onnx")
    graph = onnx.load_from_string(WEIGHTS.read_bytes()).graph
    held = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    cell, products = 2, 0.0
    for node in graph.node:
        if node.op_type == "QLinearConv":
            weights, sizes = held[node.input[3]], {a.name: a.ints for a in node.attribute}
            cell *= sizes["strides"][0]
            products += weights.size / cell**2
            assert np.abs(weights).max() <= 63  # or AVX2 would saturate where VNNI does not
        elif node.op_type == "QLinearAdd":
            cell //= 2
    assert 3000 < products <= 3800


def test_every_module_imports():
    pytest.importorskip("torch"), pytest.importorskip("onnx")
    for module in pkgutil.walk_packages(training.__path__, "training."):
        import_module(module.name)
