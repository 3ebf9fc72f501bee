"""The package formats. Each is a folder here, and one line of `REGISTRY`."""

from litesmith.packages import android, apple, c, unity, web, wheel
from litesmith.packages.protocol import Format
from litesmith.packages.wheel import swap

REGISTRY: list[Format] = [
    c.CArchive(),
    wheel.Wheel(),
    swap.Swap(),
    unity.Unity(),
    android.Android(),
    apple.Apple(),
    web.Web(),
]

RELEASE_NAME = c.CSettings
"""The section whose `name` a release's source bundle and bill of materials take."""


def by_name() -> dict[str, Format]:
    return {item.name: item for item in REGISTRY}
