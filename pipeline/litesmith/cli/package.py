"""`litesmith package`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path

from litesmith import packages
from litesmith.cli import flags
from litesmith.packages.wheel import project
from litesmith.stages import configure, package
from litesmith.system import console, documents
from litesmith.system.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "kinds", nargs="*", type=format_name, metavar="FORMAT", help=", ".join(packages.by_name())
    )
    parser.add_argument(
        "--release",
        dest="for_release",
        action="store_true",
        help="pack whatever the release has that is not packed yet",
    )
    parser.add_argument(
        "--project",
        type=flags.path,
        metavar="DIR",
        help="write the project for cibuildwheel instead",
    )
    flags.add_config_and_out(parser)


def run(options: Namespace) -> None:
    settings = configure.load(options.config, vars(options))
    if bool(options.kinds) == options.for_release:
        raise InputError(
            "Give either --release or the formats to pack.",
            f"Choose from: {', '.join(packages.by_name())}.",
        )
    if options.project:
        if options.kinds != ["wheel"]:
            raise InputError("--project is only for wheels.", "Run `litesmith package wheel`.")
        project.write_for_cibuildwheel(options.project, settings, package.shippable(settings))
        console.result(f"Wrote {options.project}. Run cibuildwheel in it.")
        return
    paths = (
        package.complete(settings) if options.for_release else package.run(options.kinds, settings)
    )
    show(paths)


def show(paths: Iterable[Path]) -> None:
    for path in paths:
        console.result(f"{path}: {console.size(path.stat().st_size)}")


def format_name(text: str) -> str:
    """The type of an argument that names a package format."""
    if text.lower() not in packages.by_name():
        remedy = documents.suggest(text, packages.by_name())
        raise ArgumentTypeError(f"invalid choice: {text!r}. {remedy}")
    return text.lower()
