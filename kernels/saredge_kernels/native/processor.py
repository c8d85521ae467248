"""The host's processor: its name, its features, and its instruction that counts trailing zeros."""

from typing import Any

from llvmlite import binding
from numba.cpython.unsafe import numbers

NAME: str = binding.get_host_cpu_name()
FEATURES: dict[str, bool] = dict(sorted(binding.get_host_cpu_features().items()))
trailing_zeros: Any = numbers.trailing_zeros
