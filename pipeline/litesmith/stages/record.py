"""Records what a plan's builds are proved on: their models, and any conformance suite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import msgspec

from litesmith import delegates
from litesmith.core.graph import Model
from litesmith.core.manifest import PROOF_FOLDER, Conformance
from litesmith.core.plan import Plan
from litesmith.delegates.external import recording as external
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
    plan = builder.plan
    recorded: list[Case] = []
    labels = _labels([model for model, _ in proved])
    for (model, given), label in zip(proved, labels, strict=True):
        on_delegates = external.delegates_for(model, plan.settings, plan.catalog)
        external_ops = sorted(model.ops().custom.keys() & plan.catalog.external.keys())
        if not external_ops:
            case = _record_model(_recorder(folder, model, given, label, recorded, plan), builder)
        else:
            if rest := external.remainder(model, plan.catalog):
                name = f"{label} without {', '.join(external_ops)}"
                recorder = _recorder(folder, rest, Given(), name, recorded, plan)
                recorded.append(_record_model(recorder, builder))
            case = external.record(
                _recorder(folder, model, given, label, recorded, plan), plan.catalog
            )
        recorded.append(
            msgspec.structs.replace(case, accepted=given.accepted, external_delegates=on_delegates)
        )
    coverage = None
    # Upstream's own build lacks our patches, and the suite has never been tried on it.
    if plan.settings.engine != "bazel" and reference.name():
        suite = conformance.Suite(plan.runtime, plan.catalog, plan.settings.xnnpack)
        if suite.cases:
            recorded.append(suite.record(folder, _earlier_folders(plan)))
        coverage = suite.coverage()
    cases.write(folder, recorded)
    return coverage


def _recorder(
    folder: Path, model: Model, given: Given, label: str, recorded: Sequence[Case], plan: Plan
) -> Recorder:
    """A recorder for the case that follows those `recorded` so far."""
    blank = Case(label, len(recorded) + 1, nodes=len(list(model.nodes())))
    return Recorder(folder, model, blank, plan.settings.xnnpack, given)


def _record_model(recorder: Recorder, builder: Builder) -> Case:
    """Records a model that the runtime runs by itself."""
    plan, model = builder.plan, recorder.model
    case = _record(replace(recorder), _earlier_folders(plan))
    has_own_ops = model.ops().custom.keys() & plan.runtime.custom.keys()
    if has_own_ops and not case.reference and reference.name():
        # The reference may only have lacked the custom ops, which we can give it.
        with_ops = replace(recorder, custom_ops=builder.compile_reference_ops())
        case = _record(with_ops, _earlier_folders(plan))
    if case.was_killed and plan.settings.require_run:
        raise BuildError(
            f"The reference was killed while it ran {model.path}.",
            "It has probably run out of memory. Free some, and build again.",
        )
    own = kept_tensors.indices(model, plan.settings.keep_tensors)
    keys = ("", *(item.key for item in model.signatures if not item.subgraph)) if own else ()
    return msgspec.structs.replace(case, kept=own, main_signatures=keys)


def _earlier_folders(plan: Plan) -> list[Path]:
    return [build.folder / PROOF_FOLDER for build in plan.builds]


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
