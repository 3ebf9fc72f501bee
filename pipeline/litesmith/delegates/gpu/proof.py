"""Proves the GPU delegate.

If it fails, the CPU takes over and the outputs still agree. So only the count of nodes that it took
shows anything.
"""

import re
from collections.abc import Sequence

import msgspec

from litesmith.bench import c_api
from litesmith.bench.side_by_side import Contender
from litesmith.core import manifest
from litesmith.core.manifest import Evidence, Proof, Run
from litesmith.delegates.gpu import ops
from litesmith.models import locate
from litesmith.system import console
from litesmith.system.process import Result
from litesmith.verify import compare, runner
from litesmith.verify.cases import Case
from litesmith.verify.judging.bounds import ONE_OP_AT_HALF_PRECISION, Bounds
from litesmith.verify.judging.judge import Judge
from litesmith.verify.prove import ProofRequest
from litesmith.verify.runner import Judgement, Runner

NAME = "gpu"
LIBRARY_STEM = "tensorflowlite_gpu_delegate"

HALF_PRECISION = Bounds(compare.Bound(steps=32, relative=0.05), ONE_OP_AT_HALF_PRECISION)
"""docs/proof.md has the measurements behind it."""

_PRECISION_LOSS = {"fp32": "false", "fp16": "true"}
_BACKENDS = ("opencl", "opengl")
_KERNEL = "TfLiteGpuDelegate"
_NO_DEVICE = 3
_SOFTWARE = re.compile(r"Oclgrind|llvmpipe|softpipe|SwiftShader")
_DEVICE = re.compile(r"(?m)^device (.+)")


def prove(request: ProofRequest) -> list[Proof]:
    """Returns one proof for each backend that has a device."""
    if known := [p for p in request.known if p.delegate == NAME and p.cpu and not p.device]:
        return known
    target, stored, note = request.target, request.cases(), request.launchers.advice
    if request.launchers.available and any(case.runnable for case in stored):
        launcher = request.launchers.available[0]
        libraries = [target.library, target.shared(LIBRARY_STEM)]
        with runner.of_build(request.folder, target, launcher, libraries) as program:
            attempts = [_on_backend(request, stored, program, backend) for backend in _BACKENDS]
        if proofs := [proof for proof in attempts if proof]:
            return proofs
        note = f"It loads on {launcher.cpu}, and finds no OpenCL or OpenGL ES device."
    return [Proof(target.name, NAME, None, "inspected", note, tuple(map(runner.not_run, stored)))]


def contenders(request: ProofRequest, core: Contender) -> list[Contender]:
    """What `bench` should time: the delegate at each precision.

    There are none unless the proof, run now, shows the delegate taking nodes.
    """
    proof = prove(request)[0]
    if proof.evidence == "inspected" or manifest.failures([proof]):
        console.status(f"The GPU delegate is not timed. {proof.note or 'It fails its proof.'}")
        return []
    path = (request.folder / "lib" / request.target.shared(LIBRARY_STEM)).resolve()
    return [
        Contender(
            f"{core.label}, {precision} on {proof.cpu}",
            core.size + path.stat().st_size,
            c_api.SEPARATOR.join([core.runtime, str(path), "precision_loss", loss]),
        )
        for precision, loss in _PRECISION_LOSS.items()
    ]


def _on_backend(
    request: ProofRequest, stored: Sequence[Case], program: Runner, backend: str
) -> Proof | None:
    """Runs every case at both precisions. Returns None if the backend has no device."""
    library = f"./{request.target.shared(LIBRARY_STEM)}"
    device, runs = "", []
    for case in stored:
        if not case.runnable:
            runs.append(runner.not_run(case))
            continue
        for precision, loss in _PRECISION_LOSS.items():
            delegate = [library, "backend", backend, "precision_loss", loss]
            result = program.execute(case, delegate)
            if result.code == _NO_DEVICE:
                return None
            # With no name, the library did not start, and the run has failed.
            named = _DEVICE.search(result.stdout)
            device = named[1].strip() if named else program.launcher.cpu
            bounds = _bounds(case, precision)
            with program.showing_progress(case) as shown:
                judge = Judge(shown, case, request.catalog, bounds, delegate, _KERNEL)
                runs.append(_run(judge, result, precision))
    evidence: Evidence = "emulated" if _SOFTWARE.search(device) else program.launcher.evidence
    if not any(run.delegated for run in runs):
        evidence = "inspected"
    return Proof(request.target.name, NAME, device, evidence, "", tuple(runs))


def _bounds(case: Case, precision: str) -> Bounds:
    if precision == "fp16":
        return HALF_PRECISION
    # The GPU computes a quantized model in floats.
    return Bounds(compare.ROUNDING if case.rounds else compare.EXACT)


def _run(judge: Judge, result: Result, precision: str) -> Run:
    """Decides the outcome of one case that has run on the GPU."""
    case, program, taken = judge.case, judge.program, runner.nodes_taken_by(_KERNEL, result)

    def run(judgement: Judgement) -> Run:
        plain = program.record(case, result, judgement, taken)
        on_cpu = runner.ops_left_on_cpu(result, judge.catalog)
        return msgspec.structs.replace(plain, precision=precision, on_cpu=on_cpu)

    if not taken and _DEVICE.search(result.stdout):
        (model,) = locate.load([program.cases_folder / case.file("tflite")], judge.catalog)
        expected, _ = ops.split(model)
        if not expected:
            return run(Judgement("not run", "the GPU delegate has none of its ops"))
    if result.code:
        return run(Judgement("failed", result.complaint()))
    if not taken:
        return run(Judgement("failed", f"it fell back to the CPU:\n{result.complaint()}"))
    return run(judge.judgement())
