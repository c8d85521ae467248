"""`saredge lines`."""

from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.settings.cluster import ClusterSettings
from saredge.settings.products import LinesCall, LineSettings, ReplaceSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("edges", metavar="EDGES", help="an output of detect, or any tool's mask")
    parser.add_argument("output", metavar="OUTPUT", help="a .gpkg or .geojson file")
    add_flags(parser, LineSettings, ReplaceSettings, ClusterSettings)


def run(arguments: Namespace) -> int:
    from saredge.products.lines import lines

    count = lines(arguments.edges, arguments.output, **given(arguments, LinesCall))
    print(f"{arguments.output}: {count:,} line{'' if count == 1 else 's'}")
    return 0
