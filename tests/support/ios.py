"""Small but real iOS binaries and builds, made by the driver that needs no Xcode."""

import os
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import pytest
import yaml

from litesmith import toolchain
from litesmith.compile.objects import recipe
from litesmith.core import manifest, targets
from litesmith.core.plan import Features
from litesmith.core.settings import Settings
from litesmith.platforms.drivers.zig_ios import ZigIos
from litesmith.platforms.formats.macho import MachO
from litesmith.system import files
from litesmith.system.cache import Cache
from litesmith.toolchain.ninja import OUTPUT, Ninja
from tests.support import binaries, builds

TARGETS = ("ios-arm64", "ios-simulator-arm64", "ios-simulator-x86_64")


@dataclass
class Tools:
    driver: ZigIos
    ninja: Ninja

    def compile(self, code, *flags, cxx=False):
        name = "code.cc" if cxx else "code.c"
        source = f"{self.ninja.generated({name: code})}/{name}"
        arguments = [*self.driver.command(self.ninja, cxx=cxx), "-w", "-Os", *flags, "-c", source]
        step = self.ninja.step(self.driver.target, "code-{}.o", arguments)
        self.ninja.run([step])
        return step.output

    def link(self, inputs, *options, cxx=False):
        """With the runtime's own flags. Returns the file as the linker leaves it."""
        traits = recipe.traits_of(self.driver.target, Features())
        flags = [*recipe.select(recipe.load().link_flags, traits), *options]
        step = self.driver.link(self.ninja, "out", flags, inputs, cxx=cxx)
        self.ninja.link(step)
        return self.ninja.path(step)

    def library(self, code, *flags, cxx=False):
        inputs = [self.compile(code, *flags, cxx=cxx)]
        return self.link(inputs, "-shared", "-Wl,-install_name,@rpath/out", cxx=cxx)


@contextmanager
def tools(target):
    (item,) = targets.named(target).slices
    with tempfile.TemporaryDirectory() as name:
        found, own = toolchain.find(), Cache(Path(name).resolve())
        ninja = Ninja(own, found, 1, own.root / "log", lambda *_: None)
        yield Tools(ZigIos(item, found, Settings(), own), ninja)


@cache
def dylib(target, code=binaries.C_API):
    """As it would ship."""
    with tools(target) as made:
        return MachO().split_symbols(made.library(code))[0]


@cache
def archive(target, *sources):
    """A static library, with an object for each source."""
    with tools(target) as made:
        arguments = ["ar", "--format=darwin", "rcsD", OUTPUT, *map(made.compile, sources)]
        step = made.ninja.step(made.driver.target, "archive-{}.a", arguments)
        made.ninja.run([step])
        return made.ninja.path(step).read_bytes()


def build(like, out, target, code=binaries.C_API):
    """A build as zig makes it, with `code` in place of the runtime."""
    libraries = {"libtensorflowlite_c.dylib": dylib(target, code)}
    folder = builds.fabricate(like, out, target, libraries, toolchain={"zig": "0", "zig-ios": "0"})
    name, stored = f"lib/{targets.STATIC_LIBRARY}", manifest.read(folder)
    files.put(folder / name, archive(target, code))
    listed = (*stored.files, manifest.describe(folder, name))
    manifest.write(folder, msgspec.structs.replace(stored, files=listed))
    return folder


def real_sdk():
    folder = os.environ.get("LITESMITH_TEST_IOS_SDK")
    if not folder:
        pytest.skip("LITESMITH_TEST_IOS_SDK does not name the folder of Apple's SDK for iOS 13")
    return Path(folder)


def exported(stub):
    """What one of Apple's `.tbd` files lists for arm64, with the libraries that it re-exports."""
    documents = yaml.load_all(stub.read_text(encoding="utf-8"), Loader=yaml.BaseLoader)
    return {
        name
        for document in documents
        for group in document.get("exports", ())
        if "arm64" in group["archs"]
        for key in ("symbols", "weak-def-symbols")
        for name in group.get(key, ())
    }
