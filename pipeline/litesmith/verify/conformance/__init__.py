"""The conformance suite: a small model for each op of a runtime, in each of its main types.

They are the signatures of one file, so that an emulator or a device starts the library only once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from litesmith.core.catalog import Catalog
from litesmith.core.graph import Node
from litesmith.core.manifest import CONFORMANCE_CHECK, Check, Conformance
from litesmith.core.opset import RegisteredOp, RuntimeOps
from litesmith.models import locate
from litesmith.system import files
from litesmith.system.errors import BuildError
from litesmith.system.process import Result
from litesmith.verify import compare, inputs, reference, runner, tensor_file
from litesmith.verify.arithmetic import Arithmetic
from litesmith.verify.cases import SUITE_NUMBER, Case
from litesmith.verify.compare import Expected
from litesmith.verify.conformance import table
from litesmith.verify.conformance.generator import Generator
from litesmith.verify.conformance.table import NodeSpec
from litesmith.verify.judging import detector, ruling
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.ruling import Ruling
from litesmith.verify.recording import reuse
from litesmith.verify.runner import Runner
from litesmith.verify.tensor_file import Call

_FAILURES_NAMED = 5


@dataclass(frozen=True)
class Suite:
    """The cases that suit one runtime."""

    runtime: RuntimeOps
    catalog: Catalog
    xnnpack: bool

    def coverage(self) -> Conformance:
        covered: dict[str, set[str]] = {}
        for node, kind in self.cases.values():
            for each in (*node.before, node):
                covered.setdefault(each.op, set()).add(kind)
        return Conformance(
            {name: tuple(sorted(covered[name])) for name in sorted(covered)},
            tuple(
                name for name in self.runtime.builtin | self.runtime.custom if name not in covered
            ),
        )

    def record(self, folder: Path, earlier: Sequence[Path]) -> Case:
        """Saves the suite in a proof folder, from an `earlier` one if that has the same."""
        key = reuse.key(files.sha256(table.FILE), self.xnnpack, self.runtime.tailored, *self.cases)
        return reuse.take(key, earlier, folder) or reuse.stamped(self._record(folder), folder, key)

    @cached_property
    def cases(self) -> dict[str, tuple[NodeSpec, str]]:
        """Each case's node and type, by the key of its signature."""
        found: dict[str, tuple[NodeSpec, str]] = {}
        seen = Counter[str]()
        for case in table.load().case:
            for op, kinds in case.ops.items():
                node = msgspec.structs.replace(case, op=op)
                for kind in kinds.split():
                    # A case has the same key in every build, since its seed comes from that.
                    key = f"{op} {kind}"
                    seen[key] += 1
                    if op in self._testable and self._can_run(node, kind):
                        found[key if seen[key] == 1 else f"{key} #{seen[key]}"] = node, kind
        return found

    def _can_run(self, node: NodeSpec, kind: str) -> bool:
        """Whether the runtime has each op of a case, in all the types that the case gives it."""
        if not self.xnnpack and table.load().needs_xnnpack(node.op, kind):
            return False
        for op, types in table.load().types_by_op(node, kind).items():
            registered = self._testable.get(op)
            if registered is None or not types <= {*(registered.types or types)}:
                return False
        return True

    @cached_property
    def _testable(self) -> dict[str, RegisteredOp]:
        """The runtime's ops, without any that the user has replaced with their own."""
        upstream = {name for name, kernel in self.catalog.custom.items() if not kernel.sources}
        custom = {name: op for name, op in self.runtime.custom.items() if name in upstream}
        return self.runtime.builtin | custom

    def _record(self, folder: Path) -> Case:
        generator = Generator(self.catalog)
        for key, (node, kind) in self.cases.items():
            generator.add(key, node, kind)
        case = Case(CONFORMANCE_CHECK, SUITE_NUMBER, len(self.cases), reference=reference.name())
        paths = [folder / case.file(kind) for kind in ("tflite", "inputs", "expected")]
        paths[0].write_bytes(generator.content())
        tensor_file.write(paths[1], generator.calls)
        result = reference.run(*paths, xnnpack=self.xnnpack, runs=1)
        if result.code:
            raise BuildError(
                f"{case.reference} cannot run the conformance suite:\n{result.complaint(2)}",
                "Install the version that Litesmith requires.",
            )
        # The runner then goes on after a refusal, and every case that fails can be named.
        tensor_file.write(paths[1], [replace(call, refused=True) for call in generator.calls])
        # A tailored runtime may have only ops that XNNPACK lacks.
        expects_xnnpack = self.xnnpack and not self.runtime.tailored
        return msgspec.structs.replace(case, expects_xnnpack=expects_xnnpack)


