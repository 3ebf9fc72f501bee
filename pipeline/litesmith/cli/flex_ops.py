"""`litesmith flex-ops`."""

import json
from argparse import ArgumentParser, Namespace

from litesmith.cli import flags
from litesmith.delegates.flex import kernel_classes
from litesmith.models import locate
from litesmith.system import console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=flags.name, metavar="MODEL", help=flags.MODEL_HELP)


def run(options: Namespace) -> None:
    pairs = kernel_classes.pairs(locate.load(options.paths, options.catalog))
    console.result(json.dumps(pairs, separators=(",", ":")))
