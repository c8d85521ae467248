"""The edge detectors. Each is calibrated on a scene's samples, and then works a tile at a time.

In reading order: `gradient`, `context`, `relaxation`, `operators`, `steps`.
"""

from pkgutil import resolve_name

from saredge.core.detector import Detector
from saredge.core.sampling import Samples
from saredge.detectors import steps
from saredge.settings import Settings

METHODS = {
    "context": "context.detector:build",
    "relaxation": "relaxation.detector:build",
    "zero-crossing": "operators.zero_crossing:ZeroCrossing.build",
    "ratio": "operators.ratio:Ratio.build",
    "sobel": "operators.sobel:Sobel.build",
    "kirsch": "operators.kirsch:Kirsch.build",
    "nevatia": "operators.nevatia:Nevatia.build",
}
"""Each method's `build(settings, samples)`. Only the one in use is imported, with its kernels."""


def build(settings: Settings, samples: Samples) -> Detector:
    """Calibrate the chosen method on a scene."""
    method = resolve_name(f"{__name__}.{METHODS[settings.method]}")
    return steps.build(method, settings, samples)
