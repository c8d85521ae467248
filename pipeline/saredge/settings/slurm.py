"""The workers that a job file asks SLURM for."""

from datetime import time
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from saredge.settings.base import Group, OneOrMore


def _unquoted(value: Any) -> Any:
    """The text of an unquoted 02:00:00 or account 1234, which TOML reads as a time or a number."""
    return str(value) if type(value) in (int, time) else value


def _one_line(text: str) -> str:
    if not text.isprintable() or "\\" in text:
        raise ValueError("must be one line without backslashes, to go into a job script")
    return text


def _size(text: str) -> str:
    from dask.utils import parse_bytes

    try:
        if parse_bytes(text) >= 2**28:
            return text
    except ValueError:
        pass
    raise ValueError("must be 256 MiB or more, with its unit, as in '16 GiB'")


Line = Annotated[str, Field(min_length=1), BeforeValidator(_unquoted), AfterValidator(_one_line)]


class SlurmSettings(Group):
    """SLURM"""

    jobs: int = Field(1, ge=1, le=10_000, description="jobs to keep in the queue, each one worker")
    cores: int = Field(ge=1, le=1024, description="cores of each job")
    memory: Annotated[str, AfterValidator(_size)] = Field(description="memory of each job")
    walltime: Line = Field("01:00:00", description="time limit of each job")
    queue: Line | None = Field(None, description="the partition")
    account: Line | None = Field(None, description="the account to charge")
    name: Line = Field("saredge", description="the jobs' name")
    interface: Line | None = Field(
        None, description="the network on which driver and workers listen; by default loopback"
    )
    python: Line | None = Field(None, description="the workers' Python; by default the driver's")
    logs: Line = Field("logs", description="the folder for the workers' logs")
    directives: Annotated[tuple[Line, ...], OneOrMore] = Field(
        (), description="further options of sbatch"
    )
    prologue: Annotated[tuple[str, ...], OneOrMore] = Field(
        (), description="shell commands to run before each worker"
    )
