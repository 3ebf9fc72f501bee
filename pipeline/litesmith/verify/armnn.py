"""Proves Arm NN. As with the GPU, only the count of delegated nodes shows that it did the work."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from litesmith import armnn, console
from litesmith.armnn import Parts
from litesmith.manifest import PROOF_FOLDER, Check, Outcome, Proof, Run
from litesmith.targets import Slice
from litesmith.verify import cases, compare, prove
from litesmith.verify.cases import Case
from litesmith.verify.launch import Launcher, Ways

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


def proofs(
    folder: Path, target: Slice, ways: Ways, parts: Parts, known: Sequence[Proof] = ()
) -> list[Proof]:
    """One for the library, and one for the delegate on each backend."""
    launchers, advice = ways
    skipped = {"runnable": False, "note": "armnn.skip-models names it"}
    stored = [
        msgspec.structs.replace(case, **skipped) if case.model in parts.skip_models else case
        for case in cases.read(folder / PROOF_FOLDER)
    ]
    backends = parts.backends if parts.delegate else ()

    def unproved(backend: str | None, note: str) -> Proof:
        runs = tuple(map(prove.not_run, stored)) if backend else ()
        return Proof(target.name, armnn.NAME, None, "inspected", note, runs, backend)

    if not launchers:
        return [unproved(backend, advice) for backend in (None, *backends)]
    earlier = [proof for proof in known if proof.delegate == armnn.NAME]
    if any(proof.cpu == launchers[0].cpu for proof in earlier):
        return earlier
    first = launchers[0]
    working, checks = _probe(folder, stored, first, parts)
    if parts.unit_tests and first.runs_unit_tests:
        lacks_gpu = "GpuAcc" in parts.backends and "GpuAcc" not in working
        checks += (_unit_tests(folder, first, _WITHOUT_OPENCL if lacks_gpu else ()),)
    found = [Proof(target.name, armnn.NAME, first.cpu, first.evidence, checks=checks)]
    for backend in backends:
        if backend not in working:
            lacking = "an OpenCL GPU" if backend == "GpuAcc" else "this backend"
            found.append(unproved(backend, f"It does not find {lacking} on {first.cpu}."))
            continue
        # Only CpuAcc chooses its kernels by the CPU.
        for launcher in launchers if backend == "CpuAcc" else [first]:
            found.append(_on_backend(folder, stored, target, launcher, backend))
    return found


def _unit_tests(folder: Path, launcher: Launcher, filters: Sequence[str]) -> Check:
    console.status("Running Arm NN's unit tests")
    with prove.copied(folder / PROOF_FOLDER / armnn.UNIT_TESTS, ()) as program:
        result = launcher.run(program, [], ["--no-colors", *filters])
    counts = _TEST_COUNTS.search(result.stdout)
    detail = f"{counts[1]} passed, {counts[2]} failed" if counts else result.complaint(2)
    if failed := _FAILED_TEST.findall(result.stdout) if result.code else ():
        detail += f": {', '.join(failed[:_FAILED_TESTS_NAMED])}"
    detail += ", without those that need OpenCL" * bool(filters)
    passed = not result.code and bool(counts and int(counts[1]))
    return Check("unit tests", passed, detail, result.code)


def _probe(
    folder: Path, stored: Sequence[Case], launcher: Launcher, parts: Parts
) -> tuple[list[str], tuple[Check, ...]]:
    """The backends that work, and what the C++ API was shown to do."""
    libraries = [armnn.LIBRARY, *([armnn.SAMPLE_BACKEND] if parts.sample_backend else [])]
    paths = (folder / "lib" / name for name in libraries)
    with prove.copied(folder / PROOF_FOLDER / armnn.PROBE, paths) as probe:
        result = launcher.run(probe, [], [])
        if result.code:
            return [], (Check("backends", False, result.complaint(), result.code),)
        working = sorted(_BACKEND.findall(result.stdout))
        # Only GpuAcc needs something of the machine.
        expected = {*parts.backends, *([_SAMPLE] if parts.sample_backend else [])} - {"GpuAcc"}
        detail = f"found {', '.join(working) or 'none'}"
        if missing := sorted(expected.difference(working)):
            detail += f", and not {', '.join(missing)}"
        checks = [Check("backends", not missing, detail)]
        checks += _parsed(folder, stored, probe, launcher) if parts.parser else ()
    return working, tuple(checks)


def _parsed(
    folder: Path, stored: Sequence[Case], probe: Path, launcher: Launcher
) -> Iterator[Check]:
    for case in (case for case in stored if case.runnable):
        name = case.file("tflite")
        shutil.copyfile(folder / PROOF_FOLDER / name, probe.with_name(name))
        result = launcher.run(probe, [], [name])
        detail = result.complaint(2) if result.code else "loaded"
        yield Check(f"parser: {case.model}", not result.code, detail, result.code)


def _on_backend(
    folder: Path, stored: Sequence[Case], target: Slice, launcher: Launcher, backend: str
) -> Proof:
    with prove.workbench(folder, target, target.library, armnn.PLUGIN, armnn.LIBRARY) as runner:
        runs = tuple(_run(folder / PROOF_FOLDER, c, runner, launcher, backend) for c in stored)
    evidence = launcher.evidence if any(run.delegated for run in runs) else "inspected"
    note = "It took no nodes." if evidence == "inspected" else ""
    return Proof(target.name, armnn.NAME, launcher.cpu, evidence, note, runs, backend)


def _run(folder: Path, case: Case, runner: Path, launcher: Launcher, backend: str) -> Run:
    if not case.runnable:
        return prove.not_run(case)
    options = [f"./{armnn.PLUGIN}", "backends", backend, "number-of-threads", str(launcher.threads)]
    result = prove.execute(folder, case, runner, launcher, options)
    taken = prove.taken_by("TfLiteArmNnDelegate", result)

    def run(outcome: Outcome, detail: str) -> Run:
        plain = prove.recorded(case, result, launcher, outcome, detail, taken)
        return msgspec.structs.replace(plain, on_cpu=prove.left_on_cpu(result))

    if result.code:
        return run("failed", result.complaint())
    if not taken:
        return run("not run", "the backend has none of its ops")
    rounding = compare.COMPUTE_LIBRARY if backend in armnn.ACCELERATED else compare.ROUNDING
    return run(*prove.compared(folder, case, runner, rounding if case.rounds else compare.EXACT))
