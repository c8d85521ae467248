"""Haralick and Lee's context detector, and its sources of evidence.

In reading order: `detector`, `sweeps`, `cubic`, `learned`, `network`, `grain`, `fusion`.
"""
