"""The conformance suite."""

import dataclasses
import re
import sys
from pathlib import Path

import pytest

from litesmith.core import catalog, manifest, targets
from litesmith.models import kernel_types, locate
from litesmith.system import resources
from litesmith.verify import cases, compare, conformance, inputs, tensor_file
from tests.support import builds, faults, refused_types

IGNORE_THEIR_VALUES = {"RANK", "SHAPE", "ZEROS_LIKE"}


def stored(built, kind):
    return tensor_file.read(built / "proof" / cases.suite(built / "proof").file(kind))


def test_a_full_build_passes_it_on_every_cpu_and_names_what_it_leaves_out(full):
    built = manifest.read(full)
    covered, not_covered = built.conformance.covered, built.conformance.not_covered
    assert all(proof.checks[0].passed for proof in built.proofs)
    assert len(covered.keys() & built.ops.builtin.keys()) >= 140
    assert sorted([*covered, *not_covered]) == sorted(built.ops.builtin | built.ops.custom)
    assert {"float32", "int8", "uint8", "int16", "hybrid"} <= set(covered["CONV_2D"])


def test_a_tailored_build_has_the_cases_of_its_own_ops_and_types(example):
    built = manifest.read(example)
    assert built.conformance.covered == dict.fromkeys(built.ops.builtin, ("int8",))
    assert built.has_passed_conformance()


@pytest.mark.skipif(targets.host().name != "linux-x86_64", reason="it names x86 kernels")
def test_it_runs_each_family_of_kernels_that_qemu_has_and_names_the_others(need, example):
    need("qemu-x86_64")
    built = manifest.read(example)
    ran = {family for proof in built.proofs for family in proof.kernel_families}
    unrun = {*built.unrun_kernels[built.target]}
    assert {"baseline", "sse4.1", "avx", "avx2"} <= ran
    assert ran ^ unrun == {*built.kernel_families[built.target]}
    assert len(unrun & {"avxvnni", "avx512", "avx512vnni", "amx"}) >= 3  # A CPU gets only one.


@pytest.mark.skipif(targets.host().name != "linux-x86_64", reason="it changes an x86 kernel")
def test_a_fault_in_a_family_that_runs_no_model_fails_the_build(cli, need, monkeypatch):
    need("qemu-x86_64")
    name = "qs8-qc8w-gemm-1x4c8-minmax-fp32-sse41-ld64.c"
    faults.seed(monkeypatch, name, "scalar.output_zero_point)", "scalar.output_zero_point + 3)")
    result = cli("build", "--model", resources.EXAMPLE_MODEL)
    assert result.code == 1
    assert re.search(r"other CPUs on .*: on qemu Nehalem, \d of \d cases differ", result.err)


def test_each_case_would_reject_zeros_and_the_outputs_of_another_input(full):
    (model,) = locate.load([full / "proof" / "0.tflite"], catalog.pinned())
    nodes = {s.key: model.subgraphs[s.subgraph].nodes[-1] for s in model.signatures}
    runs = {key: [] for key in nodes}
    for given, answer in zip(stored(full, "inputs"), stored(full, "expected"), strict=True):
        expected = conformance.expectations(nodes[given.signature], given, answer)
        runs[given.signature].append([*expected.values()])
    entries = inputs.entry_points(model)
    blind = {
        nodes[key].code.name
        for key, own in runs.items()
        if not compare.can_fail(own, has_inputs=bool(entries[key]))
    }
    assert blind == IGNORE_THEIR_VALUES


def test_a_case_that_differs_fails_verify_and_is_named(cli, full):
    built = builds.copy(full, Path("dist"))
    answers = [
        dataclasses.replace(call, tensors={"0": call.tensors["0"] + 1})
        if call.signature == "ARG_MAX int8"
        else call
        for call in stored(built, "expected")
    ]
    tensor_file.write(built / "proof" / "0.expected", answers)
    result = cli("verify")
    assert result.code == 1
    assert "cases differ: ARG_MAX int8: output 0 is off by 1, and 0 is allowed" in result.err
    assert not manifest.read(built).has_passed_conformance()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="each case runs in a fork")
def test_the_table_of_refused_types_is_what_the_kernels_say(full):
    assert refused_types.learn(full) == kernel_types.load()
