"""`saredge demo`."""

from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.progress import shown
from saredge.settings.products import ReplaceSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default="demo", metavar="FOLDER", help="where to write (default: demo)"
    )
    add_flags(parser, ReplaceSettings)


def run(arguments: Namespace) -> int:
    from saredge.products.demo import demo

    overwrite = ReplaceSettings.parse(given(arguments, ReplaceSettings)).overwrite
    for report in demo(arguments.folder, shown, overwrite):
        print(report, flush=True)
    return 0
