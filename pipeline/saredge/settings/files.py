"""Settings and jobs in TOML files."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from saredge.errors import InputError
from saredge.settings.cluster import is_scheduler_file

LARGEST_FILE = 2**20


def read_toml(path: str | Path) -> dict[str, Any]:
    """The file's tables, with keys spelled as keywords: `run-in` is `run_in`."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(f"{path} is over 1 MiB: give a TOML file of settings")
        return _as_keywords(tomllib.loads(content.decode("utf-8-sig")), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def read_config(path: str | Path, command: str = "detect") -> dict[str, Any]:
    """The settings in a `--config` file, to be parsed. A job file gives the command's table."""
    settings = read_toml(path)
    if "inputs" in settings and isinstance(table := settings.get(command), dict):
        settings = {key: value for key, value in table.items() if key != "output"}
    return anchored(settings, Path(path).expanduser().parent)


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings, with relative paths taken from the folder of the file that names them."""
    return {
        key: _anchored(value, folder) if _is_path(key, value) else value
        for key, value in settings.items()
    }


def expanded(path: str) -> str:
    """The path with the environment's values for $NAME, as in $SCRATCH/out."""
    if (text := os.path.expandvars(path)).startswith("$"):
        raise InputError(f"{text.partition('/')[0]} in {path} is not set in the environment")
    return text


def _anchored(path: str, folder: Path) -> str:
    return text if "://" in (text := expanded(path)) else str(folder / Path(text).expanduser())


def _is_path(key: str, value: Any) -> bool:
    if not isinstance(value, str) or not value:
        return False
    return key in ("mask", "report", "logs") or (key == "scheduler" and is_scheduler_file(value))


def _as_keywords(table: Mapping[str, Any], path: str | Path) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for key, value in table.items():
        keyword = key.replace("-", "_")
        if keyword in keywords:
            raise InputError(f"{path} sets {keyword} twice")
        keywords[keyword] = _as_keywords(value, path) if isinstance(value, dict) else value
    return keywords
