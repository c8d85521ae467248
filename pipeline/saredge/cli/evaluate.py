"""`saredge evaluate`."""

import json
import sys
from argparse import ArgumentParser, Namespace

from saredge.cli.flags import add_flags, given
from saredge.progress import shown
from saredge.settings.cluster import ClusterSettings
from saredge.settings.evaluation import EvaluateCall, EvaluationSettings
from saredge.settings.inputs import InputSettings
from saredge.settings.products import ReplaceSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("edges", metavar="EDGES", help="an output of detect, or any tool's mask")
    parser.add_argument(
        "--image",
        metavar="INPUT",
        nargs="+",
        help="what the edges were found in; by default the input that EDGES records",
    )
    parser.add_argument("--truth", metavar="FILE", help="a mask of the true edges")
    parser.add_argument(
        "--quality",
        metavar="FILE",
        default=False,
        help="write each edge pixel's measures to a .tif",
    )
    parser.add_argument("--json", action="store_true", help="print the measures as JSON")
    add_flags(parser, EvaluationSettings, ReplaceSettings, InputSettings, ClusterSettings)


def run(arguments: Namespace) -> int:
    from saredge.products.evaluation.evaluate import evaluate

    settings = given(arguments, EvaluateCall)
    sources = arguments.edges, arguments.image, arguments.truth
    result = evaluate(*sources, quality=arguments.quality, progress=shown, **settings)
    if arguments.json:
        print(json.dumps(result.as_dict(), indent=2))
        print(*result.notes, sep="\n", file=sys.stderr)
    else:
        print(result)
    return 0
