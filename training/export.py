"""Writes a trained network as an ONNX graph on bytes, with the channels last, and reads it."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from saredge_kernels.context import network_input
from training.network import STEPS, WEIGHT_CODES, Conv, Network, Stage


class _Graph:
    """Activations all have a step of 1, so that a sum of two is exact."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a tensor's name or a NumPy constant. Returns the output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def conv(self, x: str, layer: Conv, zero: int = 0) -> str:
        codes, step = (tensor.cpu().numpy() for tensor in layer.quantised())
        bias = np.rint(STEPS * layer.bias.detach().cpu().numpy() / step.ravel())
        y = self.node(
            "QLinearConv",
            self.node("Transpose", x, perm=[0, 3, 1, 2]),  # the runtime cancels these
            *_coding(zero),
            *(codes.astype(np.int8), step.ravel(), np.int8(0)),
            *_coding(layer.zero),
            bias.astype(np.int32),
            strides=layer.stride,
            pads=2 * layer.padding,
        )
        return self.node("Transpose", y, perm=[0, 2, 3, 1])

    def stage(self, x: str, stage: Stage, zero: int = 0) -> str:
        for index, layer in enumerate(stage.before):
            x = self.conv(x, layer, 0 if index else zero)
        if stage.coarser and stage.up:
            up = self.conv(self.stage(x, stage.coarser), stage.up)
            up = self.node("Reshape", up, np.int64([0, 0, 0, 2, -1]))
            up = self.node("Transpose", up, perm=[0, 1, 3, 2, 4])
            up = self.node("Reshape", up, self.node("Shape", x))
            terms = x, *_coding(0), up, *_coding(stage.up.zero)
            x = self.node("QLinearAdd", *terms, *_coding(0), domain="com.microsoft")
        for layer in stage.after:
            x = self.conv(x, layer)
        return x


def _coding(zero: int) -> tuple[np.float32, np.uint8]:
    return np.float32(1), np.uint8(zero)


def export(network: Network, path: Path) -> None:
    graph = _Graph()
    result = graph.conv(graph.stage("contrasts", network.body, network_input.ZERO), network.head)
    shape = [1, "rows", "columns", network_input.CHANNELS]
    body = helper.make_graph(
        graph.nodes,
        "saredge",
        [helper.make_tensor_value_info("contrasts", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info(result, TensorProto.UINT8, [1, None, None, None])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=8)
    helper.set_model_props(model, {"grid": str(network.grid), "reach": str(network.reach)})
    onnx.save(model, path)


def restore(network: Network, path: Path) -> None:
    """Give a network of the same levels the weights that `export` wrote.

    Each weight is placed at random among the values that round to its code. From the middle, a
    short training would move hardly any to the next.
    """
    graph = onnx.load(path).graph
    held = {
        tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer
    }
    nodes = (node for node in graph.node if node.op_type == "QLinearConv")
    layers = (module for module in network.modules() if isinstance(module, Conv))
    for node, layer in zip(nodes, layers, strict=True):
        codes, step, bias = (held[node.input[index]] for index in (3, 4, 8))
        scatter = (0.9 * torch.rand(codes.shape) - 0.45) * (codes.abs() < WEIGHT_CODES)
        layer.weight.data.copy_((codes + scatter) * step.view(-1, 1, 1, 1))
        layer.bias.data.copy_(bias * step / STEPS)
