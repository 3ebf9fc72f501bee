"""zig for iOS, without Xcode: zig's own headers, and stubs made from `toolchains/ios.toml`.

As with Xcode, the C and C++ libraries are the system's. Nothing of zig's runtime is linked.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers.protocol import Driver
from litesmith.system import documents, resources
from litesmith.system.cache import Cache
from litesmith.system.documents import Record
from litesmith.toolchain import Tool, Toolchain
from litesmith.toolchain.ninja import Ninja, Step

_STUB_TARGETS = "[ arm64-ios, arm64-ios-simulator, x86_64-ios-simulator ]"


class SystemLibrary(Record, frozen=True):
    """One of iOS's libraries, and all that may be imported from it."""

    install_name: str
    version: str
    imports: dict[str, str]
    """By topic, names with spaces between them."""
    replaceable: str = ""
    """More names, which an app may define for the whole process."""

    def symbols(self) -> list[str]:
        """Every name, as the linker spells it."""
        return _linker_names(" ".join([*self.imports.values(), self.replaceable]))


class Sdk(Record, frozen=True):
    """What takes the place of Apple's SDK. `toolchains/ios.toml` explains each field."""

    cxx_macros: tuple[str, ...]
    headers: dict[str, str]
    c_library: SystemLibrary
    cxx_library: SystemLibrary


@cache
def sdk() -> Sdk:
    return documents.read_data(resources.TOOLCHAINS / "ios.toml", Sdk)


class ZigIos(Driver):
    """zig's clang, which takes the same options as Xcode's, and zig's linker."""

    name = "zig-ios"
    uses_system_cxx_library = True
    always_makes_static_library = True
    missing_name_advice = (
        "Without Xcode, iOS code has none of Apple's frameworks, and can import only what "
        "Litesmith's toolchains/ios.toml lists. If iOS has this name, build on a Mac with Xcode."
    )

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        self.target = target
        self.compiler = Tool(tools.zig, tools.versions["zig"])
        self.root = tools.zig.parent
        self.versions = {self.name: tools.versions["zig"]}
        self.licences = {"LLVM libc++ (its headers)": self.root / "lib/libcxx/LICENSE.TXT"}

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        lib, overlay = self.root / "lib", ninja.generated(sdk().headers)
        folders = [lib / "include", overlay, lib / "libc/include/any-darwin-any"]
        # Without a root of its own, clang would take any SDK that SDKROOT names.
        options = ["--no-default-config", "-nostdinc", "-isysroot", overlay]
        if cxx:
            folders = [lib / "libcxx/include", lib / "libcxxabi/include", *folders]
            options += ["-nostdinc++", *(f"-D{macro}" for macro in sdk().cxx_macros)]
        options += (f"-isystem{folder}" for folder in folders)
        mode = "g++" if cxx else "gcc"
        return ["clang", f"--driver-mode={mode}", *options, *self.target.clang, *cpu]

    def link(
        self, ninja: Ninja, name: str, options: Sequence[str], inputs: Sequence[str], *, cxx: bool
    ) -> Step:
        stubs = ninja.generated(
            {
                "usr/lib/libSystem.tbd": _stub(sdk().c_library),
                "usr/lib/libc++.tbd": _stub(sdk().cxx_library),
                # It gives the version of the SDK that the headers are from.
                "SDKSettings.json": (self.root / "lib/libc/darwin/SDKSettings.json").read_bytes(),
            }
        )
        if "-shared" not in options:
            # zig checks no import of code that it strips. So a program that links the static
            # library keeps all of it, as an app's linker may.
            options = [*options, "-Wl,--no-gc-sections"]
        # With its runtime, zig would supply its own `memcpy` or `sinf` where the stubs have none.
        arguments = ["cc", "-target", self.target.triple, "-nostdlib", *options]
        arguments.append(ninja.listing(inputs))
        if cxx:
            arguments.append(f"{stubs}/usr/lib/libc++.tbd")
        description = _describe_c_library(ninja, stubs)
        step = ninja.step(
            self.target, f"link-{{}}/{name}", arguments, identity=[*arguments, description]
        )
        return replace(step, env=(("ZIG_LIBC", description),))


def _describe_c_library(ninja: Ninja, folder: str) -> str:
    """Writes the file that makes zig take the libSystem in a folder, and returns its path.

    zig's own is for macOS, and hides any other that is among the inputs.
    """
    paths = dict.fromkeys(("include_dir", "sys_include_dir", "darwin_sdk_dir"), folder)
    paths["crt_dir"] = f"{folder}/usr/lib"
    paths |= dict.fromkeys(("cc_dir", "msvc_lib_dir", "kernel32_lib_dir"), "")
    text = "".join(f"{key}={path}\n" for key, path in paths.items())
    return f"{ninja.generated({'libc.txt': text})}/libc.txt"


def _stub(library: SystemLibrary) -> str:
    """A library's `.tbd` file, which tells a linker what it exports."""
    replaceable = _linker_names(library.replaceable)
    others = [name for name in library.symbols() if name not in replaceable]
    lines = [
        "--- !tapi-tbd",
        "tbd-version: 4",
        f"targets: {_STUB_TARGETS}",
        f"install-name: '{library.install_name}'",
        f"current-version: {library.version}",
        "exports:",
        f"  - targets: {_STUB_TARGETS}",
        f"    symbols: [ {', '.join(others)} ]",
    ]
    if replaceable:
        lines.append(f"    weak-symbols: [ {', '.join(replaceable)} ]")
    return "\n".join([*lines, "...", ""])


def _linker_names(text: str) -> list[str]:
    """Mach-O puts an underscore before each name, except that of the loader's one function."""
    return [name if name == "dyld_stub_binder" else f"_{name}" for name in text.split()]
