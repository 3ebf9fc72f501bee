"""Rules for WebAssembly modules."""

from pathlib import Path

from litesmith.audit.contents import Contents
from litesmith.audit.policy import Rule
from litesmith.audit.rules import Faults, some
from litesmith.system import documents
from litesmith.system.documents import Record


class WebPolicy(Record, frozen=True):
    """The content of `policy.toml`, which explains each field."""

    imports: frozenset[str]
    features: frozenset[str]
    rules: dict[str, Rule]


POLICY = documents.read_data(Path(__file__).with_name("policy.toml"), WebPolicy)


def check(contents: Contents) -> Faults:
    for name, binary in contents.slices():
        if binary.arch != "wasm32":
            continue
        if unmet := binary.imports - POLICY.imports:
            yield "wasm-imports", name, f"It imports {some(unmet)}."
        if newer := binary.features - POLICY.features:
            yield "wasm-features", name, f"It uses {some(newer)}."
