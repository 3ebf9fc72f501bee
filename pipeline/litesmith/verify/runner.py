"""Runs one case through `bindings/c/proof/runner.c`, and reads what that program prints."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from litesmith.core.catalog import Catalog
from litesmith.core.manifest import PROOF_FOLDER, Latency, Outcome, Run
from litesmith.core.targets import JNI_LIBRARY, STATIC_LIBRARY, Slice
from litesmith.run.launcher import Launcher
from litesmith.system import console, files
from litesmith.system.errors import InputError
from litesmith.system.process import Result
from litesmith.verify import tensor_file
from litesmith.verify.cases import Case
from litesmith.verify.tensor_file import Call

ROUNDS_VARIABLE = "LITESMITH_ROUNDS"
XNNPACK_KERNEL = "TfLiteXNNPackDelegate"

_SUFFIXES = {JNI_LIBRARY: "-jni", STATIC_LIBRARY: "-static"}
_ON_CPU = re.compile(r"(?m)^cpu (\d+) ?(.*)")
_CALL = re.compile(r"(?m)^call (\d+)")
_FAMILY = re.compile(r"(?m)^family (\S+)")
_CUT_CONFIG = re.compile(r"XNNPACK needs its \w+ kernels, which tailoring has cut")
_TIMED = re.compile(r"(?m)^milliseconds ([\d.]+)")


class MalformedOutputError(Exception):
    """The library has given an output whose data does not fit its type and shape."""


@dataclass(frozen=True)
class Judgement:
    """What has become of one case. The manifest's `Run` describes the fields."""

    outcome: Outcome
    detail: str
    ops_compared: int = 0
    blind_ops: tuple[str, ...] = ()
    accepted: str = ""
    reference_faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Runner:
    """A temporary copy of a build's runner, and the way to start it."""

    program: Path
    launcher: Launcher
    cases_folder: Path
    progress: console.Progress = lambda done, total: None

    @contextmanager
    def showing_progress(self, case: Case) -> Iterator["Runner"]:
        """Yields this runner, which meanwhile shows how far the proof of a case has come."""
        with console.progress(f"Proving {case.model} on {self.launcher.cpu}") as progress:
            progress(0, case.nodes)
            yield replace(self, progress=progress)

    def execute(self, case: Case, delegate: Sequence[str] = ()) -> Result:
        """Runs a case. `delegate` is a library's name, and then its keys and values."""
        # Plain relative names: on Windows the runner's arguments are not Unicode.
        names = [case.file(kind) for kind in ("tflite", "inputs", "outputs")]
        for name in names[:2]:
            shutil.copyfile(self.cases_folder / name, self.program.with_name(name))
        # The last run's outputs must not pass for this one's.
        self.program.with_name(names[2]).unlink(missing_ok=True)
        return self.launcher.run(self.program, names, [str(self.launcher.threads), *delegate])

    def execute_copy(
        self,
        write_model: Callable[[Path], object],
        calls: Sequence[Call],
        delegate: Sequence[str],
        threads: int = 1,
    ) -> tuple[Result, list[Call]]:
        """Runs a model that is made on the spot, without timing it. Returns its answers too."""
        paths = [self.program.with_name(f"copy.{kind}") for kind in ("tflite", "inputs", "outputs")]
        write_model(paths[0])
        tensor_file.write(paths[1], calls)
        env = {name: value for name, value in self.launcher.env.items() if name != ROUNDS_VARIABLE}
        names, options = [path.name for path in paths], [str(threads), *delegate]
        result = replace(self.launcher, env=env).run(self.program, names, options)
        answers = [] if result.code else _read_answers(paths[2])
        for path in paths:  # A device is sent every file that is here.
            path.unlink(missing_ok=True)
        return result, answers

    def outputs(self, case: Case) -> list[Call]:
        """The answers of a case that has just run."""
        return _read_answers(self.program.with_name(case.file("outputs")))

    def outputs_digest(self, case: Case) -> str:
        """A digest of those answers."""
        return files.sha256(self.program.with_name(case.file("outputs")))

    def read_calls(self, case: Case, kind: str) -> list[Call]:
        """The calls in one of a case's files."""
        return tensor_file.read(self.cases_folder / case.file(kind))

    def explain_failure(self, case: Case, result: Result) -> str:
        """What the runner said as it failed, after the inputs that it was running on."""
        lines = []
        if started := _CALL.findall(result.stdout):
            call = self.read_calls(case, "inputs")[int(started[-1]) - 1]
            remark = ", which the reference refuses" if call.refused and case.is_resized else ""
            lines.append(f"with the inputs {call.describe()}{remark}:")
        if case.note:
            lines.append(f"({case.note})")
        return "\n".join([*lines, result.complaint()])

    def record(self, case: Case, result: Result, judgement: Judgement, delegated: int) -> Run:
        """The manifest's record of a case that has run."""
        latency, outcome = None, judgement.outcome
        # The speed of a wrong answer, or of a delegate that took nothing, would only mislead.
        if (times := _TIMED.findall(result.stdout)) and outcome not in ("failed", "not run"):
            low, median, high = np.percentile([*map(float, times)], [25, 50, 75]).round(6).tolist()
            latency = Latency(median, round(high - low, 6), len(times), self.launcher.threads)
        return Run(
            case.model,
            outcome,
            judgement.detail,
            case.reference,
            case.nodes,
            delegated,
            exit_code=result.code,
            latency=latency,
            ops_compared=judgement.ops_compared,
            blind_ops=judgement.blind_ops,
            accepted=judgement.accepted,
            reference_faults=judgement.reference_faults,
        )


