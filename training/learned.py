"""Train the network of the learned evidence on simulated scenes, and write it as ONNX.

    python -m training.learned pipeline/saredge/detectors/learned.onnx

It needs the `train` extra. The defaults want a GPU with 50 GB and 16 cores to simulate scenes.
"""

import os
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch

from training.examples import DELIVERY, Stock
from training.export import export
from training.learner import Learner
from training.network import Level, Network

LEVELS = Level(32, (3,), (3,)), Level(48, (3, 3), (3, 3)), Level(80, (3, 3, 3))
"""3,800 multiplications a pixel: what twice Canny's speed allows on a processor without VNNI."""
RATE = 0.005
WARM_UP = 200
STEPS_TO_A_DELIVERY = 16
FIRST_SHARE = 0.02
"""Of the stock, the share that is simulated before the first step."""


def train(options: Namespace) -> Network:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(options.seed)
    stock = Stock(options.seed, options.stock, options.workers, device)
    for _ in range(int(FIRST_SHARE * options.stock / DELIVERY) + 1):
        stock.refresh()
    learner = Learner(Network(LEVELS).to(device), stock.draw(options.batch))
    start = time.monotonic()
    for step in range(1, options.steps + 1):
        if step % STEPS_TO_A_DELIVERY == 0:
            stock.refresh()
        for held, drawn in zip(learner.batch, stock.draw(options.batch), strict=True):
            held.copy_(drawn)
        learner.rate.fill_(RATE * min(step / WARM_UP, 1 - step / options.steps))
        learner.step()
        if step % max(options.steps // 40, 1) == 0:
            loss = learner.loss.sum().item()
            print(f"step {step}, {time.monotonic() - start:.0f} s: loss {loss:.4f}", flush=True)
    return learner.network


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=210_000)
    parser.add_argument("--batch", type=int, default=64, help="scenes in a step")
    parser.add_argument("--stock", type=int, default=150_000, help="scenes kept, 0.3 MB each")
    parser.add_argument("--workers", type=int, default=(os.cpu_count() or 1) - 1)
    options = parser.parse_args()
    export(train(options), options.output)


if __name__ == "__main__":
    main()
