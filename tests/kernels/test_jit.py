"""Machine code on disk is used only by the source and the processor that it was made for."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from saredge_kernels import jit

IMPORTS = {
    "by_name": ("from maths.inner.constants import GAIN", "GAIN"),
    "by_module": ("from maths.inner import constants", "constants.GAIN"),
    "relative": ("from .inner.constants import GAIN", "GAIN"),
    "dotted": ("import maths.inner.constants", "maths.inner.constants.GAIN"),
}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "maths" / "inner").mkdir(parents=True)
    for folder in ("maths", "maths/inner"):
        (tmp_path / folder / "__init__.py").write_text('"""Kernels."""\n')
    (tmp_path / "maths/inner/constants.py").write_text("GAIN = 2\n")
    for name, (statement, gain) in IMPORTS.items():
        source = f"from saredge_kernels.jit import kernel\n{statement}\n"
        source += f"@kernel\ndef scaled(x):\n    return x * {gain}\n"
        (tmp_path / "maths" / f"{name}.py").write_text(source)
    return tmp_path


def run_kernels(folder, **variables):
    script = "".join(f"import maths.{n}; print(maths.{n}.scaled(5)); " for n in IMPORTS)
    variables |= {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    variables["PYTHONPATH"] = str(Path(jit.__file__).parents[1])
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, env=os.environ | variables).split()


def test_a_change_in_an_imported_module_reaches_a_cached_kernel(package):
    assert run_kernels(package) == [b"10"] * 4
    (package / "maths/inner/constants.py").write_text("GAIN = 3\n")
    assert run_kernels(package) == [b"15"] * 4


def test_two_kinds_of_processor_share_no_cache_file(package):
    def indexes():
        return len(list(package.rglob("*.nbi")))

    run_kernels(package)
    run_kernels(package)
    assert indexes() == len(IMPORTS)
    assert run_kernels(package, NUMBA_CPU_NAME="generic") == [b"10"] * 4
    assert indexes() == 2 * len(IMPORTS)
