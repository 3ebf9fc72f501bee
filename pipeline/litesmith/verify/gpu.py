"""Proves the GPU delegate. If it fails, the CPU takes over and the outputs still agree, so only
the count of nodes that it took shows anything.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from litesmith.manifest import PROOF_FOLDER, Evidence, Outcome, Proof, Run
from litesmith.process import Result
from litesmith.targets import Slice
from litesmith.verify import cases, compare, prove
from litesmith.verify.cases import Case
from litesmith.verify.launch import Launcher, Ways

DELEGATE = "gpu"
PRECISIONS = {"fp32": "false", "fp16": "true"}
"""Each with its value of the option `precision_loss`."""

_BACKENDS = ("opencl", "opengl")
_NO_DEVICE = 3
_SOFTWARE = re.compile(r"Oclgrind|llvmpipe|softpipe|SwiftShader")
_DEVICE = re.compile(r"(?m)^device (.+)")


def proofs(folder: Path, target: Slice, ways: Ways) -> list[Proof]:
    """One for each backend that has a device."""
    stored = cases.read(folder / PROOF_FOLDER)
    launchers, note = ways
    found: list[Proof] = []
    if launchers and any(case.runnable for case in stored):
        with prove.workbench(folder, target, target.library, target.gpu_library) as runner:
            for backend in _BACKENDS:
                found += _on_backend(
                    folder / PROOF_FOLDER, stored, runner, launchers[0], target, backend
                )
        note = f"It loads on {launchers[0].cpu}, and finds no OpenCL or OpenGL ES device."
    runs = tuple(map(prove.not_run, stored))
    return found or [Proof(target.name, DELEGATE, None, "inspected", note, runs)]


def _on_backend(
    folder: Path,
    stored: Sequence[Case],
    runner: Path,
    launcher: Launcher,
    target: Slice,
    backend: str,
) -> Iterator[Proof]:
    device, runs = "", []
    for case in stored:
        if not case.runnable:
            runs.append(prove.not_run(case))
            continue
        for precision, loss in PRECISIONS.items():
            options = [f"./{target.gpu_library}", "backend", backend, "precision_loss", loss]
            result = prove.execute(folder, case, runner, launcher, options)
            if result.code == _NO_DEVICE:
                return
            # With no name, the library did not start, and the run has failed.
            device = named[1].strip() if (named := _DEVICE.search(result.stdout)) else launcher.cpu
            runs.append(_judge(folder, case, runner, launcher, result, precision))
    evidence: Evidence = "emulated" if _SOFTWARE.search(device) else launcher.evidence
    if not any(run.delegated for run in runs):
        evidence = "inspected"
    yield Proof(target.name, DELEGATE, device, evidence, "", tuple(runs))


def _judge(
    folder: Path, case: Case, runner: Path, launcher: Launcher, result: Result, precision: str
) -> Run:
    taken = prove.taken_by("TfLiteGpuDelegate", result)

    def run(outcome: Outcome, detail: str) -> Run:
        plain = prove.recorded(case, result, launcher, outcome, detail, taken)
        return msgspec.structs.replace(plain, precision=precision, on_cpu=prove.left_on_cpu(result))

    if not taken and not case.expects_gpu and _DEVICE.search(result.stdout):
        return run("not run", "the GPU delegate has none of its ops")
    if result.code:
        return run("failed", result.complaint())
    if not taken:
        return run("failed", f"it fell back to the CPU:\n{result.complaint()}")
    # The GPU computes a quantized model in floats.
    bound = (
        compare.HALF if precision == "fp16" else compare.ROUNDING if case.rounds else compare.EXACT
    )
    return run(*prove.compared(folder, case, runner, bound))
