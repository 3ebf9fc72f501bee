"""Every command and flag."""

import argparse
from collections.abc import Callable
from pathlib import Path

from litesmith import __version__
from litesmith.cli import shorthands

Parser = argparse.ArgumentParser

_MODEL = "a .tflite or .task file, a folder or a glob"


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
    build.add_argument("--ndk", metavar="DIR", help="use this NDK, whatever its version")
    for flag, summary in (
        ("--download-ndk", "get the pinned NDK if it is missing"),
        ("--accept-ndk-licence", "accept Google's terms for that download"),
    ):
        build.add_argument(flag, action="store_const", const=True, help=summary)
    build.add_argument("--unity-plugins", metavar="DIR", help="update this Plugins folder")
    _add_require_run(build)
    _add_size_budget(build)

    verify = command("verify", "building:verify", "Prove a build again, on this machine.")
    _add_out(verify)
    _add_require_run(verify)

    _add_device(command("device", "devices:device", "Prove and time a build on a phone or board."))

    package = command("package", "shipping:package", "Pack what has been built.")
    package.add_argument("kinds", nargs="+", choices=["c", "wheel", "unity", "android", "apple"])
    package.add_argument(
        "--project", type=Path, metavar="DIR", help="write the project for cibuildwheel instead"
    )
    _add_out(package)

    audit = command("audit", "shipping:audit", "Look for faults in any library or package.")
    audit.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    _add_config(audit)
    _add_size_budget(audit)
    _add_json(audit)

    release = command("release", "releasing:release", "Tag, check or publish a release.")
    release.add_argument("step", choices=["tag", "check", "publish"])
    release.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    _add_out(release)

    _add_model_tools(command)

    bench = command("bench", "measuring:bench", "Time a build and ai-edge-litert side by side.")
    bench.add_argument("paths", nargs="+", metavar="MODEL")
    _add_out(bench)
    bench.add_argument(
        "--also", action="append", default=[], metavar="DIR", help="another output folder to time"
    )
    bench.add_argument("--wheel", action="store_true", help="time set, invoke and get in Python")
    bench.add_argument("--rounds", type=_positive, default=31, metavar="N", help="default: 31")
    bench.add_argument("--chart", type=Path, metavar="FILE", help="draw size against latency (SVG)")
    _add_json(bench)

    _add_out(command("size", "measuring:size", "Show which ops and parts a build's bytes went to."))

    plan = command("plan", "building:plan", "Show what `build` would do.")
    _add_request(plan)
    plan.add_argument(
        "--release", dest="for_release", action="store_true", help="plan the release's targets"
    )
    _add_json(plan)

    sources = command("sources", "machine:sources", "Get the pinned sources into the cache.")
    _add_config(sources)
    _add_sources(sources)
    sources.add_argument("--write-bundle", type=Path, metavar="FILE", help="save them as a .tar.gz")

    init = command("init", "project:init", "Write a litesmith.toml for the models in this folder.")
    _add_models_and_targets(init)
    init.add_argument("--github", action="store_true", help="write a release workflow too")

    _add_json(command("targets", "machine:list_targets", "List the targets."))
    _add_config(command("doctor", "machine:doctor", "Check that this machine can build and prove."))

    cache = command("cache", "machine:cache", "Show where the cache is and what it holds.")
    cache.add_argument("--clear", action="store_true", help="delete everything in it")
    return parser


def _add_model_tools(command: Callable[[str, str, str], Parser]) -> None:
    inspect = command("inspect", "models:inspect", "Say what models need, and if they will run.")
    inspect.add_argument("paths", nargs="+", metavar="MODEL", help=_MODEL + ", or an op file")
    inspect.add_argument(
        "--against", type=Path, metavar="PATH", help="a build's folder, manifest or package"
    )
    inspect.add_argument("--write-ops", type=Path, metavar="FILE", help="save an op file")
    _add_config(inspect)
    _add_json(inspect)

    flex = command("flex-ops", "models:flex_ops", "List Flex ops and their kernel classes.")
    flex.add_argument("paths", nargs="+", metavar="MODEL", help=_MODEL)

    prepare = command(
        "prepare-quantization",
        "models:prepare_quantization",
        "Add the intermediate tensors that calibration needs to fused LSTM ops.",
    )
    prepare.add_argument("source", type=Path, metavar="IN")
    prepare.add_argument("destination", type=Path, metavar="OUT")
    prepare.add_argument("--custom-lstm", action="store_true", help="add 12 tensors instead of 5")


def _add_device(parser: Parser) -> None:
    _add_out(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--serial", metavar="ID", help="as adb lists it; default: the only one")
    where.add_argument("--ssh", metavar="HOST", help="[USER@]HOST, or ssh://[USER@]HOST:PORT")
    parser.add_argument(
        "--ssh-option", action="append", default=[], metavar="KEY=VALUE", help="as with ssh -o"
    )
    parser.add_argument("--remote-dir", metavar="DIR", help="where to make its folder there")
    parser.add_argument("--rounds", type=_positive, default=31, metavar="N", help="default: 31")
    parser.add_argument("--threads", type=_positive, default=1, metavar="N", help="default: 1")
    _add_require_run(parser)


def _add_request(parser: Parser) -> None:
    _add_models_and_targets(parser)
    parser.add_argument(
        "--ops", action="append", metavar="FILE", help="an op file; repeat for more"
    )
    parser.add_argument("--full", action="store_true", help="ignore the settings' models and ops")
    parser.add_argument(
        "--delegate",
        dest="delegates",
        action="append",
        metavar="NAME[:TARGET]",
        help="gpu, armnn, nnapi, metal, coreml or flex, for all able targets or for one",
    )
    parser.add_argument("--engine", choices=["ninja", "bazel"], help="bazel is upstream's build")
    parser.add_argument(
        "--jni", action=argparse.BooleanOptionalAction, help="build the JNI library for Linux too"
    )
    parser.add_argument("--android-api", type=_positive, metavar="LEVEL", help="default: 21")
    parser.add_argument(
        "--xnnpack", action=argparse.BooleanOptionalAction, help="include XNNPACK (the default)"
    )
    parser.add_argument("-xnnpack", action="store_const", const=True, help=argparse.SUPPRESS)
    for system, own in shorthands.SYSTEMS.items():
        parser.add_argument(
            f"-{system}",
            dest="systems",
            action="append_const",
            const=system,
            help=", ".join(" with ".join([target, *more]) for target, more in own.items()),
        )
    _add_out(parser)
    _add_sources(parser)


def _add_models_and_targets(parser: Parser) -> None:
    parser.add_argument(
        "--model",
        dest="models",
        action="append",
        metavar="PATH",
        help=_MODEL + "; repeat it for more",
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


def _add_size_budget(parser: Parser) -> None:
    parser.add_argument("--size-budget", metavar="SIZE", help="fail a larger library, as in 1.5MB")


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
