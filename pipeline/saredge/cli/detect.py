"""`saredge detect`."""

from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.errors import RunError
from saredge.progress import shown
from saredge.settings import GROUPS, Settings
from saredge.settings.files import read_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a raster, or several aligned ones to fuse"
    )
    parser.add_argument("output", metavar="OUTPUT", help="a .zarr or .tif: a path or s3:// URL")
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings; flags win")
    add_flags(parser, *GROUPS)


def run(arguments: Namespace) -> int:
    from_file = read_config(arguments.config) if arguments.config else {}
    settings = Settings.parse(from_file | given(arguments, Settings))
    try:
        from saredge.products.edges.stored import run_detection

        print(run_detection(arguments.inputs, arguments.output, settings, progress=shown))
    except KeyboardInterrupt:
        raise RunError(
            "interrupted: finished tiles are kept, and the same command resumes"
        ) from None
    return 0
