"""`litesmith prepare-quantization`."""

from argparse import ArgumentParser, Namespace

from litesmith.cli import flags
from litesmith.models import locate, quantization, reader
from litesmith.system import console
from litesmith.system.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=flags.path, metavar="IN")
    parser.add_argument("destination", type=flags.path, metavar="OUT")
    parser.add_argument("--custom-lstm", action="store_true", help="add 12 tensors instead of 5")


def run(options: Namespace) -> None:
    source, out = options.source, options.destination
    model = reader.parse(str(source), locate.map_file(source), options.catalog)
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input model.", "Give the prepared model another name.")
    added = quantization.prepare(model, out, custom_lstm=options.custom_lstm)
    change = f"with {added} intermediate tensors added" if added else "unchanged: it needs nothing"
    console.result(f"Wrote {out}, {change}.")
