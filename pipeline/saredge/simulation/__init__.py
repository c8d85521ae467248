"""Simulated SAR scenes with known boundaries, for the demo, tests, benchmarks and training.

In reading order: `noise`, `regions`, `scenes`.
"""

from saredge.simulation.noise import speckle
from saredge.simulation.scenes import Simulated, coast, fields

__all__ = ["Simulated", "coast", "fields", "speckle"]
