"""The trained network, on ONNX Runtime. It works in integers, so no tiling can change a bit."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from saredge_kernels.arrays import Bytes

WEIGHTS = files("saredge.detectors.context") / "learned.onnx"


@dataclass(frozen=True)
class Network:
    """Turns the bytes of `network_input` into those of `network_output`, from any thread."""

    session: Any
    grid: int
    """An input must start and end on multiples of this many pixels."""
    reach: int
    digest: str

    def __call__(self, contrasts: Bytes) -> Bytes:
        blocks: Bytes = self.session.run(None, {"contrasts": contrasts[None]})[0][0]
        return blocks


@cache
def network() -> Network:
    """This process's one copy of the packaged network."""
    return load(WEIGHTS.read_bytes())


def load(weights: bytes) -> Network:
    """A network that starts no threads: tiles are what runs in parallel."""
    # The official builds report their use to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    facts = session.get_modelmeta().custom_metadata_map
    digest = hashlib.sha256(weights).hexdigest()[:12]
    return Network(session, int(facts["grid"]), int(facts["reach"]), digest)
