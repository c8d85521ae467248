"""`saredge status`."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="an output of 'saredge detect'")


def run(arguments: Namespace) -> int:
    """Exit code 0 only for a complete output."""
    from saredge.store.status import status

    complete, text = status(arguments.output)
    print(text)
    return 0 if complete else 1
