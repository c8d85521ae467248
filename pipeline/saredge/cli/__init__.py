"""The `saredge` command.

In reading order: `commands`, `flags` (made from the settings), `signals` and `logs`.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

from saredge.cli.commands import COMMANDS
from saredge.cli.flags import add_flags, given
from saredge.cli.signals import interruptible
from saredge.engine.pools.allocator import tune_process
from saredge.errors import InputError, RunError
from saredge.storage.redaction import redact
from saredge.version import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if it is done, 2 for wrong input or settings, 1 if it failed."""
    if argv is None:
        tune_process()
    try:
        arguments = _parser().parse_args(argv)
        command = COMMANDS[arguments.command]
        with interruptible():
            return command.run(arguments, given(arguments, *command.groups)) or 0
    except InputError as error:
        return _fail(error, 2)
    except (RunError, OSError) as error:
        return _fail(error, 1)
    except MemoryError as error:
        return _fail(f"out of memory: {str(error) or 'use fewer workers or smaller tiles'}", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 1)


def _parser() -> ArgumentParser:
    parser = _Parser(prog="saredge", description="Edge detection for SAR mosaics of any size.")
    parser.add_argument("--version", action="version", version=f"saredge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (run, arguments, groups) in COMMANDS.items():
        summary = run.__doc__
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for argument, form in arguments:
            own.add_argument(argument, **form)
        add_flags(own, *groups)
    return parser


def _fail(cause: object, code: int) -> int:
    print("saredge:", redact(" ".join(str(cause).splitlines())), file=sys.stderr)
    return code
