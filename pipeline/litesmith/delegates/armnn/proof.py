"""Proves Arm NN. The CPU takes over what it refuses, so the count of delegated nodes matters."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from litesmith.bench import c_api
from litesmith.bench.side_by_side import Contender
from litesmith.core import manifest
from litesmith.core.manifest import PROOF_FOLDER, Check, Proof, Run
from litesmith.delegates.armnn import parts
from litesmith.delegates.armnn.parts import Parts
from litesmith.run.launcher import Launcher
from litesmith.system import console, documents
from litesmith.verify import compare, runner
from litesmith.verify.cases import Case
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.judge import Judge
from litesmith.verify.prove import ProofRequest
from litesmith.verify.runner import Judgement, Runner

COMPUTE_LIBRARY_ROUNDING = compare.Bound(steps=40, relative=0.15)
"""For a quantized model on Arm Compute Library. docs/proof.md has the measurements behind it."""
ONE_OP = compare.Bound(steps=2, relative=1e-4, floor=0.01)
"""Arm NN's kernels do not all round to the nearest step."""

_KERNEL = "TfLiteArmNnDelegate"
_BACKEND = re.compile(r"(?m)^backend (\w+)")
_SAMPLE = "SampleDynamic"
_TEST_COUNTS = re.compile(r"test cases: *\d+ \| *(\d+) passed \| *(\d+) failed")
_FAILED_TEST = re.compile(r"(?m)^TEST CASE: +(.+)")
_FAILED_TESTS_NAMED = 5
_WITHOUT_OPENCL = (
    "--case-sensitive=true",
    "--source-file-exclude=Cl*Tests.cpp,ICL*,OpenCl*,Fp16SupportTest.cpp,FileOnlyProfiling*",
    "--test-suite-exclude=*Gpu*",
    "--test-case-exclude=*Gpu*,*ToCl,Neon_Cl_*,*DuplicateComputeDeviceWithFallback",
)


def prove(request: ProofRequest) -> list[Proof]:
    """Returns one proof for the library, and then those of the delegate on each backend."""
    built = documents.convert(
        request.manifest.delegate_options.get(parts.NAME), Parts, request.folder
    )
    name, launchers = request.target.name, request.launchers.available
    skipped = {"runnable": False, "note": "armnn.skip-models names it"}
    stored = [
        msgspec.structs.replace(case, **skipped)
        if {case.model, Path(case.model).name} & {*built.skip_models}
        else case
        for case in request.cases()
    ]
    backends = built.backends if built.delegate else ()

    def unproved(backend: str | None, note: str) -> Proof:
        runs = tuple(map(runner.not_run, stored)) if backend else ()
        return Proof(name, parts.NAME, None, "inspected", note, runs, backend)

    if not launchers:
        return [unproved(backend, request.launchers.advice) for backend in (None, *backends)]
    first = launchers[0]
    earlier = [proof for proof in request.known if proof.delegate == parts.NAME]
    if any(proof.cpu == first.cpu for proof in earlier):
        return earlier
    working, checks = _probe(request.folder, stored, first, built)
    if built.unit_tests and first.runs_unit_tests:
        lacks_gpu = "GpuAcc" in built.backends and "GpuAcc" not in working
        checks.append(_unit_tests(request.folder, first, _WITHOUT_OPENCL if lacks_gpu else ()))
    found = [Proof(name, parts.NAME, first.cpu, first.evidence, checks=tuple(checks))]
    for backend in backends:
        if backend not in working:
            lacking = "an OpenCL GPU" if backend == "GpuAcc" else "this backend"
            found.append(unproved(backend, f"It does not find {lacking} on {first.cpu}."))
        elif backend == "CpuAcc":  # Only this one chooses its kernels by the CPU.
            found += (_on_backend(request, stored, launcher, backend) for launcher in launchers)
        else:
            found.append(_on_backend(request, stored, first, backend))
    return found


def contenders(request: ProofRequest, core: Contender) -> list[Contender]:
    """What `bench` should time: each backend that the proof, run now, shows taking nodes."""
    lib = (request.folder / "lib").resolve()
    found = []
    for proof in prove(request):
        if not proof.backend or proof.evidence == "emulated":
            continue
        if proof.evidence == "inspected" or manifest.failures([proof]):
            reason = proof.note or "It fails its proof."
            console.status(f"Arm NN's {proof.backend} is not timed. {reason}")
            continue
        size = core.size + sum((lib / n).stat().st_size for n in (parts.PLUGIN, parts.LIBRARY))
        options = ["backends", proof.backend, "number-of-threads", c_api.THREAD_COUNT]
        runtime = c_api.SEPARATOR.join([core.runtime, str(lib / parts.PLUGIN), *options])
        found.append(Contender(f"{core.label}, Arm NN {proof.backend}", size, runtime))
    return found


