"""`manifest.json`: what a build is made of, what it can run, and how that was shown.

docs/formats.md describes it. Stored manifests must keep opening, so a new field needs a default, or
else a step in `_upgrade`.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from litesmith.core import targets
from litesmith.core.opset import RuntimeOps
from litesmith.system import documents, files
from litesmith.system.errors import InputError

NAME = "manifest.json"
FORMAT = 1
NOTICES = "NOTICES.txt"
NOTICES_RULE = "=" * 80
PROOF_FOLDER = "proof"
SYMBOLS_FOLDER = "symbols"
PROOF_LISTING = "cases.json"
CONFORMANCE_CHECK = "conformance suite"
EXTERNAL = "external"
"""The `delegate` of a proof on a vendor's plug-in. Its `backend` is the name in the settings."""

Evidence = Literal["inspected", "emulated", "ran"]
Outcome = Literal["agrees", "not compared", "not run", "failed"]

_WEAKEST_FIRST: tuple[Evidence, ...] = ("inspected", "emulated", "ran")


class Source(msgspec.Struct, frozen=True):
    """One source tree that went into a build."""

    name: str
    repository: str
    commit: str
    licence: str
    origin: str
    sha256: str
    pinned: bool = True
    """False for a checkout or a revision of the user's, and for what Bazel fetches."""

    def describe(self) -> str:
        """Says which source this is, and where to find the very same."""
        if self.origin == "checkout":
            return f"{self.name} from a local checkout, whose files have the digest {self.sha256}"
        return " ".join(filter(None, (self.name, self.repository, self.commit)))


class File(msgspec.Struct, frozen=True):
    """One file of a build, by its path from the manifest's folder."""

    path: str
    size: int
    sha256: str


class Latency(msgspec.Struct, frozen=True):
    """How long one inference took, over several rounds."""

    median_ms: float
    spread_ms: float
    """The interquartile range."""
    rounds: int
    threads: int


class Run(msgspec.Struct, frozen=True):
    """One model on one CPU."""

    model: str
    outcome: Outcome
    detail: str
    reference: str | None = None
    nodes: int = 0
    delegated: int = 0
    precision: str | None = None
    on_cpu: tuple[str, ...] = ()
    """The ops that a delegate left to the CPU."""
    exit_code: int = 0
    latency: Latency | None = None
    ops_compared: int = 0
    """How many of its ops were compared one by one."""
    blind_ops: tuple[str, ...] = ()
    """Those whose comparison would have passed zeros, or the outputs of another input."""
    reference_delegated: int = 0
    """How many nodes XNNPACK takes in the reference, at least."""
    accepted: str = ""
    """If it differs from the reference and the settings accept that, their reason."""
    reference_faults: tuple[str, ...] = ()
    """Each op in which the library is right and the reference is not, and how."""


class Check(msgspec.Struct, frozen=True):
    """A program that passes or fails by itself."""

    name: str
    passed: bool
    detail: str
    exit_code: int = 0


class Device(msgspec.Struct, frozen=True):
    """The phone or board that a proof ran on.

    Its serial number and address are left out, because manifests get published.
    """

    model: str
    system: str
    kernel: str
    cpu: str
    connection: Literal["adb", "ssh"]


class Proof(msgspec.Struct, frozen=True):
    """The results of one slice on one CPU, with one delegate or none."""

    slice: str
    delegate: str | None
    cpu: str | None
    evidence: Evidence
    note: str = ""
    runs: tuple[Run, ...] = ()
    backend: str | None = None
    checks: tuple[Check, ...] = ()
    device: Device | None = None
    kernel_families: tuple[str, ...] = ()
    """The families of XNNPACK's kernels that have run the conformance suite."""

    def subject(self) -> tuple[str, str | None, str | None]:
        """What was proved, wherever it ran: the slice, the delegate and the backend."""
        return self.slice, self.delegate, self.backend

    def is_uncompared(self) -> bool:
        """Whether models ran, and yet no output was compared with the reference's."""
        ran = [run for run in self.runs if run.outcome != "not run"]
        return bool(ran) and all(run.outcome == "not compared" for run in ran)


class Conformance(msgspec.Struct, frozen=True):
    """What a build's conformance suite covers. Each proof says whether it passed."""

    covered: dict[str, tuple[str, ...]]
    """The types that it has a model for, by op."""
    not_covered: tuple[str, ...]

    def describe(self) -> str:
        total = len(self.covered) + len(self.not_covered)
        text = f"The conformance suite covers {len(self.covered)} of the runtime's {total} ops."
        if self.not_covered:
            text += f" It does not cover {', '.join(f'`{op}`' for op in self.not_covered)}."
        return text


