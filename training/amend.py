"""Teach trained weights the simulator's decoys on one CPU core, keeping what they know.

    python -m training.amend START.onnx OUTPUT.onnx

It needs the `train` extra. The decoys come with their truth. On ordinary scenes the target is what
the starting weights say, since so few true examples would only add noise.
"""

from argparse import ArgumentParser
from collections import deque
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from saredge_kernels.context.network_input import contrasts
from saredge_kernels.context.network_output import AXIS, CHANNELS, UNIT
from training.examples import SIDE, targets
from training.export import export, restore
from training.learned import LEVELS
from training.learner import Learner
from training.network import Network
from training.simulation.draws import chance
from training.simulation.survey import Surveyed, decoy_scene, plain_scene, varied_scene

KEPT, TAUGHT = 6, 2
"""Ordinary scenes and decoys in a batch."""
SHELF = 300
"""A step simulates one scene of each kind, and draws its batch from this many of the latest."""
RATE = 0.0004
WARM_UP = 20


class Course:
    """A learner that starts as a copy of its teacher."""

    def __init__(self, start: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self.rng, self.teacher = np.random.default_rng(seed), Network(LEVELS)
        restore(self.teacher, start)
        self.kept: deque[list[Tensor]] = deque(maxlen=SHELF)
        self.taught: deque[list[Tensor]] = deque(maxlen=SHELF)
        for _ in range(SHELF // 10):
            self._simulate()
        self.learner = Learner(deepcopy(self.teacher), self._batch(), decay=0)

    def advance(self, step: int, steps: int) -> None:
        self._simulate()
        self.learner.batch = self._batch()
        self.learner.rate.fill_(RATE * min(step / WARM_UP, 1 - step / steps))
        self.learner.step()

    def _simulate(self) -> None:
        self.taught.append(_example(decoy_scene((SIDE, SIDE), self.rng)))
        scene = (plain_scene if chance(0.35, self.rng) else varied_scene)((SIDE, SIDE), self.rng)
        inputs, wanted = _example(scene)
        if not np.isnan(scene.image).any():  # the rim of nodata is among the lessons
            with torch.no_grad():
                said = self.teacher(inputs[None])[0]
            wanted[..., :AXIS] = 255 * said[..., :AXIS].sigmoid()
            wanted[..., AXIS:CHANNELS] = 255 * (said[..., AXIS:] / UNIT + 1) / 2
        self.kept.append([inputs, wanted])

    def _batch(self) -> list[Tensor]:
        draws = (self.kept, KEPT), (self.taught, TAUGHT)
        return default_collate(
            [shelf[k] for shelf, count in draws for k in self.rng.integers(len(shelf), size=count)]
        )


def _example(scene: Surveyed) -> list[Tensor]:
    return [torch.from_numpy(contrasts(scene.image)), torch.from_numpy(targets(scene)).float()]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("start", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=5000)
    options = parser.parse_args()
    course = Course(options.start, options.seed)
    for step in range(1, options.steps + 1):
        course.advance(step, options.steps)
    export(course.learner.network, options.output)


if __name__ == "__main__":
    main()
