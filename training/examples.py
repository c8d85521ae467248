"""Simulated scenes as the network's inputs and targets."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from saredge_kernels.arrays import Bytes, Floats
from saredge_kernels.context.network_input import contrasts
from training.simulation.survey import Surveyed, decoy_scene, plain_scene, varied_scene

SIDE = 256
SHARES = {plain_scene: 0.36, varied_scene: 0.54, decoy_scene: 0.1}
DELIVERY = 16
"""Scenes that a worker simulates at a time."""


def targets(scene: Surveyed) -> Bytes:
    """For each block, the network's outputs as values from 0 to 1, then 4 weights of directions."""
    distance, angle = _cells(scene.distance), _cells(scene.angle)
    angle = np.take_along_axis(angle, distance.argmin(axis=-1)[..., None], axis=-1)[..., 0]
    ridge = np.exp(-0.5 * _blocks(scene.distance, 4) ** 2)
    near = np.clip(2.5 - distance, 0, 1).mean(axis=-1)
    directions = np.cos(2 * angle), np.sin(2 * angle), np.cos(angle), np.sin(angle)
    weight = np.exp(-0.25 * distance.min(axis=-1) ** 2) * (near > 0)
    planes = (_blocks(plane, 2) for plane in (near, *((d + 1) / 2 for d in directions), weight))
    return np.rint(255 * np.concatenate([ridge, *planes], axis=-1)).astype(np.uint8)


def _cells(plane: Floats) -> Floats:
    return _blocks(plane, 2)


def _blocks(plane: Floats, side: int) -> Floats:
    rows, columns = plane.shape[0] // side, plane.shape[1] // side
    return plane.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)


class Scenes(Dataset[tuple[Bytes, Bytes]]):
    """An endless series of examples, each fixed by the seed and its number."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __getitem__(self, index: int) -> tuple[Bytes, Bytes]:
        rng = np.random.default_rng([self.seed, index])
        scene = rng.choice(list(SHARES), p=list(SHARES.values()))((SIDE, SIDE), rng)
        return contrasts(scene.image), targets(scene)


class Stock:
    """The latest examples, kept on the training device, which learns faster than CPUs simulate."""

    def __init__(self, seed: int, capacity: int, workers: int, device: torch.device) -> None:
        scenes = Scenes(seed)
        first = scenes[0]  # compiles the kernels before the workers fork
        pinned = device.type == "cuda"
        loader = DataLoader(
            scenes, DELIVERY, sampler=range(2**40), num_workers=workers, pin_memory=pinned
        )
        self._deliveries: Iterator[list[Tensor]] = iter(loader)
        self._capacity, self._count = capacity // DELIVERY * DELIVERY, 0
        self._shelves = [
            torch.empty((self._capacity, *part.shape), dtype=torch.uint8, device=device)
            for part in first
        ]

    def refresh(self) -> None:
        """Replace the oldest examples with one delivery."""
        start = self._count % self._capacity
        for shelf, part in zip(self._shelves, next(self._deliveries), strict=True):
            shelf[start : start + DELIVERY].copy_(part, non_blocking=True)
        self._count += DELIVERY

    def draw(self, count: int) -> list[Tensor]:
        """Random inputs and targets, as bytes with the channels last."""
        stocked = min(self._count, self._capacity)
        chosen = torch.randint(stocked, (count,), device=self._shelves[0].device)
        return [shelf[chosen] for shelf in self._shelves]
