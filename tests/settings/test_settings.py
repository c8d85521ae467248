"""One model behind flags and keywords."""

import subprocess
import sys

import numpy as np
import pytest

from saredge import InputError, Settings
from saredge.cli import COMMANDS, main


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sensitivty": 2}, "did you mean 'sensitivity'"),
        ({"scale": -1}, "scale = -1"),
        ({"scale": float("nan")}, "finite"),
        ({"method": "canny"}, "'context'"),
        ({"mask": np.ones((50, 50))}, "mask = <ndarray>: give a file"),
        ({"window": 5, "scale": 3}, "give one of them"),
        ({"context": False, "prior": 0.3}, "prior is a setting of the paths"),
        ({"units": "linear", "looks": 4}, "looks measures speckle"),
        ({"window": 6}, "try 7"),
        ({"layers": "edges,edges"}, "twice"),
        ({"layers": "label"}, "needs method 'relaxation'"),
        ({"relaxation": "dictionary"}, "needs method 'relaxation', not 'context'"),
        ({"method": "sobel", "evidence": "learned"}, "needs method 'context', not 'sobel'"),
    ],
)
def test_a_wrong_setting_gets_one_line_that_names_it(values, message):
    with pytest.raises(InputError, match=message) as caught:
        Settings.parse(values)
    assert "\n" not in str(caught.value)


def test_text_as_it_is_typed_gives_the_same_settings():
    typed = {"units": "dB", "layers": "Edges, strength", "scale": "3", "method": " RATIO"}
    exact = {"units": "db", "layers": ("edges", "strength"), "scale": 3.0, "method": "ratio"}
    assert Settings.parse(typed) == Settings.parse(exact)


def test_only_settings_that_can_change_a_result_are_decisive():
    assert Settings(tile=64, workers=2, run_in=0).decisive() == Settings().decisive()
    assert Settings(prior=0.3).decisive() != Settings().decisive()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: saredge {command}")


@pytest.mark.parametrize("words", [[], ["find"], ["detect", "a.tif", "b.zarr", "--scael", "3"]])
def test_a_wrong_command_line_gets_one_line_and_exit_code_2(words, capsys):
    assert main(words) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_help_loads_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "saredge", "detect", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pydantic" in imports
    assert "numpy" not in imports


@pytest.mark.parametrize(
    ("values", "evidence"),
    [
        ({}, "learned"),
        ({"scale": 4.8, "sensitivity": 2, "prior": 0.1, "tune": True}, "learned"),
        ({"scale": 1.5}, "facet"),
        ({"scale": 4}, "facet"),
        ({"looks": 4}, "facet"),
        ({"window": 5}, "cubic"),
        ({"window": 5, "evidence": "facet"}, "cubic"),
        ({"scale": 4, "looks": 4, "evidence": "learned"}, "learned"),
        ({"method": "sobel", "evidence": "facet"}, None),
    ],
)
def test_the_evidence_is_one_that_honours_the_other_settings(values, evidence):
    assert Settings.parse(values).decisive()["evidence"] == evidence