def _unit_tests(folder: Path, launcher: Launcher, filters: Sequence[str]) -> Check:
    console.status("Running Arm NN's unit tests")
    with runner.temporary_copy(folder / PROOF_FOLDER / parts.UNIT_TESTS, ()) as program:
        result = launcher.run(program, [], ["--no-colors", *filters])
    counts = _TEST_COUNTS.search(result.stdout)
    detail = f"{counts[1]} passed, {counts[2]} failed" if counts else result.complaint(2)
    if result.code and (failed := _FAILED_TEST.findall(result.stdout)):
        detail += f": {', '.join(failed[:_FAILED_TESTS_NAMED])}"
    if filters:
        detail += ", without those that need OpenCL"
    passed = not result.code and bool(counts and int(counts[1]))
    return Check("unit tests", passed, detail, result.code)


def _probe(
    folder: Path, stored: Sequence[Case], launcher: Launcher, built: Parts
) -> tuple[list[str], list[Check]]:
    """Runs a program on Arm NN's C++ API. Returns the backends that work, and what was checked."""
    libraries = [parts.LIBRARY]
    expected = {*built.backends} - {"GpuAcc"}  # Only GpuAcc needs something of the machine.
    if built.sample_backend:
        libraries.append(parts.SAMPLE_BACKEND)
        expected.add(_SAMPLE)
    paths = (folder / "lib" / name for name in libraries)
    with runner.temporary_copy(folder / PROOF_FOLDER / parts.PROBE, paths) as probe:
        result = launcher.run(probe, [], [])
        if result.code:
            return [], [Check("backends", False, result.complaint(), result.code)]
        working = sorted(_BACKEND.findall(result.stdout))
        detail = f"found {', '.join(working) or 'none'}"
        if missing := sorted(expected.difference(working)):
            detail += f", and not {', '.join(missing)}"
        checks = [Check("backends", not missing, detail)]
        if built.parser:
            checks += _parser_checks(folder, stored, probe, launcher)
    return working, checks


def _parser_checks(
    folder: Path, stored: Sequence[Case], probe: Path, launcher: Launcher
) -> Iterator[Check]:
    """Loads each model with Arm NN's own parser."""
    for case in stored:
        if not case.runnable:
            continue
        name = case.file("tflite")
        shutil.copyfile(folder / PROOF_FOLDER / name, probe.with_name(name))
        result = launcher.run(probe, [], [name])
        detail = result.complaint(2) if result.code else "loaded"
        yield Check(f"parser: {case.model}", not result.code, detail, result.code)


def _on_backend(
    request: ProofRequest, stored: Sequence[Case], launcher: Launcher, backend: str
) -> Proof:
    target = request.target
    libraries = [target.library, parts.PLUGIN, parts.LIBRARY]
    with runner.of_build(request.folder, target, launcher, libraries) as program:
        runs = []
        for case in stored:
            with program.showing_progress(case) as shown:
                runs.append(_run(request, case, shown, backend))
    evidence = launcher.evidence if any(run.delegated for run in runs) else "inspected"
    note = "It took no nodes." if evidence == "inspected" else ""
    return Proof(target.name, parts.NAME, launcher.cpu, evidence, note, tuple(runs), backend)


def _run(request: ProofRequest, case: Case, program: Runner, backend: str) -> Run:
    if not case.runnable:
        return runner.not_run(case)
    threads = str(program.launcher.threads)
    delegate = [f"./{parts.PLUGIN}", "backends", backend, "number-of-threads", threads]
    result = program.execute(case, delegate)
    taken = runner.nodes_taken_by(_KERNEL, result)

    def run(judgement: Judgement) -> Run:
        plain = program.record(case, result, judgement, taken)
        on_cpu = runner.ops_left_on_cpu(result, request.catalog)
        return msgspec.structs.replace(plain, on_cpu=on_cpu)

    if result.code:
        return run(Judgement("failed", result.complaint()))
    if not taken:
        return run(Judgement("not run", "the backend has none of its ops"))
    judge = Judge(program, case, request.catalog, bounds_of(case, backend), delegate, _KERNEL)
    return run(judge.judgement())


def bounds_of(case: Case, backend: str) -> Bounds:
    rounding = COMPUTE_LIBRARY_ROUNDING if backend in parts.ACCELERATED else compare.ROUNDING
    return Bounds(rounding if case.rounds else compare.EXACT, ONE_OP)
