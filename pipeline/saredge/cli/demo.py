"""`saredge demo`."""

from argparse import ArgumentParser, Namespace

from saredge.progress import shown


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default="demo", metavar="FOLDER", help="where to write (default: demo)"
    )


def run(arguments: Namespace) -> int:
    from saredge.products.demo import demo

    for report in demo(arguments.folder, shown):
        print(report, flush=True)
    return 0
