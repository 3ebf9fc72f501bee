"""The C archive: library, headers and notices, with CMake and pkg-config files."""

from functools import partial
from typing import Annotated

import msgspec

from litesmith.core import targets
from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.c import pack
from litesmith.packages.protocol import Format, Package, PackageSettings
from litesmith.sources.store import SourceStore


class CSettings(PackageSettings, frozen=True):
    """The `[package.c]` table."""

    TABLE = ("package", "c")

    # It goes into CMake and pkg-config files, and after the linker's -l.
    library: Annotated[str, msgspec.Meta(pattern=r"(?a)^\w[\w-]{0,63}\Z")] = pack.LIBRARY_STEM


class CArchive(Format):
    """The `c` format: one archive for each build."""

    name = "c"
    settings = CSettings

    def plan(self, settings: Settings, builds: Builds, sources: SourceStore) -> list[Package]:
        own, packages = settings.section(CSettings), []
        for folder, built in builds.items():
            system = targets.named(built.target).os
            if system.is_loaded_by_host:
                continue
            stem, suffix = f"{own.name}-{built.version}-{built.target}", system.archive_suffix
            write = partial(pack.write, stem, own.library, folder, built)
            packages.append(Package(stem + suffix, {folder: built}, write))
        return packages
