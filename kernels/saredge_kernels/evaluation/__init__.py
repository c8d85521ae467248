"""Measures of an edge map's quality.

In reading order: `matching`, `slopes`, `coherence`, `perceptron`.
"""
