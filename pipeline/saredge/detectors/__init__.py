"""The edge detectors. Each is calibrated on a scene's samples, and then works a tile at a time.

In reading order: `gradient`, `context`, `relaxation`, `operators`, `steps`.
"""

from collections.abc import Callable

from saredge.core.detector import Detector
from saredge.core.sampling import Samples
from saredge.detectors import steps
from saredge.detectors.context import detector as context
from saredge.detectors.operators.kirsch import Kirsch
from saredge.detectors.operators.nevatia import Nevatia
from saredge.detectors.operators.ratio import Ratio
from saredge.detectors.operators.sobel import Sobel
from saredge.detectors.operators.zero_crossing import ZeroCrossing
from saredge.detectors.relaxation import detector as relaxation
from saredge.settings import Settings

METHODS: dict[str, Callable[[Settings, Samples], Detector]] = {
    "context": context.build,
    "relaxation": relaxation.build,
    "zero-crossing": ZeroCrossing.build,
    "ratio": Ratio.build,
    "sobel": Sobel.build,
    "kirsch": Kirsch.build,
    "nevatia": Nevatia.build,
}


def build(settings: Settings, samples: Samples) -> Detector:
    """Calibrate the chosen method on a scene."""
    return steps.build(METHODS[settings.method], settings, samples)
