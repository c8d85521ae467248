"""The byte codes of the layers, which kernels write and readers decode."""

NODATA = 255
STRENGTH_STEPS = 254
"""The code of strength 1. An edge has strength 0.5 or more, and no other pixel does."""
DIRECTION_STEPS = 240
"""Codes in a full turn."""
OFFSET_STEPS = 100
"""Codes in one pixel."""
OFFSET_ZERO = 127
"""The code of offset 0."""
