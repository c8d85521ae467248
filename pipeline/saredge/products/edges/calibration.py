"""Fixes everything scene-wide before the first tile runs."""

from saredge import detectors
from saredge.core.detector import Detector
from saredge.core.sampling import Samples
from saredge.core.scene import Scene
from saredge.settings import Settings


def calibrate(scene: Scene, settings: Settings) -> Detector:
    """The detector that the settings name, calibrated on the scene's sample windows."""
    if settings.tune:
        from saredge.products.edges.tuning import tune

        return tune(settings, scene)
    return detectors.build(settings, Samples(scene))
