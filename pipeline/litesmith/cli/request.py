"""The flags that say what to build, which `build` and `plan` share."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace

import msgspec

from litesmith import delegates
from litesmith.cli import flags
from litesmith.core.settings import Settings
from litesmith.stages import configure
from litesmith.system.errors import InputError

_ANDROID = tuple(f"android-{abi}" for abi in ("arm64-v8a", "armeabi-v7a", "x86", "x86_64"))

# Single-dash flags that mean what they do in com.github.asus4.tflite's build script.
# Each has its targets, with their delegates.
_SYSTEMS: dict[str, dict[str, tuple[str, ...]]] = {
    "macos": {"macos-universal2": ("metal",)},
    "windows": {"windows-x86_64": ()},
    "linux": {"linux-x86_64": ("gpu",), "linux-aarch64": ()},
    "ios": {"ios-arm64": ("metal", "coreml")},
    "android": dict.fromkeys(_ANDROID, ("nnapi", "gpu")),
}


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_models_and_targets(parser)
    parser.add_argument(
        "--ops",
        action="append",
        type=flags.name,
        metavar="FILE",
        help="an op file, or `common`; repeat for more",
    )
    parser.add_argument("--full", action="store_true", help="ignore the settings' models and ops")
    parser.add_argument(
        "--release",
        dest="for_release",
        action="store_true",
        help="take the release's targets and delegates",
    )
    parser.add_argument(
        "--delegate",
        dest="delegates",
        action="append",
        metavar="NAME[:TARGET]",
        help=f"one of {', '.join(delegates.by_name())}, for all able targets or for one",
    )
    parser.add_argument(
        "--engine", type=str.lower, choices=["ninja", "bazel"], help="bazel is upstream's build"
    )
    parser.add_argument(
        "--jni", action=BooleanOptionalAction, help="build the JNI library for Linux too"
    )
    parser.add_argument("--static", action=BooleanOptionalAction, help="build a static library too")
    parser.add_argument(
        "--symbols", type=str.lower, choices=["names", "lines"], help="what symbol files hold"
    )
    parser.add_argument("--android-api", type=flags.positive, metavar="LEVEL", help="default: 21")
    parser.add_argument(
        "--xnnpack", action=BooleanOptionalAction, help="include XNNPACK (the default)"
    )
    parser.add_argument(
        "--kernels", type=str.lower, choices=["litesmith", "stock"], help="stock turns ours off"
    )
    parser.add_argument(
        "--cpu", action="append", metavar="NAME", help="the oldest CPU to serve, such as x86-64-v3"
    )
    parser.add_argument(
        "--newest-cpu", action="append", metavar="NAME", help="leave out kernels for newer ones"
    )
    parser.add_argument("-xnnpack", action="store_const", const=True, help=SUPPRESS)
    for system, own in _SYSTEMS.items():
        parser.add_argument(
            f"-{system}",
            dest="systems",
            action="append_const",
            const=system,
            help=", ".join(" with ".join([target, *more]) for target, more in own.items()),
        )
    flags.add_config_and_out(parser)
    flags.add_sources(parser)


def settings(options: Namespace) -> Settings:
    """The settings file, as these flags change it."""
    given = vars(options)
    if options.full:
        if options.models or options.ops:
            raise InputError("--full cannot go with --model or --ops.", "Leave one of them out.")
        given = given | {"models": [], "ops": []}
    systems = options.systems or ()
    chosen = {target: own for system in systems for target, own in _SYSTEMS[system].items()}
    named = [*(options.targets or ()), *chosen]
    loaded = configure.load(options.config, given | {"targets": named or None})
    if options.for_release:
        loaded = loaded.for_release()
    added = (f"{name}:{target}" for target, own in chosen.items() for name in own)
    return msgspec.structs.replace(
        loaded, targets=tuple(named) or loaded.targets, delegates=(*loaded.delegates, *added)
    )
