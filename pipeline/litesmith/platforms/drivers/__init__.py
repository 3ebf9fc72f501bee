"""The drivers of the compilers. Each is a module here, and one line of `REGISTRY`."""

from collections.abc import Iterable

from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers import ndk, xcode, zig, zig_android, zig_ios, zig_wasi
from litesmith.platforms.drivers.protocol import Driver
from litesmith.system.cache import Cache
from litesmith.toolchain import Toolchain

REGISTRY: list[type[Driver]] = [
    zig.Zig,
    zig_android.ZigAndroid,
    ndk.Ndk,
    xcode.Xcode,
    zig_ios.ZigIos,
    zig_wasi.ZigWasi,
]


def by_name() -> dict[str, type[Driver]]:
    return {driver.name: driver for driver in REGISTRY}


def chosen(target: Slice, settings: Settings) -> type[Driver]:
    """The first of a slice's drivers that the settings or this machine choose, or else the last."""
    *preferred, default = (by_name()[name] for name in target.os.drivers)
    return next((item for item in preferred if item.is_chosen(target, settings)), default)


def find(target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> Driver:
    """The driver that compiles a slice. Raises if its compiler is missing."""
    return chosen(target, settings)(target, tools, settings, cache)


def compiler_among(tools: Iterable[str]) -> str:
    """Which of a manifest's tools compiled its build. Every build lists zig, if only for `ar`."""
    return next((name for name in tools if name not in ("zig", "ninja", "bazel")), "zig")
