"""Builds for Android and Apple around small but real binaries, for the tests of packaging."""

from litesmith.binaries import macho
from litesmith.core import targets
from tests.support import binaries, builds, ios

_ANDROID = {
    "arm64-v8a": "aarch64-linux-android",
    "armeabi-v7a": "arm-linux-androideabi",
    "x86": "x86-linux-android",
    "x86_64": "x86_64-linux-android",
}
ABIS = tuple(_ANDROID)


def android(like, out, abi, code=binaries.C_API, page=16384, extra=(), **changes):
    code += binaries.ANDROID_NOTE % 21
    image = binaries.library(_ANDROID[abi], code, f"-Wl,-z,max-page-size={page}")
    names = ("libtensorflowlite_c.so", targets.JNI_LIBRARY, *extra)
    # Each is different, as real ones are.
    libraries = {name: image + bytes(number) for number, name in enumerate(names)}
    return builds.fabricate(like, out, f"android-{abi}", libraries, **changes)


def dylib(target, code=binaries.C_API):
    (item,) = targets.named(target).slices
    if item.os.is_mobile:
        return ios.dylib(target, code)
    return macho.signed(binaries.library(item.triple, code), "library")


def apple(like, out, target, code=binaries.C_API, extra=None, **changes):
    libraries = {"libtensorflowlite_c.dylib": dylib(target, code), **(extra or {})}
    return builds.fabricate(like, out, target, libraries, **changes)
