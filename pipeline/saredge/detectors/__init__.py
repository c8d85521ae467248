"""The methods. Each is one module, named after it, with a `build(settings, samples)` function."""

from importlib import import_module

from saredge.detectors.base import Detector
from saredge.sampling import Samples
from saredge.settings import Settings


def build(settings: Settings, samples: Samples) -> Detector:
    """Calibrate the chosen method on a scene."""
    method = import_module(f"{__name__}.{settings.method.replace('-', '_')}")
    detector: Detector = method.build(settings, samples)
    return detector
