"""Xcode's clang, with one of its SDKs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers.protocol import Driver
from litesmith.system import process
from litesmith.system.cache import Cache
from litesmith.system.errors import MissingToolError
from litesmith.toolchain import Tool, Toolchain
from litesmith.toolchain.ninja import Ninja

_SDKS = {"ios": "iphoneos", "ios-simulator": "iphonesimulator", "macos": "macosx"}


class Xcode(Driver):
    """The Xcode that `xcrun` finds."""

    name = "xcode"
    uses_system_cxx_library = True

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        sdk = _SDKS[target.platform]
        version = f"{_ask(sdk, '--show-sdk-version')} ({_ask(sdk, '--show-sdk-build-version')})"
        self.target = target
        self.compiler = Tool(Path(_ask(sdk, "--find", "clang")), version)
        self.root = Path(_ask(sdk, "--show-sdk-path"))
        self.versions = {sdk: version}
        self.licences = {}

    @classmethod
    def is_chosen(cls, target: Slice, settings: Settings) -> bool:
        return _answer(_SDKS[target.platform], "--show-sdk-path") is not None

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        mode = "g++" if cxx else "gcc"
        return [f"--driver-mode={mode}", "-isysroot", str(self.root), *self.target.clang, *cpu]


def _answer(sdk: str, *question: str) -> str | None:
    """What `xcrun` says of an SDK, or None if it is not installed."""
    if not shutil.which("xcrun"):
        return None
    result = process.run(["xcrun", "--sdk", sdk, *question])
    return None if result.code else result.stdout.strip()


def _ask(sdk: str, *question: str) -> str:
    answer = _answer(sdk, *question)
    if answer is None:
        raise MissingToolError(
            f"This build needs Xcode, whose {sdk} SDK was not found.",
            "On a Mac, install Xcode and run `sudo xcode-select -s /Applications/Xcode.app`.",
        )
    return answer
