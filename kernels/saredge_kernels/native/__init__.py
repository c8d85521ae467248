"""The only users of llvmlite and of Numba's internals."""
