"""The edge detectors. Each is calibrated on a scene's samples, and then works a tile at a time.

In reading order: `gradient`, `context`, `relaxation`, `operators`, `steps`.
"""

from collections.abc import Callable

from saredge.core.detector import Detector
from saredge.core.sampling import Samples
from saredge.detectors import steps
from saredge.detectors.context.detector import build as build_context
from saredge.detectors.operators.kirsch import Kirsch
from saredge.detectors.operators.nevatia import Nevatia
from saredge.detectors.operators.ratio import Ratio
from saredge.detectors.operators.sobel import Sobel
from saredge.detectors.operators.zero_crossing import ZeroCrossing
from saredge.detectors.relaxation.detector import build as build_relaxation
from saredge.settings import Settings

METHODS: dict[str, Callable[[Settings, Samples], Detector]] = {
    "context": build_context,
    "relaxation": build_relaxation,
    "zero-crossing": ZeroCrossing.build,
    "ratio": Ratio.build,
    "sobel": Sobel.build,
    "kirsch": Kirsch.build,
    "nevatia": Nevatia.build,
}


def build(settings: Settings, samples: Samples) -> Detector:
    """Calibrate the chosen method on a scene."""
    return steps.build(METHODS[settings.method], settings, samples)
