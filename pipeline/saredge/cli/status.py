"""`saredge status`."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="an output of 'saredge detect'")
    parser.add_argument("--deep", action="store_true", help="read every byte of the output")


def run(arguments: Namespace) -> int:
    """Print the status, and return 0 only for an output that is complete and whole."""
    from saredge.outputs.status import status

    complete, text = status(arguments.output, arguments.deep)
    print(text)
    return 0 if complete else 1