def check(case: Case, program: Runner, result: Result, catalog: Catalog) -> Check:
    """Judges a recorded suite that has just run on a library."""
    if cut := runner.missing_config_message(result):
        return Check(CONFORMANCE_CHECK, False, cut)
    if result.code:
        return Check(CONFORMANCE_CHECK, False, program.explain_failure(case, result), result.code)
    mismatches: dict[str, str] = {}
    reference_is_wrong = set()
    try:
        for key, each in rulings(case, program, catalog):
            if each is None or each.mismatch:
                mismatches.setdefault(key, each.mismatch if each else "it was refused")
            elif each.reference_fault:
                reference_is_wrong.add(key)
    except runner.MalformedOutputError as error:
        return Check(CONFORMANCE_CHECK, False, str(error))
    wrong = [f"{key}: {reason}" for key, reason in mismatches.items()]
    if wrong:
        detail = f"{len(wrong)} of {case.nodes} cases differ: {'; '.join(wrong[:_FAILURES_NAMED])}"
        return Check(CONFORMANCE_CHECK, False, detail)
    if case.expects_xnnpack and not runner.nodes_taken_by(runner.XNNPACK_KERNEL, result):
        return Check(CONFORMANCE_CHECK, False, "XNNPACK took none of its nodes")
    detail = f"{case.nodes - len(reference_is_wrong)} cases agree with {case.reference}"
    if reference_is_wrong:
        detail += f", and {len(reference_is_wrong)} with arithmetic where it is wrong"
    return Check(CONFORMANCE_CHECK, True, detail)


def rulings(case: Case, program: Runner, catalog: Catalog) -> Iterator[tuple[str, Ruling | None]]:
    """The key and the ruling for each output of a suite that has run, or None for a refusal."""
    (model,) = locate.load([program.cases_folder / case.file("tflite")], catalog)
    nodes = {s.key: model.subgraphs[s.subgraph].nodes[-1] for s in model.signatures}
    entries, outputs = inputs.entry_points(model), inputs.entry_outputs(model)
    arithmetic = Arithmetic(model)
    calls = (
        program.read_calls(case, "inputs"),
        program.outputs(case),
        program.read_calls(case, "expected"),
    )
    for given, ours, theirs in zip(*calls, strict=True):
        key, node = given.signature, nodes[given.signature]
        if ours.refused:
            yield key, None
            continue
        got, wanted = (
            detector.zero_unused_rows([node], outputs[key], c.tensors) for c in (ours, theirs)
        )
        by_index = {entries[key][name].index: array for name, array in given.tensors.items()}
        for name, expected in expectations(node, given, replace(theirs, tensors=wanted)).items():
            exact = arithmetic.evaluate(node, by_index, expected.array.shape)
            each = ruling.judge_output(got[name], expected.array, exact, expected.bound)
            yield key, replace(each, mismatch=each.mismatch and f"output {name} {each.mismatch}")


def expectations(node: Node, given: Call, answer: Call) -> dict[str, Expected]:
    """What is expected of each output of a case, given the reference's answer."""
    bound = Bounds(compare.EXACT).for_node(node, given.tensors.values())
    return {name: Expected(array, bound) for name, array in answer.tensors.items()}
