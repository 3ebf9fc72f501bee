"""A platform is a row of the target table, a module, and a line of a registry."""

import ast
import shutil
import sys
from pathlib import Path

import pytest

import litesmith
from litesmith.core import manifest, targets
from litesmith.platforms import drivers, facts, formats
from litesmith.platforms.drivers.zig import Zig
from litesmith.system import documents, resources
from litesmith.system.cache import Cache
from tests.support import builds

ROWS = """
[system.toyos]
family = "linux"
format = "ELF"
drivers = ["toy"]
launch.any = ["native"]
library-suffix = ".toy.so"

[[slice]]
name = "toyos"
system = "toyos"
libc = "glibc"
arch = "{0.arch}"
triple = "{0.triple}"
cpu = "{0.cpu}"
minimum-os = "{0.minimum_os}"
minimum-cpu = "any"

[ci.toyos]
runner = "toy-runner"
"""


class Toy(Zig):
    name = "toy"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.versions = {"toy": "1.0"}

    def link(self, ninja, name, options, inputs, *, cxx):
        return super().link(ninja, name, [*options, "-Wl,-z,max-page-size=65536"], inputs, cxx=cxx)


@pytest.fixture
def toy(example, monkeypatch):
    text = (resources.TOOLCHAINS / "targets.toml").read_text() + ROWS.format(targets.host())
    Path("targets.toml").write_text(text)
    table = documents.read_data(Path("targets.toml"), type(targets._table()))
    monkeypatch.setattr(targets, "_table", lambda: table)
    monkeypatch.setattr(targets, "known", targets.known.__wrapped__)
    monkeypatch.setattr(drivers, "REGISTRY", [*drivers.REGISTRY, Toy])
    # Its commands are this machine's, so it can start from this machine's objects.
    cache = Cache.default()
    objects = cache.area("objects")
    with cache.locked():
        others = shutil.ignore_patterns("link-*", "archive-*", "*.pch*")
        shutil.copytree(
            objects / example.name, objects / "toyos", ignore=others, dirs_exist_ok=True
        )
    yield
    with cache.locked():
        shutil.rmtree(objects / "toyos")


@pytest.mark.skipif(sys.platform != "linux", reason="the toy is a kind of Linux")
def test_a_new_platform_is_planned_built_proved_and_packed(toy, cli):
    assert cli("plan", "--target", "toyos", "--json").json()["builds"][0]["runner"] == "toy-runner"
    folder = builds.build("dist", resources.EXAMPLE_MODEL, target="toyos")
    built = manifest.read(folder)
    assert (built.evidence, built.toolchain["toy"]) == ("ran", "1.0")
    (library,) = facts.read((folder / "lib/libtensorflowlite_c.toy.so").read_bytes())
    assert library.page_size == 65536
    assert cli("package", "c").code == 0


def comparisons_with(names, code):
    """The lines on which code compares something with one of these texts."""
    lines = []
    for node in ast.walk(ast.parse(code)):
        operands = []
        if isinstance(node, ast.Compare) and ast.unparse(node.left) != "sys.platform":
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.MatchValue):
            operands = [node.value]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("startswith"):
            operands = node.args
        for operand in operands:
            values = getattr(operand, "elts", [operand])
            if any(str(getattr(value, "value", "")).rstrip("-") in names for value in values):
                lines.append(node.lineno)
    return lines


def test_only_the_platforms_compare_the_name_of_a_system_or_an_sdk():
    slices = [item for target in targets.known().values() for item in target.slices]
    names = {name for s in slices for name in (s.system, s.os.family, s.platform)}
    names |= {item.name for item in (*drivers.REGISTRY, *formats.REGISTRY)}
    names |= {"iphoneos", "iphonesimulator", "Darwin", "Linux"}
    assert comparisons_with(names, 'a == "ios"\nb in ("", "ndk")\nc.startswith("linux-")') == [
        1,
        2,
        3,
    ]
    root = Path(litesmith.__file__).parent
    found = [
        f"{path.relative_to(root)}:{line}"
        for path in root.rglob("*.py")
        if root / "platforms" not in path.parents
        for line in comparisons_with(names, path.read_text(encoding="utf-8"))
    ]
    assert found == []
