"""Proves the core library of one slice, by running a build's cases on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from litesmith.core import cpus
from litesmith.core.catalog import Catalog
from litesmith.core.manifest import PROOF_FOLDER, Check, Manifest, Proof, Run
from litesmith.core.targets import JNI_LIBRARY, STATIC_LIBRARY, Slice
from litesmith.run.launcher import Launcher, Launchers
from litesmith.system.process import Result
from litesmith.verify import cases, compare, conformance, runner
from litesmith.verify.cases import Case
from litesmith.verify.judging import kept_tensors
from litesmith.verify.judging.bounds import ONE_OP_AT_HALF_PRECISION, Bounds
from litesmith.verify.judging.judge import Judge
from litesmith.verify.runner import Judgement, Runner

_CREATED = "Created TensorFlow Lite XNNPACK delegate"
_NODES_IT_MAY_DECLINE = 2
_THREAD_COUNTS = {"ran": (2, 3), "emulated": (2,)}
_OTHER_FAMILIES = "other CPUs"


@dataclass(frozen=True)
class ProofRequest:
    """One slice of a build to prove, and what can run it."""

    folder: Path
    manifest: Manifest
    target: Slice
    launchers: Launchers
    catalog: Catalog
    known: Sequence[Proof] = ()
    """Earlier proofs of the same files, which need not be repeated."""

    def cases(self) -> list[Case]:
        return cases.read(self.folder / PROOF_FOLDER)


def prove(request: ProofRequest) -> list[Proof]:
    """Returns one proof for each CPU that this machine has or can emulate."""
    name, stored = request.target.name, request.cases()
    suite = cases.suite(request.folder / PROOF_FOLDER)
    delegate = "xnnpack" if request.manifest.xnnpack else None
    launchers, advice = request.launchers.available, request.launchers.advice
    if not any(case.runnable for case in stored) and (stored or suite is None):
        reason = (
            f"{stored[0].model}: {stored[0].note}."
            if stored
            else "Build with a --model that needs no plug-in, to prove one."
        )
        advice = f"No model could be run on it. {reason}"
        if suite is None:
            launchers = []
    if not launchers:
        runs = tuple(map(runner.not_run, stored))
        return [Proof(name, delegate, None, "inspected", advice, runs)]
    earlier = {p.cpu: p for p in request.known if (p.slice, p.delegate) == (name, delegate)}
    proofs: list[Proof] = []
    for launcher in launchers:
        proof = earlier.get(launcher.cpu)
        if proof is None:
            runs = tuple(_run_cases(request, stored, launcher))
            proof = Proof(name, delegate, launcher.cpu, launcher.evidence, runs=runs)
            if suite:
                proof = _with_conformance(proof, request, suite, launcher)
            if suite and request.launchers.emulating and launcher is launchers[-1]:
                proof = _with_other_families(proof, request, suite, proofs)
        evidence = launcher.evidence if _has_compared(proof) else "inspected"
        proofs.append(msgspec.structs.replace(proof, evidence=evidence, note=advice))
    return proofs


def _has_compared(proof: Proof) -> bool:
    """Whether a model has agreed or, in a build that has none, the conformance suite."""
    if proof.runs:
        return any(run.outcome in ("agrees", "failed") for run in proof.runs)
    return bool(proof.checks)


def _run_cases(request: ProofRequest, stored: Sequence[Case], launcher: Launcher) -> Iterator[Run]:
    """Runs each case on the C library, and then on any other that has the C API too."""
    target = request.target
    # Shapes and threads are handled by the same code on every CPU, and emulated ones are slow.
    is_first = launcher is request.launchers.available[0]
    labels = {target.library: "", JNI_LIBRARY: " (JNI library)", STATIC_LIBRARY: " (static)"}
    agreed: dict[int, tuple[str, Run]] = {}
    for library, label in labels.items():
        if not (request.folder / "lib" / library).exists():
            continue
        with runner.of_build(request.folder, target, launcher, [library]) as idle:
            for case in stored:
                with idle.showing_progress(case) as program:
                    run = _reuse_identical_run(case, program, agreed.get(case.number))
                    run = run or run_case(case, program, request, thoroughly=is_first)
                if run.outcome == "agrees" and launcher.evidence == "emulated":
                    agreed[case.number] = program.outputs_digest(case), run
                yield msgspec.structs.replace(run, model=run.model + label)


def _reuse_identical_run(
    case: Case, program: Runner, earlier: tuple[str, Run] | None
) -> Run | None:
    """An earlier library's run, if this one gives the very same outputs.

    The two are linked from the same objects, so an emulator is spared their ops a second time.
    """
    if earlier is None:
        return None
    (digest, run), result = earlier, program.execute(case)
    delegated = runner.nodes_taken_by(runner.XNNPACK_KERNEL, result)
    if result.code or (program.outputs_digest(case), delegated) != (digest, run.delegated):
        return None
    latency = program.record(case, result, Judgement("agrees", ""), delegated).latency
    return msgspec.structs.replace(
        run, detail="the same bits as the C library", latency=latency, ops_compared=0, blind_ops=()
    )


def _with_conformance(
    proof: Proof, request: ProofRequest, suite: Case, launcher: Launcher
) -> Proof:
    """A proof with the result of the conformance suite, and the family of kernels that ran it."""
    check, family = _run_conformance(request, suite, launcher)
    return msgspec.structs.replace(proof, checks=(check,), kernel_families=family)


def _with_other_families(
    proof: Proof, request: ProofRequest, suite: Case, earlier: Sequence[Proof]
) -> Proof:
    """A proof that has also run the suite on each family that is left, and that qemu has."""
    left = {*request.manifest.kernel_families.get(request.target.name, ())}
    left -= {name for each in (*earlier, proof) for name in each.kernel_families}
    ran: list[str] = []
    failures = []
    for family in cpus.emulated_families(request.target):
        if family.name in left and family.emulated and request.launchers.emulating:
            launcher = request.launchers.emulating(family.emulated)
            check, chosen = _run_conformance(request, suite, launcher)
            ran += chosen
            if not check.passed:
                failures.append(f"on {launcher.cpu}, {check.detail}")
    if not ran and not failures:
        return proof
    detail = "\n".join(failures) or f"the suite also agrees on {', '.join(ran)}"
    return msgspec.structs.replace(
        proof,
        checks=(*proof.checks, Check(_OTHER_FAMILIES, not failures, detail)),
        kernel_families=(*proof.kernel_families, *ran),
    )


def _run_conformance(
    request: ProofRequest, suite: Case, launcher: Launcher
) -> tuple[Check, tuple[str, ...]]:
    """Runs the suite. Also returns which of the library's families of kernels the CPU got."""
    target = request.target
    with (
        runner.of_build(request.folder, target, launcher, [target.library]) as idle,
        idle.showing_progress(suite) as program,
    ):
        result = program.execute(suite)
        check = conformance.check(suite, program, result, request.catalog)
    in_library = request.manifest.kernel_families.get(target.name, ())
    usable = [name for name in runner.kernel_families(result) if name in in_library]
    return check, tuple(usable[-1:])