class Companion(msgspec.Struct, frozen=True):
    """A library that ships beside the core one."""

    exports: tuple[str, ...]
    minimum_os: str


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The record of one build."""

    format: int = FORMAT
    litesmith: str
    version: str
    tensorflow: str
    target: str
    xnnpack: bool
    evidence: Evidence
    proofs: tuple[Proof, ...]
    files: tuple[File, ...]
    sizes: dict[str, dict[str, int]] = {}
    toolchain: dict[str, str]
    sources: tuple[Source, ...]
    ops: RuntimeOps
    exports: tuple[str, ...]
    minimum_os: str = ""
    delegates: tuple[str, ...] = ()
    companions: dict[str, Companion] = {}
    """The libraries beside the core one, by file name."""
    delegate_options: dict[str, object] = {}
    """Each delegate's options, or None, by its name. In the file these are keys at the top."""
    kernels: Literal["litesmith", "stock"] = "stock"
    cpu: tuple[str, ...] = ()
    """The oldest CPUs that it runs on, where those are newer than its target's."""
    newest_cpu: tuple[str, ...] = ()
    conformance: Conformance | None = None
    symbols: tuple[str, ...] = ()
    """The paths of its symbol files, which go into no package."""
    build_ids: dict[str, tuple[str, ...]] = {}
    """The id of each slice of each library, by the library's name."""
    unrun_ops: tuple[str, ...] = ()
    """The ops that an op file asked for, and that no model of the proof has."""
    kept_tensors: tuple[str, ...] = ()
    kernel_families: dict[str, tuple[str, ...]] = {}
    """The families of XNNPACK's kernels that each slice chooses among, by the CPU."""
    unrun_kernels: dict[str, tuple[str, ...]] = {}
    """Those that no proof has run."""
    made_from: tuple[str, ...] | None = None
    """A digest of each name that the settings had for its models and op files."""
    standard: int = 1
    waived_rules: tuple[str, ...] = ()
    """The audit's strict rules that are only warnings for it. The file has `standard` for this."""
    packed_from: str = ""
    """In a package that has moved or changed the build's files, the `identity` of that build."""

    def numeric_version(self, parts: int) -> str:
        """The version's first numbers, without a pre-release's suffix.

        Some formats take only so many numbers.
        """
        return ".".join(re.split(r"[^\d.]", self.version)[0].strip(".").split(".")[:parts])

    def has_passed_conformance(self) -> bool:
        """Whether the conformance suite has been run on every slice, and has never failed."""
        results = {
            (proof.slice, check.passed)
            for proof in self.proofs
            for check in proof.checks
            if check.name == CONFORMANCE_CHECK
        }
        return bool(results) and results == {(proof.slice, True) for proof in self.proofs}

    def identity(self) -> str:
        """A digest of the build's files, which stays the same when the build is packed."""
        return self.packed_from or files.short_digest(*(file.sha256 for file in self.files))

    def packed(self, members: Mapping[str, bytes]) -> "Manifest":
        """This manifest for a package that has these files, by their paths from its folder."""
        listed = (File(n, len(d), hashlib.sha256(d).hexdigest()) for n, d in members.items())
        return msgspec.structs.replace(self, files=tuple(listed), packed_from=self.identity())


Builds = Mapping[Path, Manifest]
"""The manifests of some builds, by each build's folder."""


def weakest(builds: Iterable[Manifest]) -> Evidence:
    """The weakest evidence among some builds."""
    return min((built.evidence for built in builds), key=_WEAKEST_FIRST.index)


def weakest_slice(proofs: Iterable[Proof]) -> Evidence:
    """The evidence for a build's core library.

    A slice is as good as its best proof, and the core library as its worst slice.
    """
    best: dict[str, int] = {}
    # Some models run only through a plug-in, which the core library then drives.
    for proof in (proof for proof in proofs if proof.delegate in (None, "xnnpack", EXTERNAL)):
        rank = 0 if proof.is_uncompared() else _WEAKEST_FIRST.index(proof.evidence)
        best[proof.slice] = max(best.get(proof.slice, 0), rank)
    return _WEAKEST_FIRST[min(best.values(), default=0)]


def is_at_least(evidence: Evidence, required: Evidence) -> bool:
    return _WEAKEST_FIRST.index(evidence) >= _WEAKEST_FIRST.index(required)


def failures(proofs: Iterable[Proof]) -> list[str]:
    """A line for each run and each check that failed."""
    found: list[str] = []
    for proof in proofs:
        where = f"{proof.slice} ({', '.join(filter(None, (proof.backend, proof.cpu)))})"
        found += (f"{r.model} on {where}: {r.detail}" for r in proof.runs if r.outcome == "failed")
        found += (f"{c.name} on {where}: {c.detail}" for c in proof.checks if not c.passed)
    return found


def describe(folder: Path, name: str) -> File:
    """The manifest's entry for one file of a folder."""
    return File(name, (folder / name).stat().st_size, files.sha256(folder / name))


def built_folders(out: Path) -> list[Path]:
    """The builds in an output folder, or that folder itself if it is one."""
    candidates = [out, *sorted(out.glob("[!.]*"))]
    folders = [path for path in candidates if (path / NAME).is_file()]
    if not folders:
        raise InputError(f"There is no build in {out}.", "Run `litesmith build`, or pass --out.")
    return folders


def read(folder: Path) -> Manifest:
    return parse(documents.read_json(folder / NAME), str(folder / NAME))


def parse(data: object, origin: str) -> Manifest:
    """Makes a manifest of parsed JSON. `origin` names the file in errors."""
    remedy = "Is it one that Litesmith wrote?"
    stored = documents.convert(data, dict[str, Any], origin, remedy)
    documents.check_format(stored, FORMAT, origin)
    options = {key: stored[key] for key in stored if key not in Manifest.__struct_fields__}
    fields = _upgrade(stored) | {"delegate_options": options}
    return documents.convert(fields, Manifest, origin, remedy)


def _upgrade(stored: dict[str, Any]) -> dict[str, Any]:
    """Fills in what the manifest of an earlier release lacks, where no default would be true."""
    fields: dict[str, Any] = stored | {"waived_rules": []}
    if not stored.get("standard"):
        # It was linked without -Bsymbolic, and must still be packed and released.
        fields |= {"standard": 0, "waived_rules": ["interposable-symbols"]}
    target = targets.known().get(str(stored.get("target")))
    if target and not stored.get("minimum_os"):
        fields["minimum_os"] = target.slices[0].minimum_os
    return fields


def encode(manifest: Manifest) -> bytes:
    """The content of `manifest.json`."""
    fields = msgspec.structs.asdict(manifest)
    del fields["waived_rules"], fields["delegate_options"]
    return documents.to_json(fields | manifest.delegate_options).encode()


def write(folder: Path, manifest: Manifest) -> None:
    files.write(folder / NAME, encode(manifest))
