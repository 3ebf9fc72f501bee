"""The delegates. Each is a module or a folder here, and one line of `REGISTRY`."""

from litesmith.core import targets
from litesmith.core.manifest import Manifest, Proof
from litesmith.core.plan import Features
from litesmith.delegates import armnn, coreml, flex, gpu, metal, nnapi
from litesmith.delegates.protocol import Delegate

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
