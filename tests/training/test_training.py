"""The training code runs, where its extra is installed."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import training
from saredge.detectors.context import network
from saredge_kernels.context import network_input, network_output
from tests.scenes import step

pytestmark = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("onnx")), reason="the `train` extra is not installed"
)


def test_a_step_of_training_writes_a_network_that_the_detector_can_run(tmp_path, monkeypatch):
    weights, flags = tmp_path / "new.onnx", ["--steps=2", "--batch=1", "--stock=16", "--workers=0"]
    command = [sys.executable, "-m", "training.learned", weights, *flags]
    log = subprocess.check_output(command, cwd=Path(training.__file__).parents[1], text=True)
    assert 0 < float(log.split()[-1]) < 100  # the last loss
    monkeypatch.setattr(network, "WEIGHTS", weights)
    blocks = network.network.__wrapped__()(network_input.contrasts(step((64, 64))))
    assert blocks.shape[:2] == (16, 16)
    assert blocks[..., : network_output.CHANNELS].std(axis=(0, 1)).all()


def test_every_module_imports():
    for module in pkgutil.walk_packages(training.__path__, "training."):
        import_module(module.name)
