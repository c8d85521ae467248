"""The `saredge` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> exit code`. It
imports the numeric stack inside `run`, so that help answers at once. `flags` makes flags from the
settings, and `signals` stops a run on request.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from saredge.cli.signals import interruptible
from saredge.engine.pools.allocator import tune_process
from saredge.errors import InputError, RunError
from saredge.storage.redaction import redact
from saredge.version import __version__

COMMANDS = {
    "detect": "find the edges of a SAR image or mosaic",
    "evaluate": "score an edge map, with or without ground truth",
    "lines": "turn an edge map into polylines",
    "plot": "draw edges over the backscatter",
    "run": "run a batch of scenes from a job file",
    "status": "say how far an output has got",
    "demo": "simulate a mosaic, find its edges and save a picture",
    "papers": "rerun the experiments of the two papers",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if it is done, 2 for wrong input or settings, 1 if it failed."""
    if argv is None:
        tune_process()
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = _parser(words).parse_args(words)
        with interruptible():
            return int(arguments.run(arguments))
    except InputError as error:
        return _fail(error, 2)
    except (RunError, OSError) as error:
        return _fail(error, 1)
    except MemoryError as error:
        return _fail(f"out of memory: {str(error) or 'use fewer workers or smaller tiles'}", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 1)


def _parser(words: Sequence[str]) -> ArgumentParser:
    parser = _Parser(prog="saredge", description="Edge detection for SAR mosaics of any size.")
    parser.add_argument("--version", action="version", version=f"saredge {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in words[:1]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _fail(cause: object, code: int) -> int:
    print("saredge:", redact(" ".join(str(cause).splitlines())), file=sys.stderr)
    return code
