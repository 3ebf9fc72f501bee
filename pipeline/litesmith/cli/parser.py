"""Every command and flag."""

import argparse
from pathlib import Path

from litesmith import __version__

Parser = argparse.ArgumentParser


def make() -> Parser:
    parser = Parser(
        prog="litesmith",
        description="Builds the TensorFlow Lite runtime for your models, and proves it on them.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"litesmith {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> Parser:
        # With no abbreviations, a new flag can never break a script.
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(handler=handler)
        return added

    build = command("build", "building:build", "Build the runtime, full or tailored, and prove it.")
    _add_request(build)
    build.add_argument("--jobs", type=_positive, metavar="N", help="default: fitted to the machine")
    _add_require_run(build)

    verify = command("verify", "building:verify", "Prove a build again, on this machine.")
    _add_out(verify)
    _add_require_run(verify)

    plan = command("plan", "building:plan", "Show what `build` would do.")
    _add_request(plan)
    _add_json(plan)

    sources = command("sources", "machine:sources", "Get the pinned sources into the cache.")
    _add_config(sources)
    _add_sources(sources)
    sources.add_argument("--write-bundle", type=Path, metavar="FILE", help="save them as a .tar.gz")

    init = command("init", "project:init", "Write a litesmith.toml for the models in this folder.")
    _add_models_and_targets(init)

    _add_json(command("targets", "machine:list_targets", "List the targets."))
    _add_config(command("doctor", "machine:doctor", "Check that this machine can build and prove."))

    cache = command("cache", "machine:cache", "Show where the cache is and what it holds.")
    cache.add_argument("--clear", action="store_true", help="delete everything in it")
    return parser


def _add_request(parser: Parser) -> None:
    _add_models_and_targets(parser)
    parser.add_argument("--full", action="store_true", help="ignore the settings' models and ops")
    parser.add_argument("--delegate", dest="delegates", action="append", help=argparse.SUPPRESS)
    parser.add_argument(
        "--xnnpack", action=argparse.BooleanOptionalAction, help="include XNNPACK (the default)"
    )
    _add_out(parser)
    _add_sources(parser)


def _add_models_and_targets(parser: Parser) -> None:
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        metavar="PATH",
        help="a .tflite or .task file, a folder or a glob; repeat it for more",
    )
    parser.add_argument(
        "--target",
        dest="targets",
        action="append",
        metavar="NAME",
        help="default: this machine; repeat it for more",
    )


def _add_sources(parser: Parser) -> None:
    parser.add_argument("--sources", metavar="WAY", help="auto (the default), apt, git or a bundle")
    parser.add_argument("--tfpath", metavar="DIR", help="use this TensorFlow checkout")


def _add_out(parser: Parser) -> None:
    _add_config(parser)
    parser.add_argument("--out", metavar="DIR", help="the output folder (default: dist)")


def _add_config(parser: Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: litesmith.toml")


def _add_require_run(parser: Parser) -> None:
    parser.add_argument(
        "--require-run",
        action=argparse.BooleanOptionalAction,
        help="fail where a library could only be inspected",
    )


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
