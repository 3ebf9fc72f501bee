"""What a team needs to switch: the C++ API, inner tensors, and a library that knows itself."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import pytest

from litesmith.core import catalog, manifest
from litesmith.models import locate
from litesmith.system import resources
from tests.support import builds, cxx_members, graphs

EXAMPLE = resources.EXAMPLE_MODEL
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for Unix")


def compile_cxx(need, built, source, *flags):
    library = builds.library(built)
    command = [
        need("g++"),
        source,
        "-I",
        built / "include",
        library,
        f"-Wl,-rpath,{library.parent}",
    ]
    return subprocess.run([*command, *flags], capture_output=True, text=True, check=False)


@unix_only
def test_each_part_of_the_cxx_api(need, example):
    source = Path(__file__).with_name("cxx_api.cc")
    compiled = compile_cxx(need, example, source, "-std=c++14", "-Wall", "-Wextra", "-Werror")
    assert compiled.returncode == 0, compiled.stderr
    Path("weights").mkdir()
    custom = graphs.one_op("Answer", custom=True).save(Path("custom.tflite"))
    assert subprocess.check_output(["./a.out", EXAMPLE, custom]).endswith(b"\n42\n")
    assert sorted(path.suffix for path in Path("weights").iterdir()) == [".sum", ".xnnpack"]


@unix_only
def test_the_manual_lists_just_the_methods_that_do_not_compile(need, example, trees):
    tensorflow = trees["tensorflow"].path
    manual = (Path(__file__).parents[2] / "docs" / "switching.md").read_text()
    assert cxx_members.table(tensorflow) in manual, "Run python -m tests.support.cxx_members"
    methods = [(name, m) for name, own in cxx_members.upstream(tensorflow).items() for m in own]
    lines = (
        f"struct S{at} : tflite::{name} {{ using {name}::{method}; }};\n"
        for at, (name, method) in enumerate(methods)
    )
    Path("a.cc").write_text('#include "tensorflow/lite/interpreter.h"\n' + "".join(lines))
    errors = compile_cxx(need, example, "a.cc", "-fsyntax-only").stderr
    refused = {methods[int(line) - 2] for line in re.findall(r"a\.cc:(\d+):\d+: error", errors)}
    assert refused == {(n, m) for n, own in cxx_members.missing(tensorflow).items() for m in own}
    assert ("Interpreter", "AddTensors") in refused


def three_lacks():
    graph = graphs.one_op("TANH")
    graph.op("NEG", [0], graph.tensor())
    graph.op("SOFTMAX", [0], graph.tensor())
    return graph


def test_a_library_gives_every_reason_why_it_cannot_run_a_model(example):
    library, reasons = ctypes.CDLL(str(builds.library(example))), ctypes.create_string_buffer(999)

    def ask(data):
        size, room = ctypes.c_size_t(len(data)), ctypes.c_size_t(len(reasons))
        return library.TfLiteSmithCheckModel(data, size, reasons, room), reasons.value.decode()

    count, text = ask(three_lacks().bytes())
    assert count == len(text.splitlines()) == 3
    assert all(words in text for words in ("TANH", "NEG", "SOFTMAX for FLOAT32"))
    assert ask(EXAMPLE.read_bytes()) == (0, "")
    assert "damaged" in ask(EXAMPLE.read_bytes()[:900])[1]


def test_inspect_reads_the_same_from_a_bare_library(cli, example):
    model, library = three_lacks().save(Path("m.tflite")), builds.library(example)
    bare = cli("inspect", "--json", model, "--against", library).json()
    assert bare == cli("inspect", "--json", model, "--against", example / "manifest.json").json()
    assert len(bare["models"][0]["problems"]) == 3
    Path("other.so").write_bytes(library.read_bytes().replace(b"litesmith_runtime", b"x" * 17))
    assert "does not list its ops" in cli("inspect", model, "--against", "other.so").err


def test_the_tensors_that_the_settings_keep_are_proved(cli, example):
    (model,) = locate.load([EXAMPLE], catalog.pinned())
    inner = model.subgraphs[0].nodes[0].outputs[0].name
    Path("litesmith.toml").write_text(f'keep-tensors = ["{inner}"]')
    (run, *_) = manifest.read(builds.build("dist", EXAMPLE)).proofs[0].runs
    assert (run.outcome, run.delegated) == (
        "agrees",
        manifest.read(example).proofs[0].runs[0].delegated,
    )
    assert "1 of 1 kept tensors compared" in run.detail
    assert cli("package", "c").code == 0
    Path("litesmith.toml").write_text(f'keep-tensors = ["{inner}x"]')
    assert f"Did you mean {inner!r}" in cli("build", "--model", EXAMPLE).err


def test_packing_other_bytes_under_one_version_warns(cli, example):
    builds.copy(example, Path("dist"))
    assert cli("package", "c").err == cli("package", "c").err == ""
    Path("litesmith.toml").write_text('package.c.library = "other"')
    assert "was already packed, with other bytes" in cli("package", "c").err
