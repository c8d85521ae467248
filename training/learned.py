"""Train the network of the learned evidence, on one CPU core, and write it as ONNX.

    python -m training.learned DATA/ground pipeline/saredge/detectors/context/learned.onnx

It needs the `train` extra. Every option of the packaged weights is in `Recipe`.
"""

import time
from argparse import ArgumentParser
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from saredge.core.geometry import Shape
from saredge.detectors.context.network import load
from training.examples import Example, Teacher, cropped, example
from training.export import export, restore
from training.learner import Learner
from training.network import LEVELS, Network
from training.simulation import country, survey
from training.simulation.ground import Ground
from training.simulation.survey import Surveyed

START = Path(__file__).with_name("start.onnx")
"""The first weights, and the teacher. They have seen simulated scenes only."""


class Lesson(NamedTuple):
    """One kind of scene."""

    draw: Callable[[Shape, Generator, Ground], Surveyed]
    crops: int
    """How many of a batch are of this kind."""
    trust: float = 0.0
    """The teacher's share in the targets. Its answers are less noisy than the truth."""


@dataclass(frozen=True)
class Recipe:
    """Every option of a training run."""

    seed: int = 0
    steps: int = 11_500
    rate: float = 2e-4
    warm_up: int = 100
    cool_down: int = 6000
    """The rate rises over the first steps, and falls to 0 over this many of the last."""
    scene: int = 256
    crop: int = 192
    uses: int = 16
    """Crops taken for each scene that is simulated."""
    shelf: tuple[int, int] = 40, 400
    """For each crop of a batch: the scenes simulated before the first step, and the most kept."""
    lessons: tuple[Lesson, ...] = (
        Lesson(lambda shape, rng, _: survey.plain_scene(shape, rng), 6, trust=0.8),
        Lesson(lambda shape, rng, _: survey.familiar_scene(shape, rng), 1, trust=0.5),
        Lesson(lambda shape, rng, _: survey.drawn_scene(shape, rng), 1),
        Lesson(country.shore_scene, 4),
        Lesson(country.farm_scene, 2),
        Lesson(country.mean_scene, 1),
        Lesson(country.processed_scene, 3),
    )


def batches(recipe: Recipe, ground: Ground, teacher: Teacher) -> Iterator[Example]:
    """Endless batches. Simulating costs more than learning, so each scene is cropped many times."""
    streams = [
        _examples(lesson, recipe, ground, teacher, np.random.default_rng([recipe.seed, index]))
        for index, lesson in enumerate(recipe.lessons)
    ]
    while True:
        drawn = [one for stream in streams for one in next(stream)]
        yield Example(*map(np.stack, zip(*drawn, strict=True)))


def _examples(
    lesson: Lesson, recipe: Recipe, ground: Ground, teacher: Teacher, rng: Generator
) -> Iterator[list[Example]]:
    first, most = (lesson.crops * count for count in recipe.shelf)
    shelf: deque[Surveyed] = deque(maxlen=most)
    owed = first * recipe.uses
    while True:
        while owed > 0:
            shelf.append(lesson.draw((recipe.scene, recipe.scene), rng, ground))
            owed -= recipe.uses
        chosen = rng.integers(len(shelf), size=lesson.crops)
        yield [example(cropped(shelf[k], recipe.crop, rng), teacher, lesson.trust) for k in chosen]
        owed += lesson.crops


def train(recipe: Recipe, ground: Ground) -> Iterator[Network]:
    """Yield the network after each step."""
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    network = Network(LEVELS)
    restore(network, START)
    learner, stream = Learner(network), batches(recipe, ground, load(START.read_bytes()))
    for step in range(1, recipe.steps + 1):
        share = min(step / recipe.warm_up, 1, (recipe.steps - step) / recipe.cool_down)
        learner.step(next(stream), recipe.rate * share)
        yield network


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("ground", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=Recipe.steps)
    options = parser.parse_args()
    recipe = replace(Recipe(), steps=options.steps)
    for step, network in enumerate(train(recipe, Ground.read(options.ground)), 1):
        if step % 1000 == 0 or step == recipe.steps:
            export(network, options.output)
            print(f"step {step} of {recipe.steps}, {time.process_time():.0f} s", flush=True)


if __name__ == "__main__":
    main()
