"""The WebAssembly build, and its npm package in Node and in Chromium."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import requests
import wasmtime

from litesmith import packages
from litesmith.binaries import wasm
from litesmith.cli import main
from litesmith.core import manifest
from litesmith.system import archive, resources
from litesmith.verify import cases, tensor_file
from tests.support import builds, faults, graphs, web
from tests.support import upstream_faults_builtin as builtin
from tests.support import upstream_faults_xnnpack as xnnpack

TYPES = "float16 bfloat16 float32 float64 complex64 complex128 bool string int4"
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def passing_on_every_type():
    graph = graphs.Graph()
    for kind in (*TYPES.split(), *INTEGERS):
        graph.graph.outputs.append(graph.input((2,), kind))
        graph.graph.tensors[-1].name = kind
    return graph


def packed(built):
    assert main(["package", "web", "--out", str(built.parent)]) == 0
    return next(built.parent.glob("packages/*.tgz"))


def build(folder):
    signatures = graphs.two_signatures().save(folder / "signatures.tflite")
    return builds.build(folder / "dist", resources.EXAMPLE_MODEL, signatures, target="wasm32")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("web"))


@pytest.fixture(scope="module")
def project(built, need, tmp_path_factory):
    need("npm")
    folder = web.project(tmp_path_factory.mktemp("npm") / "app é", packed(built))
    shutil.copy(resources.EXAMPLE_MODEL, folder)
    shutil.copytree(web.ROOT / "examples/web", folder / "example")
    for name, graph in {
        "signatures": graphs.two_signatures(),
        "tanh": graphs.one_op("TANH"),
        "types": passing_on_every_type(),
        "order": graphs.with_three_orders(signed=True),
        "unsigned": graphs.with_three_orders(signed=False),
    }.items():
        graph.save(folder / f"{name}.tflite")
    return folder


def test_it_is_proved_op_by_op_on_the_file_that_ships(built, cli):
    (proof,) = manifest.read(built).proofs
    assert (proof.evidence, proof.cpu.split()[0]) == ("ran", "wasmtime")
    assert [(run.outcome, run.ops_compared) for run in proof.runs] == [("agrees", 3), ("agrees", 2)]
    assert [check.passed for check in proof.checks] == [True]
    shipped = archive.walk(packed(built))["package/lib/libtensorflowlite_c.wasm"]
    assert shipped == builds.library(built).read_bytes()
    assert cli("audit", "--json", built.parent).json()["findings"] == []


def test_a_fault_in_its_kernels_is_found(cli, monkeypatch):
    right = '#include "kernels/depthwise.h"'
    faults.seed(monkeypatch, "simd128.c", right, f"#define join(a, b) join(b, a)\n{right}")
    signatures = graphs.two_signatures().save(Path("signatures.tflite"))
    models = (f"--model={path}" for path in (resources.EXAMPLE_MODEL, signatures))
    result = cli("build", "--target=wasm32", *models)
    assert result.code == 1
    assert re.search("CONV_2D.*first op that differs", result.err, re.DOTALL)


@pytest.mark.parametrize("name", sorted(packages.by_name().keys() - {"web"}))
def test_no_other_format_packs_it(built, cli, name):
    builds.copy(built, Path("dist"))
    assert cli("package", name).code == 2
    assert not Path("dist/packages").exists()


def test_the_other_commands_take_it(built, cli):
    assert "op CONV_2D" in cli("size", "--out", built).out
    assert cli("diff", built, packed(built)).code == 0
    options = ("--out", built, "--rounds=3", "--threads=1", resources.EXAMPLE_MODEL)
    assert "tailored, wasm32" in cli("bench", *options).out
    assert "no profiler" in cli("bench", "--ops", *options).err
    assert "Did you mean 'wasm32'?" in cli("build", "--target=web").err
    assert "no static library" in cli("build", "--target=wasm32", "--static").err


def test_its_symbol_file_has_the_same_code_with_names(built):
    images = (builds.library(built), built / "symbols/libtensorflowlite_c.debug.wasm")
    shipped, named = (
        {(s.kind, s.name): s.content for s in wasm.sections(p.read_bytes())} for p in images
    )
    assert shipped.items() < named.items()
    assert b"tflite::Subgraph::Invoke" in named[wasm.CUSTOM, "name"]
    assert wasmtime.Module.from_file(wasmtime.Engine(), images[1]).exports


def test_the_audit_notices_a_module_that_is_cut_off(built, cli):
    Path("m.wasm").write_bytes(builds.library(built).read_bytes()[:-9])
    assert "unreadable-binary" in cli("audit", "m.wasm").out


def test_in_node(project):
    web.node(project, "api.test.js")


def test_in_chromium(project, need):
    need("chromium")
    web.node(project, "browser.test.js")


@pytest.mark.slow
def test_a_build_from_nothing_has_the_same_bytes(built, monkeypatch, cli):
    Path("litesmith.toml").write_text('targets = ["wasm32"]')
    assert cli("sources", "--write-bundle", "sources.tar.gz").code == 0
    monkeypatch.setenv("LITESMITH_CACHE", str(Path("another cache").resolve()))
    Path("litesmith.toml").write_text('sources = "sources.tar.gz"')
    assert builds.library(build(Path.cwd())).read_bytes() == builds.library(built).read_bytes()


@pytest.mark.slow
def test_the_example_is_built_and_served():
    command = [sys.executable, web.ROOT / "examples/web/serve.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if line.startswith("Open")).split()[1]
            for name in ("", "digits.tflite", "package/lib/libtensorflowlite_c.wasm"):
                assert requests.get(address + name, timeout=10).ok
        finally:
            server.terminate()


def as_json(array):
    if array.dtype.kind == "O":
        return {"array": "Array", "values": [text.decode() for text in array.flat]}
    name = f"{'Big' if array.dtype.name.endswith('int64') else ''}{array.dtype.name.title()}Array"
    return {"array": name, "values": array.ravel().tolist()}


@pytest.fixture(scope="module")
def full_wasm(tmp_path_factory):
    return builds.build(tmp_path_factory.mktemp("full") / "dist", target="wasm32")


@pytest.mark.slow
def test_it_is_right_where_the_reference_is_wrong(full_wasm):
    layer = builtin.Case(
        graphs.dense(), [np.full((3, 32), np.nan, "f")], [np.full((3, 16), np.nan, "f")]
    )
    every, wrong = builtin.faults() | xnnpack.faults() | builtin.lost_nans() | {"NaN": layer}, []
    with builds.program(full_wasm, full_wasm / "proof") as running:
        for name, (graph, inputs, right, _) in every.items():
            call = tensor_file.Call("", {str(at): array for at, array in enumerate(inputs)})
            _, answers = running.execute_copy(graph.save, [call], [])
            if not (answers and all(map(builtin.is_right, answers[0].tensors.values(), right))):
                wrong.append(name)
    assert wrong == []


@pytest.mark.slow
def test_the_full_runtime_gives_linuxs_outputs_for_the_public_models(
    full, full_wasm, recorded, need
):
    need("chromium")
    built = full_wasm
    assert [check.passed for check in manifest.read(built).proofs[0].checks] == [True]
    assert {run.outcome for run in builds.run(built, recorded)} == {"agrees"}
    folder, asked, expected = web.project(Path("app"), packed(built)), {}, {}
    with builds.program(full, recorded) as running:
        for case in cases.read(recorded):
            assert running.execute(case).code == 0
            shutil.copy(recorded / case.file("tflite"), folder / case.model)
            expected[case.model] = running.outputs(case)
            asked[case.model] = [
                {
                    "signature": call.signature,
                    "inputs": {n: as_json(a) | {"shape": a.shape} for n, a in call.tensors.items()},
                }
                for call in tensor_file.read(recorded / case.file("inputs"))
            ]
    (folder / "cases.json").write_text(json.dumps(asked))
    web.node(folder, "run_cases.js")
    answers = json.loads((folder / "node.json").read_text())
    assert answers == json.loads((folder / "chromium.json").read_text())
    for model, calls in expected.items():
        for call, outputs in zip(calls, answers[model], strict=True):
            for name, right in call.tensors.items():
                if right.dtype.kind == "f":
                    margin = 1e-4 * np.abs(right).max(initial=1)
                    np.testing.assert_allclose(
                        outputs[name], right.ravel(), 0, margin, err_msg=model
                    )
                else:
                    assert outputs[name] == as_json(right)["values"], model
