"""The only users of llvmlite and of Numba's internals.

In reading order: `processor`, `lanes`.
"""
