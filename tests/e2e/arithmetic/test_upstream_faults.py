"""The manual's list of the reference's faults is true, and the proof tells who is right."""

import platform
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from litesmith.core import manifest
from litesmith.sources import patches
from litesmith.verify import reference, tensor_file
from litesmith.verify.tensor_file import Call
from tests.support import builds, in_process, newer_versions
from tests.support import upstream_faults_builtin as builtin
from tests.support import upstream_faults_xnnpack as xnnpack

DOCS = Path(__file__).parents[3] / "docs"
FAULTS = builtin.faults() | {
    name.replace("-", " "): builtin.Case(*case) for name, case in xnnpack.faults().items()
}
FIRST_FOUR = {
    "detector on two threads": ("0040-", "TFLite_Detection_PostProcess"),
    "int32 reshaped twice": ("0041-", "ADD"),
    "transpose read twice": ("0020-a-transpose", "BATCH_MATMUL"),
    "int16 dense without a bias": ("0051-", "FULLY_CONNECTED"),
}


def is_right(found, case):
    pairs = zip(found, case.outputs, strict=True)
    return all(builtin.is_right(array, right) for array, right in pairs)


def has_avx512():
    return "avx512f" in Path("/proc/cpuinfo").read_text()


def test_the_page_lists_every_case_and_no_other():
    rows = re.findall(r"(?m)^\|.*\|(.*)\|$", (DOCS / "upstream-faults.md").read_text("utf-8"))
    assert sorted(re.findall("`(.*?)`", "".join(rows))) == sorted(FAULTS)


def test_the_table_of_newer_op_versions_is_the_references():
    assert newer_versions.table() in (DOCS / "python.md").read_text("utf-8")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the page is about x86-64")
@pytest.mark.parametrize("name", FAULTS)
def test_we_are_right_and_the_reference_is_not(full, name):
    case = FAULTS[name]
    ours = in_process.run(full, case.graph, case.inputs, threads=case.threads, xnnpack=True)
    assert is_right(ours, case)
    if name.replace(" ", "-") in xnnpack.ONLY_WITH_AVX512 and not has_avx512():
        pytest.skip("the reference is wrong only with AVX-512")
    paths = case.graph.save(Path("m.tflite")), Path("inputs"), Path("outputs")
    tensor_file.write(paths[1], [Call("", {str(at): a for at, a in enumerate(case.inputs)})])
    result = reference.run(*paths, xnnpack=True, runs=1, threads=case.threads)
    assert result.code or not is_right(tensor_file.read(paths[2])[0].tensors.values(), case)


def build_of(cli, name):
    """Builds a case's model, with its inputs as a sample."""
    case = FAULTS[name]
    np.savez("sample.npz", **{str(at): array for at, array in enumerate(case.inputs)})
    model = case.graph.save(Path("m.tflite"))
    return cli("build", "--model", model, "--sample", "m.tflite", "sample.npz")


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("int32 reshaped twice", "ADD"),
        ("transpose read twice", "BATCH_MATMUL"),
        ("CONV_2D with int2 weights", ""),
        ("hybrid depthwise with one scale", ""),
        ("softmax with seven axes", "XNNPACK"),
    ],
)
def test_the_proof_sides_with_the_library_and_says_why(full, name, op):
    recorded = builds.record(Path("cases").resolve(), FAULTS[name].graph.save(Path("m.tflite")))
    (run,) = builds.run(full, recorded, resize=True)
    assert run.outcome == "agrees", run.detail
    assert op in run.reference_faults[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", FIRST_FOUR)
def test_a_build_names_the_references_fault_and_fails_without_our_fix(cli, monkeypatch, name):
    patch, op = FIRST_FOUR[name]
    result = build_of(cli, name)
    assert (result.code, f"is wrong on m.tflite. {op}" in result.out) == (0, True), result.err
    (built,) = manifest.built_folders(Path("dist"))
    assert builds.outcomes(built) == {"agrees"}

    def without_the_fix(real, source):
        return [path for path in real(source) if not path.name.startswith(patch)]

    monkeypatch.setattr(patches, "for_source", partial(without_the_fix, patches.for_source))
    result = build_of(cli, name)
    assert (result.code, "m.tflite on " in result.err) == (1, True), result.err
