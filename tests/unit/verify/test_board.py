"""Boards that cannot be had here, by the answers that their shells give."""

import re

import pytest

from litesmith.core import targets
from litesmith.run import board
from litesmith.system.process import Result

PI = {"system": "Linux", "machine": "aarch64", "loaders": "/lib/ld-linux-aarch64.so.1"}


class Answering:
    kind, name = "ssh", "board"

    def __init__(self, answers):
        self.answers = answers

    def shell(self, script, timeout):
        lines = [f"litesmith-{key}={text}" for key, text in self.answers.items()]
        return Result(
            0, "\n".join([*lines, re.search(r"litesmith-exit-\w+", script)[0] + " 0\n"]), ""
        )


@pytest.mark.parametrize(
    ("system", "machine", "loaders", "slices"),
    [
        ("Linux", "aarch64", "/lib/ld-linux-armhf.so.3", ["linux-armv7", "linux-armv6"]),
        ("Linux", "armv7l", "/lib/ld-linux-armhf.so.3", ["linux-armv7", "linux-armv6"]),
        ("Linux", "armv6l", "/lib/ld-linux-armhf.so.3", ["linux-armv6"]),
        ("Linux", "aarch64", "/lib/ld-musl-aarch64.so.1", ["musllinux-aarch64"]),
        ("Linux", "x86_64", "/lib/ld-musl-aarch64.so.1", []),
        (
            "Linux",
            "aarch64",
            "/lib/ld-linux-armhf.so.3 /lib/ld-linux-aarch64.so.1",
            ["linux-aarch64", "linux-armv7", "linux-armv6"],
        ),
        ("Darwin", "arm64", "", ["macos-arm64"]),
        ("FreeBSD", "x86_64", "/lib64/ld-linux-x86-64.so.2", []),
    ],
)
def test_the_system_and_not_only_the_kernel_decides(system, machine, loaders, slices):
    found = board.identify(Answering({"system": system, "machine": machine, "loaders": loaders}))
    assert [*found.slices] == slices


@pytest.mark.parametrize(
    ("answers", "target", "evidence"),
    [
        ({**PI, "model": "Raspberry Pi 5"}, "linux-aarch64", "ran"),
        ({**PI, "model": "linux,dummy-virt"}, "linux-aarch64", "emulated"),
        ({"abis": "x86_64,arm64-v8a"}, "android-x86_64", "ran"),
        ({"abis": "x86_64,arm64-v8a"}, "android-arm64-v8a", "emulated"),
        ({"abis": "arm64-v8a,armeabi-v7a"}, "android-armeabi-v7a", "ran"),
    ],
)
def test_only_a_real_cpu_counts_as_ran(answers, target, evidence):
    assert board.identify(Answering(answers)).evidence(targets.named(target).slices[0]) == evidence
