"""The kernels of the classical operators.

In reading order: `responses`, `linking`.
"""
