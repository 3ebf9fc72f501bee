"""Records what a plan's builds are proved on: their models, and any conformance suite."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

import msgspec

from litesmith import delegates
from litesmith.core.graph import Model
from litesmith.core.manifest import PROOF_FOLDER, Conformance
from litesmith.core.plan import Plan
from litesmith.models import locate
from litesmith.stages.compile import Builder
from litesmith.system import console, resources
from litesmith.system.errors import BuildError
from litesmith.verify import cases, conformance, reference
from litesmith.verify.cases import Case
from litesmith.verify.judging import kept_tensors
from litesmith.verify.recording import reuse, samples
from litesmith.verify.recording.recorder import Recorder
from litesmith.verify.recording.samples import Given

Subjects = Sequence[tuple[Model, Given]]


def subjects(plan: Plan) -> Subjects:
    """The models to prove, each with what the settings give its proof.

    They are the user's or, for the full runtime, an example that its delegates can run.
    """
    models: Sequence[Model] = plan.models
    if not models and not plan.runtime.tailored:
        names = (name for build in plan.builds for name in build.features.delegate_names())
        preferred = (delegates.by_name()[name].example_model for name in names)
        models = locate.load([next(filter(None, preferred), resources.EXAMPLE_MODEL)], plan.catalog)
    return list(zip(models, samples.load(plan.settings.proof, models), strict=True))


def run(folder: Path, proved: Subjects, builder: Builder) -> Conformance | None:
    """Saves each case in `folder`. Returns what the conformance suite covers, if there is one."""
    plan, recorded = builder.plan, []
    earlier = [build.folder / PROOF_FOLDER for build in plan.builds]
    labels = _labels([model for model, _ in proved])
    for number, ((model, given), label) in enumerate(zip(proved, labels, strict=True), 1):
        blank = Case(label, number, nodes=len(list(model.nodes())))
        case = _record(Recorder(folder, model, blank, plan.settings.xnnpack, given), earlier)
        has_own_ops = model.ops().custom.keys() & plan.runtime.custom.keys()
        if has_own_ops and not case.reference and reference.name():
            # The reference may only have lacked the custom ops, which we can give it.
            ops = builder.compile_reference_ops()
            case = _record(
                Recorder(folder, model, blank, plan.settings.xnnpack, given, ops), earlier
            )
        if case.was_killed and plan.settings.require_run:
            raise BuildError(
                f"The reference was killed while it ran {model.path}.",
                "It has probably run out of memory. Free some, and build again.",
            )
        own = kept_tensors.indices(model, plan.settings.keep_tensors)
        keys = ("", *(item.key for item in model.signatures if not item.subgraph)) if own else ()
        recorded.append(
            msgspec.structs.replace(case, accepted=given.accepted, kept=own, main_signatures=keys)
        )
    coverage = None
    # Upstream's own build lacks our patches, and the suite has never been tried on it.
    if plan.settings.engine != "bazel" and reference.name():
        suite = conformance.Suite(plan.runtime, plan.catalog, plan.settings.xnnpack)
        if suite.cases:
            recorded.append(suite.record(folder, earlier))
        coverage = suite.coverage()
    cases.write(folder, recorded)
    return coverage


def _record(recorder: Recorder, earlier: Sequence[Path]) -> Case:
    """Records a case, unless one of the `earlier` proof folders has the same."""
    content = (reuse.digest(recorder.model.data), reuse.digest(recorder.given.content()))
    key = reuse.key(recorder.case, recorder.xnnpack, recorder.custom_ops, *content)
    if taken := reuse.take(key, earlier, recorder.folder):
        return taken
    console.status(f"Recording the reference's outputs for {recorder.case.model}")
    return reuse.stamped(recorder.record(), recorder.folder, key)


def _labels(models: Sequence[Model]) -> list[str]:
    """Each model's file name, with as many of its folders as tell it from the others."""
    paths = [PurePath(model.path).parts for model in models]
    counts = Counter(parts[-length:] for parts in paths for length in range(1, len(parts) + 1))
    labels = []
    for parts in paths:
        ends = (parts[-length:] for length in range(1, len(parts)))
        labels.append(PurePath(*next((end for end in ends if counts[end] == 1), parts)).as_posix())
    return labels
