"""Runs a build's cases on one of its slices."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from litesmith import catalog
from litesmith.manifest import PROOF_FOLDER, Latency, Outcome, Proof, Run
from litesmith.process import Result
from litesmith.targets import JNI_LIBRARY, Slice
from litesmith.verify import cases, compare, exchange
from litesmith.verify.cases import Case
from litesmith.verify.launch import Launcher, Ways

_CREATED = "Created TensorFlow Lite XNNPACK delegate"
_ON_CPU = re.compile(r"(?m)^cpu (\d+) ?(.*)")
_TIMED = re.compile(r"(?m)^milliseconds ([\d.]+)")


def runner_name(target: Slice, library: str = "") -> str:
    return target.program(f"runner-{target.arch}{'-jni' if library == JNI_LIBRARY else ''}")


@contextmanager
def copied(program: Path, libraries: Iterable[Path]) -> Iterator[Path]:
    """A temporary copy of a program, with libraries beside it. Yields the program."""
    with tempfile.TemporaryDirectory(prefix="litesmith-", ignore_cleanup_errors=True) as name:
        for path in (program, *libraries):
            shutil.copyfile(path, Path(name, path.name))
        Path(name, program.name).chmod(0o755)  # Lost when a build travels as a CI artifact.
        yield Path(name, program.name)


def workbench(folder: Path, target: Slice, *libraries: str) -> AbstractContextManager[Path]:
    """For a build's runner. The first library is the one that it links."""
    libraries = libraries or (target.library,)
    runner = folder / PROOF_FOLDER / runner_name(target, libraries[0])
    return copied(runner, (folder / "lib" / name for name in libraries))


def prove(
    folder: Path, target: Slice, ways: Ways, *, xnnpack: bool, known: Sequence[Proof] = ()
) -> list[Proof]:
    """One proof for each CPU that this machine has or can emulate, unless it is `known` already."""
    delegate = "xnnpack" if xnnpack else None
    stored = cases.read(folder / PROOF_FOLDER)
    launchers, advice = ways
    if not any(case.runnable for case in stored):
        launchers, advice = [], "No model could be run on it. Build with --model to prove one."
    if not launchers:
        return [
            Proof(target.name, delegate, None, "inspected", advice, tuple(map(not_run, stored)))
        ]
    runs_by_cpu = {p.cpu: p.runs for p in known if (p.slice, p.delegate) == (target.name, delegate)}
    for launcher in launchers:
        if launcher.cpu not in runs_by_cpu:
            runs_by_cpu[launcher.cpu] = tuple(_runs(folder, stored, launcher, target, xnnpack))
    return [
        Proof(target.name, delegate, each.cpu, each.evidence, advice, runs_by_cpu[each.cpu])
        for each in launchers
    ]


def _runs(
    folder: Path, stored: Sequence[Case], launcher: Launcher, target: Slice, xnnpack: bool
) -> Iterator[Run]:
    """On the C library, and then on the JNI library, which has the C API too."""
    for library, label in ((target.library, ""), (JNI_LIBRARY, " (JNI library)")):
        if (folder / "lib" / library).exists():
            with workbench(folder, target, library) as runner:
                for case in stored:
                    run = run_case(folder / PROOF_FOLDER, case, runner, launcher, target, xnnpack)
                    yield msgspec.structs.replace(run, model=run.model + label)


def run_case(
    folder: Path, case: Case, runner: Path, launcher: Launcher, target: Slice, xnnpack: bool
) -> Run:
    if not case.runnable:
        return not_run(case)
    result = execute(folder, case, runner, launcher)
    delegated = taken_by("TfLiteXNNPackDelegate", result)

    def run(outcome: Outcome, detail: str) -> Run:
        return recorded(case, result, launcher, outcome, detail, delegated)

    if result.code:
        return run("failed", result.complaint())
    # XNNPACK may decline a node that the reference's newer version takes. It may not be absent
    # or fail, after which the outputs would still agree, only several times more slowly.
    log = result.stderr or result.stdout  # Before Android 7, adb has only one stream.
    broken = _CREATED not in log or "fail" in log
    if xnnpack and case.expects_xnnpack and not delegated and broken:
        return run("failed", f"XNNPACK took no nodes, though it does in {case.reference}")
    same_kernels = xnnpack and target.arch == case.reference_arch
    loose = case.rounds and not same_kernels
    return run(*compared(folder, case, runner, compare.ROUNDING if loose else compare.EXACT))


def not_run(case: Case) -> Run:
    return Run(case.model, "not run", case.note, nodes=case.nodes)


def taken_by(kernel: str, result: Result) -> int:
    return sum(map(int, re.findall(rf"(?m)^delegated (\d+) {kernel}", result.stdout)))


def left_on_cpu(result: Result) -> tuple[str, ...]:
    names, found = catalog.pinned().op_names, _ON_CPU.findall(result.stdout)
    return tuple(sorted({custom.strip() or names.get(int(code), code) for code, custom in found}))


def recorded(
    case: Case, result: Result, launcher: Launcher, outcome: Outcome, detail: str, delegated: int
) -> Run:
    latency = None
    # The speed of a wrong answer, or of a delegate that took nothing, would only mislead.
    if (times := _TIMED.findall(result.stdout)) and outcome not in ("failed", "not run"):
        low, median, high = np.percentile([*map(float, times)], [25, 50, 75]).round(6).tolist()
        latency = Latency(median, round(high - low, 6), len(times), launcher.threads)
    return Run(
        case.model,
        outcome,
        detail,
        case.reference,
        case.nodes,
        delegated,
        exit_code=result.code,
        latency=latency,
    )


def execute(
    folder: Path, case: Case, runner: Path, launcher: Launcher, delegate: Sequence[str] = ()
) -> Result:
    """`delegate` is a library's name, and then its keys and values."""
    # Plain relative names: on Windows the runner's arguments are not Unicode.
    names = [case.file(kind) for kind in ("tflite", "inputs", "outputs")]
    for name in names[:2]:
        shutil.copyfile(folder / name, runner.with_name(name))
    runner.with_name(names[2]).unlink(missing_ok=True)  # The last run's must not pass for these.
    return launcher.run(runner, names, [str(launcher.threads), *delegate])


def compared(folder: Path, case: Case, runner: Path, bound: compare.Bound) -> tuple[Outcome, str]:
    if case.reference is None:
        return "not compared", case.note
    verdict = compare.compare(
        exchange.read(runner.with_name(case.file("outputs"))),
        exchange.read(folder / case.file("expected")),
        bound,
        () if bound is compare.EXACT else case.ranked,
    )
    return "agrees" if verdict.agrees else "failed", verdict.detail
