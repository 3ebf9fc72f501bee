"""Our description of Android's C library, and of JNI, is held to other people's."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.packages.android import rules
from litesmith.platforms.drivers import bionic
from litesmith.system import resources
from tests.support import c_library, rust_libc

SLICES = [target.slices[0] for target in targets.known().values() if target.slices[0].abi]


@pytest.fixture(params=SLICES, ids=lambda item: item.abi)
def target(request):
    return request.param


@pytest.fixture
def ours(target, tmp_path):
    return c_library.ours(target, tmp_path)


@pytest.fixture
def checkout():
    if "LITESMITH_TEST_BIONIC" not in os.environ:
        pytest.skip(
            "LITESMITH_TEST_BIONIC does not name a checkout of bionic, which no registry has"
        )
    return Path(os.environ["LITESMITH_TEST_BIONIC"])


def disagreements_with_rust(target, ours):
    root = next(rust_libc.REGISTRY.glob("libc-0.2.*"), None)
    if root is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("librust-libc-dev is not installed")
    claims = rust_libc.Crate(root, target.arch).agreements(ours.constants(), ours.types())
    values = ours.values(f"({text}) ? 'y' : 'n'" for text in claims.values())
    (yes,) = ours.values(["'y'"]).values()
    answers = {name: values.get(f"({text}) ? 'y' : 'n'") for name, text in claims.items()}
    assert [*answers.values()].count(yes) > 1200
    return {name for name, answer in answers.items() if answer not in (yes, None)}


def test_constants_and_layouts_are_those_of_rusts_libc(target, ours):
    assert disagreements_with_rust(target, ours) == set()


def test_a_constant_or_a_type_of_musls_would_be_noticed(tmp_path):
    ours = c_library.ours(SLICES[1], tmp_path)
    ours.code += "#undef _SC_PAGESIZE\n#define _SC_PAGESIZE 30\n"
    (tmp_path / "overlay/bits/dirent.h").unlink()
    assert disagreements_with_rust(SLICES[1], ours) >= {"_SC_PAGESIZE", "struct dirent.d_name"}


def test_constants_layouts_and_prototypes_are_those_of_bionics_headers(target, ours, checkout):
    theirs = c_library.bionics_own(target, checkout)
    own = ours.values([*ours.constants(), *c_library.layout_expressions(ours.types())])
    real = theirs.values(own)
    assert len(real) > 3000
    assert {text: own[text] for text in real} == real
    functions = [name for item in bionic.table().imports for name in item.functions.split()]
    own, real = ours.prototypes(functions), theirs.prototypes(functions)
    assert len(own.keys() & real.keys()) > 250
    assert {name: own[name] for name in own.keys() & real.keys()}.items() <= real.items()


def test_each_import_is_in_its_library_by_its_level(target, checkout):
    arch = {"aarch64": "arm64", "armv7": "arm"}.get(target.arch, target.arch)
    for item in (item for item in bionic.table().imports if item.version):
        stem = item.library.removesuffix(".so")
        text = (checkout / stem / f"{stem}.map.txt").read_text()
        block = re.search(rf"(?ms)^{item.version} \{{(.*?)^\}}", text)[1]
        notes = dict(re.findall(r"(?m)^ +(\w+);(.*)", block))
        for name in item.names():
            levels = re.findall(rf"introduced(?:-{arch})?=(\d+)", notes[name])
            assert max(map(int, levels), default=0) <= item.level <= target.api_level, name


def test_no_import_is_newer_than_the_audits_table_allows():
    newer = {name for names in rules.POLICY.new_symbols.values() for name in names.split()}
    assert [name for item in bionic.table().imports for name in item.names() if name in newer] == []


@pytest.mark.parametrize(
    "code", ["struct sigaction a;", "int a = FE_UPWARD;", "int a = _SC_ARG_MAX;"]
)
def test_what_is_withheld_does_not_compile(ours, code):
    assert ours.run("-fsyntax-only").returncode == 0
    assert ours.run("-fsyntax-only", code=code).returncode != 0


def test_each_jni_function_has_the_place_and_the_type_that_the_jdk_gives_it(need):
    need("javac")
    text = (resources.BINDINGS / "c" / "stubs" / "jni.h").read_text()
    rows = re.findall(r"(?m)^  JNI_FUNCTION\((\d+), ([^,]+), (\w+), ([^)]*)\)", text)
    assert len(rows) > 30
    lines = ["#include <jni.h>", "using Table = JNINativeInterface_;"]
    for place, result, name, parameters in [*rows, (228, "jboolean", "ExceptionCheck", "")]:
        wanted = f"{result} (*)({', '.join(filter(None, ('JNIEnv*', parameters)))})"
        lines.append(
            f"static_assert(__builtin_offsetof(Table, {name}) == {place} * sizeof(void*));"
        )
        lines.append(f"static_assert(__is_same(decltype(Table::{name}), {wanted}));")
    folders = (f"-I{path.parent}" for path in toolchain.find_jdk().glob("include/**/jni*.h"))
    command = [toolchain.find().zig, "c++", *folders, "-c", "check.cc", "-o", "check.o"]
    Path("check.cc").write_text("\n".join(lines))
    subprocess.run(command, check=True)
