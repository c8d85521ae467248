"""One output of the network for several bands or dates, any of which may be missing anywhere.

The bands' mean shows faint edges that they share, and places them best. A single band shows a
flood on one date, or an edge that two polarisations see with opposite signs. So the network runs
on the mean and on each band, and near each place the surest output prevails.
"""

from collections.abc import Iterable

import numpy as np

from saredge.core.geometry import Shape
from saredge.detectors.context.network import network
from saredge_kernels.arrays import Bytes, Flags, Floats
from saredge_kernels.context import network_input, network_output

REACH = network_output.SURENESS_REACH + network_input.LEVEL_SIDE
"""How much further the fused output looks than the network."""

_LOGITS = (np.arange(256) - network_output.ZERO) / network_output.STEPS
_BAND_WEIGHTS = np.exp(2 * _LOGITS).astype(np.float32)
_MEAN_WEIGHTS = np.exp(2 * np.maximum(_LOGITS, -1) - 1).astype(np.float32)
"""Weights are squared odds. The mean's are multiplied by the square of the number of bands, and
have a floor: among many bands, some are fairly sure of an edge by chance."""


def fused(bands: Iterable[tuple[Floats, float]], shape: Shape) -> Bytes:
    """The output for images of this shape, each with its gain as `contrasts` takes it.

    A band counts only where it has valid pixels, so an empty one changes no bit.
    """
    rows, columns = shape[0] // 4, shape[1] // 4
    outputs = np.zeros((rows, columns, network_output.CHANNELS + 4), np.float32)
    inputs = np.zeros((2 * rows, 2 * columns, 2, network_input.CHANNELS), np.float32)
    counts = np.zeros((rows, columns), np.float32)
    answers = 0
    for image, gain in bands:
        codes = network_input.contrasts(image, gain)
        if (present := _present(codes)).any():
            blocks, answers = network()(codes), answers + 1
            _add(outputs, blocks, _BAND_WEIGHTS, present.astype(np.float32))
            network_input.add_band(inputs, image, codes, bool(gain))
            counts += present
    if answers == 1:  # the mean is that band
        return blocks
    network_input.mean_contrasts(inputs, codes)
    blocks = network()(codes)
    _add(outputs, blocks, _MEAN_WEIGHTS, counts * counts)
    network_output.mean_output(outputs, counts > 1, blocks)
    return blocks


def _present(codes: Bytes) -> Flags:
    """The blocks of 4×4 pixels that hold a valid one."""
    cells = codes[..., network_input.VALID] > network_input.ZERO
    cells = cells[::2] | cells[1::2]
    return cells[:, ::2] | cells[:, 1::2]


def _add(sums: Floats, blocks: Bytes, by_sureness: Floats, by_block: Floats) -> None:
    weights = by_sureness[network_output.sureness(blocks)] * by_block.repeat(2, 0).repeat(2, 1)
    network_output.add_output(sums, blocks, weights)