def run_case(
    case: Case, program: Runner, request: ProofRequest, *, thoroughly: bool = False
) -> Run:
    """Runs one case on the core library, and judges it.

    With `thoroughly`, it does so in other sizes and on several threads too.
    """
    if not case.runnable:
        return runner.not_run(case)
    result = program.execute(case)
    delegated, xnnpack = (
        runner.nodes_taken_by(runner.XNNPACK_KERNEL, result),
        request.manifest.xnnpack,
    )

    def run(judgement: Judgement) -> Run:
        plain = program.record(case, result, judgement, delegated)
        return msgspec.structs.replace(plain, reference_delegated=case.xnnpack_nodes)

    if result.code:
        return run(Judgement("failed", program.explain_failure(case, result)))
    if xnnpack and (shortfall := _xnnpack_shortfall(case, result, delegated)):
        return run(Judgement("failed", shortfall))
    bounds = _bounds(case, request)
    counts = _THREAD_COUNTS[program.launcher.evidence] if thoroughly else ()
    judgement = Judge(program, case, request.catalog, bounds, thread_counts=counts).judgement()
    if judgement.outcome == "agrees" and case.kept:
        judgement = kept_tensors.judge(case, program, request.catalog, judgement)
    if judgement.outcome != "agrees" or not (thoroughly and case.has_resized_calls):
        return run(judgement)
    resized = program.execute(case.resized())
    if resized.code:
        return run(Judgement("failed", program.explain_failure(case.resized(), resized)))
    more = Judge(program, case.resized(), request.catalog, bounds).judgement()
    if more.outcome != "agrees":
        return run(more)
    faults = tuple(dict.fromkeys((*judgement.reference_faults, *more.reference_faults)))
    detail = f"{judgement.detail}; {more.detail}"
    return run(replace(judgement, detail=detail, reference_faults=faults))


def _bounds(case: Case, request: ProofRequest) -> Bounds:
    same_kernels = request.manifest.xnnpack and request.target.arch == case.reference_arch
    whole = compare.ROUNDING if case.rounds and not same_kernels else compare.EXACT
    if case.float16_inference:  # Whether XNNPACK then uses half precision depends on the CPU.
        return Bounds(compare.ROUNDING, ONE_OP_AT_HALF_PRECISION)
    return Bounds(whole)


def _xnnpack_shortfall(case: Case, result: Result, delegated: int) -> str:
    """Says so if XNNPACK left too much. The outputs would still agree, several times more slowly.

    It may decline a few nodes that the reference's newer version takes.
    """
    if cut := runner.missing_config_message(result):
        return cut
    log = result.stderr or result.stdout  # Before Android 7, adb has only one stream.
    if case.expects_xnnpack and not delegated and (_CREATED not in log or "fail" in log):
        return f"XNNPACK took no nodes, though it does in {case.reference}"
    if case.xnnpack_nodes - delegated > max(_NODES_IT_MAY_DECLINE, case.xnnpack_nodes // 4):
        return f"XNNPACK took {delegated} nodes, and takes {case.xnnpack_nodes} in {case.reference}"
    return ""
