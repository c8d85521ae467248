"""`saredge plot`."""

from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.settings.cluster import ClusterSettings
from saredge.settings.inputs import InputSettings
from saredge.settings.products import PlotCall, PlotSettings, ReplaceSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("edges", metavar="EDGES", help="an output of detect, or any tool's mask")
    parser.add_argument("output", metavar="OUTPUT", help="a .png file")
    parser.add_argument(
        "--image",
        metavar="INPUT",
        nargs="+",
        help="the backscatter; by default the input that EDGES was made from",
    )
    add_flags(parser, PlotSettings, ReplaceSettings, InputSettings, ClusterSettings)


def run(arguments: Namespace) -> int:
    from saredge.products.picture import plot

    settings = given(arguments, PlotCall)
    shown = plot(arguments.edges, arguments.output, arguments.image, **settings)
    print(f"{arguments.output}: {shown}")
    return 0
