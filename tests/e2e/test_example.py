"""Real builds for the example model, and what can be done with them. No outside file is needed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import lief
import numpy as np
import pytest

from litesmith import toolchain
from litesmith.compile import interface
from litesmith.core import manifest, targets
from litesmith.platforms.drivers import zig
from litesmith.stages import build
from litesmith.system import archive, files, resources
from litesmith.system.cache import Cache
from litesmith.verify import reference, runner
from tests.support import builds, graphs

EXAMPLE = resources.EXAMPLE_MODEL


def test_it_agrees_with_the_reference_and_xnnpack_does_the_work(example):
    stored = manifest.read(example)
    (run,) = stored.proofs[0].runs
    assert (stored.evidence, run.outcome, run.reference) == ("ran", "agrees", reference.name())
    assert (run.delegated, run.nodes) == (2, 3)


def test_the_manifest_describes_every_file_that_ships(example):
    stored = manifest.read(example)
    shipped = {name for name in files.walk(example) if not name.startswith("proof/")}
    shipped -= {*stored.symbols}
    assert {file.path for file in stored.files} == shipped - {manifest.NAME}
    assert all(files.sha256(example / file.path) == file.sha256 for file in stored.files)
    notices = (example / "NOTICES.txt").read_text(encoding="utf-8")
    assert all(source.repository in notices for source in stored.sources)


def test_it_exports_what_its_headers_declare_and_nothing_else(example):
    assert builds.exports(example) == {*manifest.read(example).exports}
    assert all(name.startswith("TfLite") for name in builds.exports(example))


def test_memory_is_copied_by_the_systems_c_library(example):
    imported = lief.parse(builds.library(example)).imported_functions
    assert {"memcpy", "memmove", "memset"} <= {f.name.lstrip("_") for f in imported}


def test_no_path_of_this_machine_is_in_it(example):
    content = builds.library(example).read_bytes()
    for folder in (Cache.default().root, toolchain.find().zig.parent, Path.home()):
        assert os.fsencode(folder) + b"/" not in content


@pytest.mark.parametrize(("driver", "language"), [("cc", "c"), ("c++", "c++")])
def test_each_header_compiles_alone(example, driver, language):
    for name in files.walk(example / "include"):
        if interface.is_cxx((example / "include" / name).read_bytes()):
            continue  # These all lead to one header, which test_switching.py compiles.
        Path("use.c").write_text(f'#include "{name}"\nint used;\n')
        command = [
            toolchain.find().zig,
            driver,
            *zig.target_options(targets.host()),
            "-x",
            language,
        ]
        subprocess.run(
            [*command, "-I", example / "include", "-c", "use.c", "-o", "use.o"], check=True
        )


def test_an_op_file_gives_the_same_library_and_the_suite_proves_it(cli, example):
    cli("inspect", EXAMPLE, "--write-ops", "ops.toml")
    built = builds.build("private", flags=["--ops", "ops.toml"])
    assert builds.library(built).read_bytes() == builds.library(example).read_bytes()
    assert (manifest.read(built).evidence, builds.outcomes(built)) == ("ran", set())
    assert manifest.read(built).has_passed_conformance()
    assert cli("verify", "--out", "private", "--require-run").code == 0


def test_unused_op_codes_change_nothing_and_the_model_loads(example):
    graph = graphs.Graph()
    graph.model = graphs.unpack(EXAMPLE.read_bytes())
    graph.declare("LSTM")
    graph.declare("CONV_2D", version=99)
    graph.declare("FlexErf", custom=True)
    built = builds.build("dist", graph.save(Path("declares more.tflite")))
    assert builds.library(built).read_bytes() == builds.library(example).read_bytes()
    assert builds.outcomes(built) <= {"agrees", "not compared"}


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graphs.one_op("TANH"), "'TANH'"),
        (graphs.dense(), "FULLY_CONNECTED, but not for FLOAT32"),
    ],
    ids=["op", "type"],
)
def test_what_was_left_out_is_refused_by_name_and_inspect_knows(cli, example, graph, message):
    model = graph.save(Path("other.tflite"))
    (run,) = builds.run(example, builds.record(Path("cases"), model))
    assert run.outcome == "failed"
    assert message in run.detail
    assert "signal" not in run.detail
    package = Path("package.tar.gz")
    archive.write_tar_gz(package, {"x/manifest.json": (example / manifest.NAME).read_bytes()})
    for against in (example, example.parent, example / manifest.NAME, package):
        assert cli("inspect", EXAMPLE, "--against", against).code == 0
        assert "this build left out" in cli("inspect", model, "--against", against).out


def test_without_xnnpack_it_is_smaller_and_still_agrees(example):
    built = builds.build("dist", EXAMPLE, flags=["--no-xnnpack"])
    assert builds.outcomes(built) == {"agrees"}
    assert builds.library(built).stat().st_size < 0.6 * builds.library(example).stat().st_size
    assert builds.exports(built) == {
        name for name in builds.exports(example) if not re.search("XNNPack|WeightCache", name)
    }


def test_without_the_reference_models_run_and_nothing_is_called_compared(cli, example, monkeypatch):
    monkeypatch.setattr(reference, "name", lambda: None)
    result, built = cli("build", "--model", EXAMPLE), Path("dist", example.name)
    assert result.out.splitlines()[-1].startswith("Not proved: nothing was compared")
    stored = manifest.read(built)
    assert {stored.evidence, *(proof.evidence for proof in stored.proofs)} == {"inspected"}
    assert builds.outcomes(built) == {"not compared"}


def test_a_mismatch_fails_the_build_and_keeps_the_last_good_one(cli, example, monkeypatch):
    real = runner.Runner.outputs

    def skewed(program, case):
        calls = real(program, case)
        if "probabilities" in calls[-1].tensors:
            calls[-1].tensors["probabilities"] = calls[-1].tensors["probabilities"] ^ np.int8(2)
        return calls

    monkeypatch.setattr(runner.Runner, "outputs", skewed)
    monkeypatch.setattr(build.evidence, "proofs_still_true", lambda *_: ())
    before = (builds.copy(example, Path("dist")) / manifest.NAME).read_bytes()
    result = cli("build", "--model", EXAMPLE)
    assert result.code == 1
    assert "output 'probabilities' of 'classify' is off by 2" in result.err
    assert [path.name for path in Path("dist").iterdir()] == [example.name]
    assert Path("dist", example.name, manifest.NAME).read_bytes() == before


def test_verify_needs_only_the_folder(cli, example, empty_cache, monkeypatch):
    monkeypatch.setattr(reference, "name", lambda: None)
    moved = builds.copy(example, Path("dist"))
    for path in (moved / "proof").iterdir():
        path.chmod(0o644)
    result = cli("verify", "--require-run")
    assert result.code == 0
    assert "agrees with ai-edge-litert" in result.out
    with builds.library(moved).open("ab") as library:
        library.write(b"\0")
    assert "not the file in the manifest" in cli("verify").err


def test_a_build_where_xnnpack_takes_nothing_fails(example):
    built = builds.build("dist", EXAMPLE, flags=["--no-xnnpack"])
    stored = json.loads((built / manifest.NAME).read_text())
    (built / manifest.NAME).write_text(json.dumps(stored | {"xnnpack": True}))
    (run,) = builds.run(built, example / "proof")
    assert run.outcome == "failed"
    assert "XNNPACK took no nodes" in run.detail


@pytest.mark.skipif(sys.platform != "linux", reason="only the Linux linker prints a map")
def test_the_size_report_adds_up_and_names_ops(cli, example):
    (parts,) = manifest.read(example).sizes.values()
    assert sum(parts.values()) == builds.library(example).stat().st_size
    assert parts["XNNPACK microkernels"] > parts["op CONV_2D"] > 0
    assert "op CONV_2D" in cli("size", "--out", example).out


def test_bench_measures_both_runtimes(cli, example):
    options = ["--out", example, "--rounds", "3", "--json", "--chart", "chart.svg"]
    ours, peer = cli("bench", EXAMPLE, *options).json()["measurements"]
    assert (ours["runtime"], ours["size"]) == ("tailored", builds.library(example).stat().st_size)
    assert (peer["runtime"], peer["latency"]["2"]["ratio"]) == (reference.name(), 1)
    assert min(ours["latency"]["1"]["median_ms"], ours["first_result_ms"], peer["size"]) > 0
    assert Path("chart.svg").read_text().count("<circle") == 2
    assert cli("bench", graphs.one_op("TANH").save(Path("m.tflite")), *options).code == 1


def test_bench_shows_each_op_and_where_it_ran(cli, example):
    Path("litesmith.toml").write_text(f"models = [{str(EXAMPLE)!r}]")
    options = ["--out", example, "--rounds", "3", "--ops", "--threads", "2"]
    (profile,) = cli("bench", *options, "--json").json()["profiles"]
    in_xnnpack = [op["op"].partition(" (")[0] for op in profile["ops"] if op["node"] is None]
    assert {"Convolution", "Fully Connected"} <= {*in_xnnpack}
    assert [op["op"] for op in profile["ops"] if op["node"] is not None] == ["SOFTMAX"]
    assert profile["threads"] == 2
    assert "ran outside XNNPACK: SOFTMAX." in cli("bench", *options).out
    assert "No model has the input 'audio'" in cli("bench", *options, "--shape", "audio=1,2").err


def test_inspect_says_runs_only_of_a_runtime_that_has_run_the_model(cli, example):
    assert f"Runs on {example}." in cli("inspect", EXAMPLE, "--against", example.parent).out
    assert "Nothing was run" in cli("inspect", EXAMPLE, "--against", example / manifest.NAME).out
    assert "Runs on TensorFlow 2.22.0." in cli("inspect", EXAMPLE, "--run").out

    graph = graphs.Graph()
    graph.model = graphs.unpack(EXAMPLE.read_bytes())
    graph.model.subgraphs[0].tensors[0].quantization.zeroPoint = [1, 2]
    result = cli("inspect", graph.save(Path("m.tflite")), "--against", example, "--json")
    (report,) = result.json()["models"]
    assert (result.code, report["ran_on"]) == (1, None)
    assert "zero_point" in report["problems"][0]
