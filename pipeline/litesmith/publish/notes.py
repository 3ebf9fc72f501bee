"""The release notes and the checksum file. The same files always give the same text."""

from collections.abc import Iterable, Iterator, Sequence

from litesmith.core.manifest import EXTERNAL, Manifest
from litesmith.publish.release import Asset
from litesmith.system import console

_EVIDENCE = {
    "ran": "ran natively",
    "emulated": "ran under emulation",
    "inspected": "inspected only, never run",
    None: "",
}


def checksums(assets: Iterable[Asset]) -> str:
    """The text of `SHA256SUMS`, in the format of `sha256sum --check`."""
    return "".join(f"{asset.sha256}  {asset.name}\n" for asset in assets)


def text(
    changes: str, assets: Iterable[Asset], builds: Sequence[Manifest], absent: Sequence[str] = ()
) -> str:
    """The changelog's section, a table of the files with their evidence, and any caveats.

    `absent` names the optional parts that the release lacks.
    """
    rows = (
        f"| `{asset.name}` | {console.size(asset.path.stat().st_size)} | "
        f"{_EVIDENCE[asset.evidence]} |"
        for asset in assets
    )
    table = "\n".join(["| File | Size | Its library |", "|---|---|---|", *rows])
    caveats = [*_conformance(builds), *_accepted_differences(builds)]
    caveats += (*_unproved_plugins(builds), *_unpinned_sources(builds))
    if absent:
        caveats.append("These did not build, and are not in this release:")
        caveats.append("\n".join(f"- {part}" for part in absent))
    return "\n\n".join([changes, table, *caveats]) + "\n"


def _conformance(builds: Sequence[Manifest]) -> Iterator[str]:
    """Yields a paragraph for each conformance suite: what it covers, and where it has passed."""
    groups: dict[str, list[Manifest]] = {}
    for built in builds:
        if built.conformance:
            groups.setdefault(built.conformance.describe(), []).append(built)
    for coverage, group in groups.items():
        passed = [built.target for built in group if built.has_passed_conformance()]
        others = [built.target for built in group if built.target not in passed]
        sentences = [coverage]
        if passed:
            sentences.append(f"It has passed on {', '.join(passed)}.")
        if others:
            sentences.append(f"It has not been run on {', '.join(others)}.")
        yield " ".join(sentences)


def _accepted_differences(builds: Sequence[Manifest]) -> Iterator[str]:
    runs = ((proof, run) for built in builds for proof in built.proofs for run in proof.runs)
    lines = {f"- `{r.model}` on {proof.slice}: {r.accepted}" for proof, r in runs if r.accepted}
    if lines:
        yield "These models differ from the reference, and that has been accepted:"
        yield "\n".join(sorted(lines))


def _unproved_plugins(builds: Sequence[Manifest]) -> Iterator[str]:
    proofs = [proof for built in builds for proof in built.proofs if proof.delegate == EXTERNAL]
    tried, agreed = set(), set()
    for proof in proofs:
        for run in proof.runs:
            line = f"- `{run.model}` on {proof.slice}, with {proof.backend}"
            tried.add(line)
            if run.outcome == "agrees":
                agreed.add(line)
    lines = tried - agreed
    if lines:
        yield "These models have not been proved with their vendors' delegates:"
        yield "\n".join(sorted(lines))


def _unpinned_sources(builds: Sequence[Manifest]) -> Iterator[str]:
    lines = {f"- {s.describe()}" for built in builds for s in built.sources if not s.pinned}
    if lines:
        yield "The libraries were built with these sources, which the source bundle does not have:"
        yield "\n".join(sorted(lines))
