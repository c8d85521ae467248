"""The layout of the network's output: bytes for each block of 4×4 pixels."""

STEPS = 16
"""Codes in one unit of a logit."""
ZERO = 160
"""The code of logit 0."""

RIDGE = 0
"""16 logits, one a pixel, row by row, of exp(−d²/2), where d is the distance to an edge."""
NEAR = 16
"""4 logits, one for each cell of 2×2 pixels, that an edge lies within two pixels."""
AXIS = 20
"""4 cosines, then 4 sines, of twice the angle of the edge's normal."""
SIDE = 28
"""4 cosines, then 4 sines, of the angle to the brighter side."""
CHANNELS = 36
UNIT = 4
"""The output that stands for a cosine of 1."""