def _read_answers(path: Path) -> list[Call]:
    try:
        return tensor_file.read(path)
    except InputError:
        raise MalformedOutputError("an output's data does not fit its shape") from None


def file_name(target: Slice, library: str = "") -> str:
    """The name, in a build's proof folder, of the runner that links a library."""
    return target.program(f"runner-{target.arch}{_SUFFIXES.get(library, '')}")


@contextmanager
def of_build(
    folder: Path, target: Slice, launcher: Launcher, libraries: Sequence[str]
) -> Iterator[Runner]:
    """Sets up a build's runner beside some of its libraries. It links the first of them."""
    original = folder / PROOF_FOLDER / file_name(target, libraries[0])
    with temporary_copy(original, (folder / "lib" / name for name in libraries)) as program:
        yield Runner(program, launcher, folder / PROOF_FOLDER)


@contextmanager
def temporary_copy(program: Path, libraries: Iterable[Path]) -> Iterator[Path]:
    """Copies a program and libraries to one temporary folder, and yields the program's copy."""
    with files.temporary_folder() as name:
        for path in (program, *libraries):
            shutil.copyfile(path, (name / path.name))
        (name / program.name).chmod(0o755)  # Lost when a build travels as a CI artifact.
        yield (name / program.name)


def not_run(case: Case) -> Run:
    """The manifest's record of a case that could not be run."""
    return Run(case.model, "not run", case.note, nodes=case.nodes)


def nodes_taken_by(kernel: str, result: Result) -> int:
    """How many nodes went to the delegate whose kernel has this name."""
    return sum(map(int, re.findall(rf"(?m)^delegated (\d+) {kernel}", result.stdout)))


def kernel_families(result: Result) -> list[str]:
    """The families of kernels that the CPU can run, the oldest first."""
    return _FAMILY.findall(result.stdout)


def missing_config_message(result: Result) -> str:
    """What the library said if it missed something that tailoring has cut."""
    found = _CUT_CONFIG.search(result.stderr + result.stdout)  # An old adb has only one stream.
    return found[0] if found else ""


def ops_left_on_cpu(result: Result, catalog: Catalog) -> tuple[str, ...]:
    """The names of the ops that ran on XNNPACK or on the builtin kernels."""
    names, found = catalog.op_names, _ON_CPU.findall(result.stdout)
    return tuple(sorted({custom.strip() or names.get(int(code), code) for code, custom in found}))
