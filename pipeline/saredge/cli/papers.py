"""`saredge papers`."""

from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.settings.products import PaperSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="papers",
        metavar="FOLDER",
        help="where to write (default: papers)",
    )
    add_flags(parser, PaperSettings)


def run(arguments: Namespace) -> int:
    settings = PaperSettings.parse(given(arguments, PaperSettings))
    from saredge.papers import rerun

    for report in rerun(arguments.folder, settings):
        print(report, flush=True)
    return 0
