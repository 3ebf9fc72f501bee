"""The delegates. Each is a module or a folder here, and one line of `REGISTRY`.

`external` has no line, since vendors' delegates are not built: the settings only name them.
"""

from collections.abc import Sequence

from litesmith.core import targets
from litesmith.core.manifest import Manifest, Proof
from litesmith.core.opset import OpSet, RegisteredOp
from litesmith.core.plan import Build, Features
from litesmith.delegates import armnn, coreml, flex, gpu, metal, nnapi
from litesmith.delegates.protocol import Delegate
from litesmith.system import documents
from litesmith.system.errors import InputError

REGISTRY: list[Delegate] = [
    gpu.Gpu(),
    armnn.ArmNn(),
    nnapi.Nnapi(),
    metal.Metal(),
    coreml.CoreMl(),
    flex.Flex(),
]


def by_name() -> dict[str, Delegate]:
    return {delegate.name: delegate for delegate in REGISTRY}


def of_build(built: Manifest) -> list[Delegate]:
    """The delegates that a build has."""
    return [delegate for delegate in REGISTRY if delegate.name in built.delegates]


def options_by_name(features: Features) -> dict[str, object]:
    """The JSON keys for a build's delegates. One that takes settings is None where it is absent."""
    absent = {delegate.name: None for delegate in REGISTRY if delegate.settings}
    return absent | features.delegate_options()


def possible_targets(delegate: Delegate) -> list[str]:
    """The names of the targets that a delegate can be built for."""
    return [name for name in targets.known() if name.startswith(delegate.targets)]


def title_of(proof: Proof) -> str:
    """What a proof is about: its slice, and any delegate and backend."""
    delegate = by_name().get(proof.delegate or "")
    words = (proof.slice, delegate.title if delegate else None, proof.backend)
    return " ".join(word for word in words if word)


def custom_ops(needs: OpSet, planned: Sequence[Build]) -> dict[str, RegisteredOp]:
    """The needed custom ops that are run by a delegate which every build has."""
    prefixes = tuple(
        delegate.custom_op_prefix
        for delegate in REGISTRY
        if delegate.custom_op_prefix
        and all(delegate.name in build.features.delegate_names() for build in planned)
    )
    return {name: RegisteredOp(1, 1) for name in needs.custom if name.startswith(prefixes)}


def parse(text: str, chosen: Sequence[str]) -> tuple[str, list[str]]:
    """From `NAME` or `NAME:TARGET`, the name and the chosen targets that get it."""
    name, _, only = (part.strip() for part in text.lower().partition(":"))
    if name not in by_name():
        remedy = documents.suggest(name, by_name())
        raise InputError(f"Unknown delegate {name!r}. XNNPACK needs no flag.", remedy)
    able = possible_targets(by_name()[name])
    if only and targets.named(only).name in able:
        return name, [only]
    if only or not any(target in able for target in chosen):
        raise InputError(
            f"The {name} delegate cannot be built for {only or ', '.join(chosen)}.",
            f"It is for {', '.join(able)}.",
        )
    return name, [target for target in chosen if target in able]
